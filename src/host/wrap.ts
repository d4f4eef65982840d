// The one way in which Stanchion puts its own code in front of a function: a built-in, one of Node's bindings or a
// library's method. Each feature adds a layer, and this file decides the order in which the layers run.
import { syncBuiltinESMExports } from 'node:module';
import { hiddenField } from '../kernel/hidden-field.js';
import {
  type AnyFunction,
  apply,
  defineProperty,
  getOwnPropertyDescriptor,
  getPrototypeOf,
  ownKeys,
} from '../kernel/primordials.js';

/** Innermost first: a policy may repair a call, permissions judge the result, and only then does the clock start. */
const RANKS = { budgets: 0, permissions: 1, policies: 2 };
type Feature = keyof typeof RANKS;

/** Makes a new function that stands in for `next`. It is called again if a layer is later added inside it. */
export type Layer = (next: AnyFunction) => AnyFunction;

interface Wrapping {
  inner: AnyFunction;
  layer: Layer;
  rank: number;
}

/** A WeakMap's methods could be replaced with ones that keep what they are shown. */
const wrappings = hiddenField<Wrapping>();

/** Gives `wrapper` the name, length, prototype and extras (such as `util.promisify.custom`) of `original`. */
export function disguise<Wrapper extends AnyFunction>(wrapper: Wrapper, original: AnyFunction): Wrapper {
  for (const key of ownKeys(original)) {
    if (key !== 'arguments' && key !== 'caller') {
      Reflect.defineProperty(wrapper, key, getOwnPropertyDescriptor(original, key) as PropertyDescriptor);
    }
  }
  // A subclass inherits static members, by which Node knows an EventTarget.
  const parent = getPrototypeOf(original) as Function | null;
  if (parent?.prototype && typeof parent === 'function') Reflect.setPrototypeOf(wrapper, parent);
  return wrapper;
}

/** Of two layers of one feature, the later runs first. */
function addLayer(current: AnyFunction, layer: Layer, rank: number): AnyFunction {
  const outermost = wrappings.get(current);
  if (outermost && outermost.rank > rank) {
    return disguise(addLayer(addLayer(outermost.inner, layer, rank), outermost.layer, outermost.rank), current);
  }
  const wrapper = disguise(layer(current), current);
  wrappings.set(wrapper, { inner: current, layer, rank });
  return wrapper;
}

/** Puts `layer` in front of an own or inherited method. False if there is none, or if `owner` won't let it change. */
export function wrap(owner: object, key: PropertyKey, layer: Layer, feature: Feature = 'budgets'): boolean {
  const current = (owner as Record<PropertyKey, AnyFunction | undefined>)[key];
  if (typeof current !== 'function') return false;
  const value = addLayer(current, layer, RANKS[feature]);
  const own = getOwnPropertyDescriptor(owner, key);
  const attributes = own && 'value' in own ? {} : { writable: true, configurable: true };
  if (!Reflect.defineProperty(owner, key, { ...attributes, value })) return false;
  // The two share a prototype, whose `constructor` would lead round every layer.
  const { prototype } = current;
  if (prototype?.constructor === current) Reflect.defineProperty(prototype, 'constructor', { value });
  return true;
}

/** A stand-in for `next` that calls `first` and then passes the call on. */
export const runningFirst = (first: () => void, next: AnyFunction): AnyFunction =>
  function (this: unknown, ...args: unknown[]): unknown {
    first();
    return apply(next, this, args);
  };

/** The function behind every layer, for Stanchion's own use. Never hand it to a dependency. */
export function unguarded<Builtin extends AnyFunction>(builtin: Builtin): Builtin {
  const wrapping = wrappings.get(Object(builtin));
  return wrapping ? unguarded(wrapping.inner as Builtin) : builtin;
}

/**
 * Gives one class a new `emit`. Unlike `wrap`, it has `next` look an inherited `emit` up at each call, since tracers
 * and domains later patch the classes that it extends.
 */
export function wrapEmit(target: object, create: (next: () => AnyFunction) => AnyFunction): void {
  const own = getOwnPropertyDescriptor(target, 'emit')?.value as AnyFunction | undefined;
  const parent = getPrototypeOf(target) as { emit: AnyFunction };
  defineProperty(target, 'emit', { value: create(() => own ?? parent.emit), writable: true, configurable: true });
}

/** `wrapEmit` for an emitter that is not on a hot path. */
export function aroundEmit(
  target: object,
  around: (emit: AnyFunction, emitter: object, args: unknown[]) => unknown,
): void {
  wrapEmit(target, (next) => {
    return function emit(this: object, ...args: unknown[]): unknown {
      return around(next(), this, args);
    };
  });
}

let batching = 0;
/** Whether something that may be a module's export has been wrapped since the last update. */
let exportsAreStale = false;

function updateEsModuleExports(): void {
  try {
    syncBuiltinESMExports();
  } catch (error) {
    // It fails if the program has damaged the iterators of Maps. That must not fail a late patch to a class.
    if (exportsAreStale) throw error;
  }
  exportsAreStale = false;
}

/** `wrap` for a function of Node's, which ES modules may have imported by name. */
export function wrapBuiltin(owner: object, key: PropertyKey, layer: Layer, feature?: Feature): void {
  if (!wrap(owner, key, layer, feature)) return;
  if (!Object.hasOwn(owner, 'constructor')) exportsAreStale = true;
  if (batching === 0) updateEsModuleExports();
}

/** Runs many calls of `wrapBuiltin`, then updates the ES module exports of built-ins once, if any can be stale. */
export function wrapBuiltins(work: () => void, mayBeImported = true): void {
  const wereStale = exportsAreStale;
  batching++;
  try {
    work();
  } finally {
    if (!mayBeImported) exportsAreStale = wereStale;
    if (--batching === 0 && mayBeImported) updateEsModuleExports();
  }
}
