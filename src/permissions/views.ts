// A view is the object that one package gets when it loads a built-in module such as `fs`. It is a proxy of the real
// module, whose functions note which package they were given to and then call the real ones.
//
// That tells the guards who is calling with no look at the stack. It also holds when a function is handed straight to a
// timer or a promise, where the stack would show no caller. The price is that `fs.readFile` is not the same function in
// two packages, and that a package which hands its view to other code lends its grants with it.
import { disguise } from '../host/wrap.js';
import { type AnyFunction, captureStackTrace, construct, getOwnPropertyDescriptor } from '../kernel/primordials.js';
import { type Call, authority, callBy, currentCall, runInCall } from './authority.js';
import type { Principal } from './judge/principals.js';
import { core } from './sealed-realm.js';

type Members = Record<PropertyKey, unknown>;

const FUNCTIONS = /^[a-z]/;
/** These return at once and check nothing. Libraries compare or mark some of them, so they stay as they are. */
const FILE_FUNCTIONS = /^(?!close|fsync|fdatasync|unwatchFile|gracefulify)[a-z]/;

/** The built-ins that have views, and which of their functions are tied to the view's package. Classes keep their identity. */
export const VIEWED: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    fs: FILE_FUNCTIONS,
    'fs/promises': FUNCTIONS,
    child_process: FUNCTIONS,
    dns: FUNCTIONS,
    'dns/promises': FUNCTIONS,
    os: FUNCTIONS,
    net: /^(connect|createConnection)$/,
    tls: /^connect$/,
    http: /^(get|request)$/,
    https: /^(get|request)$/,
    http2: /^connect$/,
  }),
);

export const builtinId = (request: string): string => (request.startsWith('node:') ? request.slice(5) : request);

/** A test runner hands its own built-ins to the modules under test, so only the stack can tell those apart. */
export const hasViews = (principal: Principal): boolean => principal.kind !== 'trusted' && !authority.isTool(principal);

function tieToActor(actor: Principal, name: string, builtin: AnyFunction): AnyFunction {
  function entry(this: unknown, ...args: unknown[]): unknown {
    if (new.target) return construct(builtin, args, new.target);
    const outer = currentCall();
    // A package that patched this function passes the call on through its own view. It stays the first caller's.
    const call: Call = outer?.name === name ? outer : { actor, entry, name, cleared: undefined, owner: undefined };
    try {
      return runInCall(call, builtin, this, args);
    } catch (error) {
      // The guards' frames use up `Error.stackTraceLimit` before the caller's are reached.
      if ((error as NodeJS.ErrnoException | undefined)?.syscall) captureStackTrace(error as Error, entry);
      throw error;
    }
  }
  for (const key of ['native', Symbol.for('nodejs.util.promisify.custom'), Symbol.toPrimitive]) {
    const extra = (builtin as unknown as Members)[key];
    if (typeof extra !== 'function') continue;
    const value = tieExtraToActor(actor, extra as AnyFunction);
    Reflect.defineProperty(entry, key, { value, writable: false, configurable: false });
  }
  // What is defined already cannot be overwritten by the built-in's own.
  return disguise(entry, builtin);
}

function tieExtraToActor(actor: Principal, builtin: AnyFunction): AnyFunction {
  return function entry(this: unknown, ...args: unknown[]): unknown {
    return runInCall(callBy(actor, entry), builtin, this, args);
  };
}

function createView(actor: Principal, id: string, module: Members): object {
  const tiedNames = VIEWED.get(id)!;
  const members = new Map<PropertyKey, { builtin: unknown; shown: unknown }>();
  /** What each shown function stands for, so that putting one back restores the built-in. */
  const builtins = new WeakMap<object, unknown>();

  const show = (key: PropertyKey, builtin: unknown): unknown => {
    const known = members.get(key);
    if (known !== undefined && known.builtin === builtin) return known.shown;
    let shown = builtin;
    if (key === 'promises' && builtin && VIEWED.has(`${id}/promises`)) {
      shown = viewOf(actor, `${id}/promises`, builtin as object);
    } else if (typeof builtin === 'function' && typeof key === 'string' && core.matches(tiedNames, key)) {
      // A proxy must show a frozen member as it is.
      const { configurable = true, writable = true } = getOwnPropertyDescriptor(module, key) ?? {};
      if (!configurable && !writable) return builtin;
      shown = tieToActor(actor, `${id}.${key}`, builtin as AnyFunction);
    }
    if (shown !== builtin) builtins.set(shown as object, builtin);
    members.set(key, { builtin, shown });
    return shown;
  };
  const original = (value: unknown): unknown => builtins.get(value as object) ?? value;
  // Patches reach every package, as they would without views. Those of generated code reach no one.
  const mayPatch = actor.kind !== 'unowned';

  const view: object = new Proxy(module, {
    get: (_, key) => show(key, module[key]),
    set(_, key, value, receiver) {
      if (receiver !== view) return Reflect.set(module, key, value, receiver);
      return mayPatch && Reflect.set(module, key, original(value));
    },
    defineProperty(_, key, descriptor) {
      const restores = 'value' in descriptor && descriptor.configurable !== false;
      return (
        mayPatch &&
        Reflect.defineProperty(
          module,
          key,
          restores ? { ...descriptor, value: original(descriptor.value) } : descriptor,
        )
      );
    },
    deleteProperty: (_, key) => mayPatch && Reflect.deleteProperty(module, key),
    getOwnPropertyDescriptor(_, key) {
      const descriptor = getOwnPropertyDescriptor(module, key);
      if (!descriptor?.configurable) return descriptor;
      if ('value' in descriptor) descriptor.value = show(key, descriptor.value);
      else if (descriptor.get) descriptor.get = () => show(key, module[key]);
      return descriptor;
    },
  });
  return view;
}

const views = new WeakMap<object, Map<Principal, object>>();

/** `id` is a key of `VIEWED`, and `module` is what Node gave for it. */
export function viewOf(actor: Principal, id: string, module: object): object {
  // All importers share this module, so a view would name the wrong one. The guards read the stack instead.
  if (actor === core.standIn) return module;
  let byActor = views.get(module);
  if (!byActor) views.set(module, (byActor = new Map()));
  let view = byActor.get(actor);
  if (!view) byActor.set(actor, (view = createView(actor, id, module as Members)));
  return view;
}
