// Some built-ins never look at the stack limit, so the forced overflow cannot reach them. They get stand-ins that call
// them through a native frame, at which the review can stop them.
import type { Interrupt, StoppableCall } from '../../host/interrupt.js';
import type { AnyFunction } from '../../kernel/primordials.js';

/** The script that the stand-ins belong to, in every realm. */
export const STOPPABLE_FILE = __filename;

/** The fast serializer behind JSON.stringify came with V8 14, and lets no interrupt in. */
const isStringifyDeaf = Number.parseInt(process.versions.v8) >= 14;

/** It is compiled in each realm from its own text, so it refers to nothing outside itself. */
export function stoppableBuiltins(call: StoppableCall, callDeaf: StoppableCall, isStringifyDeaf: boolean): void {
  const { apply, construct, defineProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;
  const { freeze } = Object;
  const { wait } = Atomics;
  const { stringify } = JSON;
  const replace = (owner: object, key: PropertyKey, value: unknown): boolean =>
    defineProperty(owner, key, { __proto__: null, value } as PropertyDescriptor);

  const standIns = {
    wait: (array: unknown, index: unknown, value: unknown, ms: unknown): unknown => call(wait, array, index, value, ms),
    stringify(value: unknown, replacer: unknown, space: unknown): unknown {
      const text = callDeaf(stringify, value, replacer, space);
      // Any `space` selects the slower serializer, which lets reviews in. The fast one has had no effects.
      return text === stringify ? call(stringify, value, replacer, space ?? 0) : text;
    },
  };
  replace(Atomics, 'wait', standIns.wait);
  if (isStringifyDeaf) replace(JSON, 'stringify', standIns.stringify);

  const wasm = (globalThis as { WebAssembly?: Record<string, AnyFunction> }).WebAssembly;
  if (!wasm) return;
  const forward = new WeakMap<object, object>();
  const backward = new WeakMap<object, object>();
  const [standInOf, originalOf] = [forward, backward].map((map) => map.get.bind(map) as (key: unknown) => unknown);
  const [keepStandIn, keepOriginal] = [forward, backward].map((map) => map.set.bind(map));
  const unwrap = (value: unknown): unknown => (typeof value === 'function' && originalOf!(value)) || value;
  const knownStandIn = (value: unknown): unknown => (typeof value === 'function' && standInOf!(value)) || value;
  function unwrapEach(args: unknown[]): unknown[] {
    for (let index = 0; index < args.length; index++) args[index] = unwrap(args[index]);
    return args;
  }

  function wrap(exported: unknown): unknown {
    if (typeof exported !== 'function') return exported;
    const known = standInOf!(exported);
    if (known) return known;
    // WebAssembly ignores extra arguments, so most calls need no array.
    const withFew: AnyFunction = (a, b, c, d) =>
      knownStandIn(call(exported, unwrap(a), unwrap(b), unwrap(c), unwrap(d)));
    const withMany: AnyFunction = (...args) => {
      const list: unknown[] = [exported];
      for (let index = 0; index < args.length; index++) list[index + 1] = unwrap(args[index]);
      return knownStandIn(apply(call, undefined, list));
    };
    const standIn = exported.length <= 4 ? withFew : withMany;
    replace(standIn, 'name', exported.name);
    replace(standIn, 'length', exported.length);
    keepStandIn!(exported, standIn);
    keepOriginal!(standIn, exported);
    return standIn;
  }

  function wrapExports(exports: Record<PropertyKey, unknown>): unknown {
    if (standInOf!(exports) === undefined) {
      const wrapped: Record<PropertyKey, unknown> = { __proto__: null };
      const names = ownKeys(exports);
      for (let index = 0; index < names.length; index++) wrapped[names[index]!] = wrap(exports[names[index]!]);
      keepStandIn!(exports, freeze(wrapped));
    }
    return standInOf!(exports);
  }

  /** Hands V8 the functions behind stand-ins, which it needs for their types, and passes the result through `leave`. */
  function translate(builtin: AnyFunction, leave: AnyFunction, enter = unwrapEach): AnyFunction {
    const traps: ProxyHandler<AnyFunction> & { __proto__: null } = {
      __proto__: null,
      apply: (_, self, args) => leave(apply(builtin, self, enter(args))),
      // A module's start function runs inside `new Instance`.
      construct: (_, args, target) => call(construct, builtin, enter(args), target) as object,
    };
    return new Proxy(builtin, traps);
  }

  /** V8 reads each import as it links, two levels down. */
  function unwrapImports(args: unknown[]): unknown[] {
    const view = (holder: unknown, see: AnyFunction): unknown => {
      if (typeof holder !== 'object' || holder === null) return holder;
      const traps = { __proto__: null, get: (_: object, key: string) => see((holder as Record<string, unknown>)[key]) };
      return new Proxy({}, traps);
    };
    if (args.length > 1) args[1] = view(args[1], (module) => view(module, unwrap));
    return args;
  }

  const same = (value: unknown): unknown => value;
  function translateAccessor(owner: object, key: string, leave: AnyFunction): void {
    const { get, set } = getOwnPropertyDescriptor(owner, key)!;
    const accessor = { __proto__: null, get: translate(get!, leave), set: set && translate(set, same) };
    defineProperty(owner, key, accessor as PropertyDescriptor);
  }

  // A table of `externref` may hold any function. V8 names those of WebAssembly by their number.
  const wrapIfWasm = (value: unknown): unknown =>
    typeof value === 'function' && `${+value.name}` === value.name ? wrap(value) : value;
  const table = wasm.Table!.prototype;
  translateAccessor(wasm.Instance!.prototype, 'exports', wrapExports);
  translateAccessor(wasm.Global!.prototype, 'value', knownStandIn);
  replace(table, 'get', translate(table.get, wrapIfWasm));
  for (const name of ['set', 'grow']) replace(table, name, translate(table[name], same));
  for (const name of ['Table', 'Global', 'promising', 'Instance', 'instantiate', 'instantiateStreaming']) {
    const builtin = wasm[name];
    if (!builtin) continue;
    const leave = name === 'promising' ? wrap : same;
    const translated = translate(builtin, leave, /^instan/i.test(name) ? unwrapImports : unwrapEach);
    replace(wasm, name, translated);
    if (builtin.prototype) replace(builtin.prototype, 'constructor', translated);
  }
}

/** `install` is some realm's copy of `stoppableBuiltins`. */
export function makeBuiltinsStoppable(native: Interrupt, install: typeof stoppableBuiltins): void {
  const [, , call, callDeaf] = native.createRealmBindings(install);
  try {
    install(call, callDeaf, isStringifyDeaf);
  } catch {
    // A `vm` context may have put anything in the place of these built-ins. What it has hidden, it cannot call.
  }
}
