import { syncBuiltinESMExports } from 'node:module';
import { hiddenField } from '../kernel/hidden-field.js';
import {
  type AnyFunction,
  apply,
  construct,
  defineProperty,
  getOwnPropertyDescriptor,
  ownKeys,
} from '../kernel/primordials.js';

/** Outermost first: a policy may repair a call, permissions judge the result, and only then does the clock start. */
const ORDER = ['policies', 'permissions', 'timeouts'] as const;

export type Layer = (next: AnyFunction) => AnyFunction;

interface Site {
  original: AnyFunction;
  layers: { rank: number; layer: Layer }[];
  chain: AnyFunction;
}

/** A WeakMap's methods could be replaced with ones that keep what they are shown. */
const sitesByWrapper = hiddenField<Site>();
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

/** Gives `wrapper` the name, length, prototype and extras (such as `util.promisify.custom`) of `original`. */
export function disguise<Wrapper extends AnyFunction>(wrapper: Wrapper, original: AnyFunction): Wrapper {
  for (const key of ownKeys(original)) {
    if (key !== 'arguments' && key !== 'caller') {
      Reflect.defineProperty(wrapper, key, getOwnPropertyDescriptor(original, key) as PropertyDescriptor);
    }
  }
  return wrapper;
}

function install(owner: object, key: PropertyKey, original: AnyFunction): Site {
  const site: Site = { original, layers: [], chain: original };
  // A constructor call reaches the layers as one, so that they can pass `new.target` on.
  const wrapper = disguise(function (this: unknown, ...args: unknown[]): unknown {
    return new.target ? construct(site.chain, args, new.target) : apply(site.chain, this, args);
  }, original);
  sitesByWrapper.set(wrapper, site);
  if (!Object.hasOwn(owner, 'constructor')) exportsAreStale = true;
  const enumerable = getOwnPropertyDescriptor(owner, key)?.enumerable ?? false;
  defineProperty(owner, key, { value: wrapper, enumerable, writable: true, configurable: true });
  return site;
}

/**
 * Adds a feature's layer to a built-in function. All features share one wrapper, whose identity never changes.
 * Does nothing where this Node lacks the function.
 */
export function intercept(owner: object, key: PropertyKey, feature: (typeof ORDER)[number], layer: Layer): void {
  const current = (owner as Record<PropertyKey, AnyFunction | undefined>)[key];
  if (typeof current !== 'function') return;
  const site = sitesByWrapper.get(current) ?? install(owner, key, current);
  site.layers.push({ rank: ORDER.indexOf(feature), layer });
  site.layers.sort((a, b) => a.rank - b.rank);
  site.chain = site.layers.reduceRight((next, entry) => entry.layer(next), site.original);
  if (batching === 0) updateEsModuleExports();
}

/** Runs many `intercept` calls, then updates the ES module exports of built-ins once, if any can be stale. */
export function interceptMany(work: () => void, mayBeImported = true): void {
  const wereStale = exportsAreStale;
  batching++;
  try {
    work();
  } finally {
    if (!mayBeImported) exportsAreStale = wereStale;
    if (--batching === 0 && mayBeImported) updateEsModuleExports();
  }
}

/** The built-in behind a wrapper, for Stanchion's own use. Never hand it to a dependency. */
export function unguarded<Builtin extends AnyFunction>(builtin: Builtin): Builtin {
  return (sitesByWrapper.get(Object(builtin))?.original as Builtin | undefined) ?? builtin;
}
