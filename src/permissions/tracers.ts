// A tracing agent wraps `require`, and then the built-ins that pass through it. Its frames are then the nearest to
// everyone's calls. If it were charged for those, `learn` would give it everyone's grants, and all could use them.
//
// Two things find the real caller. Each module's `require` stands in front of the agent's, so that the module still gets
// its own view of a built-in. And where there is no view, as for a socket's `connect`, the agent's frames are passed over.
import Module from 'node:module';
import { unguarded } from '../host/wrap.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../kernel/primordials.js';
import { type Call, authority, callAt, callBy, currentCall } from './authority.js';
import type { Principal } from './judge/principals.js';
import { core } from './sealed-realm.js';
import { VIEWED, builtinId, hasViews, viewOf } from './views.js';

const loader = Module as unknown as { _load: AnyFunction };
const nodesRequire = Module.prototype.require;
const nodesLoad = unguarded(loader._load);
const getBuiltinModule = unguarded(process.getBuiltinModule);

/** The built-in that a `require` is fetching through a wrapper. */
let passing: string | undefined;
/** The packages that stand between `require` and the loader, and may. */
const requireWrappers = new Set<Principal>();

function requireWithView(this: Module, ...args: unknown[]): unknown {
  const id = typeof args[0] === 'string' ? builtinId(args[0]) : '';
  const { require: next } = getPrototypeOf(this) as Module;
  if (!VIEWED.has(id)) return apply(next, this, args);
  const outer = passing;
  let exports: unknown;
  try {
    passing = id;
    exports = apply(next, this, args);
  } finally {
    passing = outer;
  }
  if (exports !== getBuiltinModule(id)) return exports;
  // Anyone can reach `require.main.require`, so the view goes by the stack.
  const caller = authority.stack.caller(requireWithView);
  const isEntitled = caller.kind === 'unowned' || caller === authority.principals.ofScript(`${this.filename}`);
  return isEntitled && hasViews(caller) ? viewOf(caller, id, exports as object) : exports;
}

const OWN_REQUIRE: PropertyDescriptor & ThisType<Module> = {
  configurable: true,
  get() {
    const { require: inherited } = getPrototypeOf(this) as Module;
    return inherited === nodesRequire && unguarded(loader._load) === nodesLoad ? inherited : requireWithView;
  },
  set(value: unknown) {
    defineProperty(this, 'require', { value, enumerable: true, writable: true, configurable: true });
  },
};

/** Call it before a module runs. It changes nothing until the loader is wrapped, which the module itself may do. */
export function standBeforeWrappers(module: Module): void {
  if (authority.principals.sharesTracerGrants) return;
  if (module instanceof Module && !Object.hasOwn(module, 'require'))
    Reflect.defineProperty(module, 'require', OWN_REQUIRE);
}

/** Whether a request for a built-in comes through a wrapper. That must get no view, since it hands one copy to all. */
export function comesThroughWrapper(id: string, isDirect: boolean, above: AnyFunction): boolean {
  if (passing !== id) return isDirect && unguarded(process.getBuiltinModule) !== getBuiltinModule;
  const use = { permission: 'loader', kind: 'name', resource: 'the module loader' } as const;
  for (const wrapper of core.findRequester(authority.stack, above).between) {
    if (!authority.enforcing || !authority.judge.refusal(wrapper, use, above)) requireWrappers.add(wrapper);
  }
  return true;
}

/** It or a dependency holds `loader`, so it could act as its callers anyway. */
function isTracer(actor: Principal): boolean {
  const wraps = (wrapper: Principal): boolean => wrapper === actor || authority.principals.dependsOn(actor, wrapper);
  return (actor.wrapsRequire ||= actor.kind === 'package' && [...requireWrappers].some(wraps));
}

/**
 * `callAt` for a function that no view covers. `installed` is what a program finds under that function's name. If that
 * is not the guard, a tracer that calls the guard is passing a call on. With no caller in sight it is charged itself.
 */
export function callPastTracer(guard: AnyFunction, installed: AnyFunction): Call {
  const call = callAt(guard, 'net');
  if (requireWrappers.size === 0 || currentCall() || unguarded(installed) === unguarded(guard)) return call;
  const caller = isTracer(call.actor) && authority.stack.climb(call.actor, guard, (found) => found);
  return caller ? callBy(caller, guard) : call;
}
