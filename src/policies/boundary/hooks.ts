// Targeted wrappers: one member of one real object, changed in place.
import { disguise } from '../../host/intercept.js';
import {
  type AnyFunction,
  apply,
  defineProperty,
  getOwnPropertyDescriptor,
  getPrototypeOf,
} from '../../kernel/primordials.js';

export function canHook(object: object, key: PropertyKey): boolean {
  return getOwnPropertyDescriptor(object, key)?.configurable ?? Object.isExtensible(object);
}

/** Passes each read of a property through `filter`. The property may be own, inherited or not yet there. */
export function hookProperty(object: object, key: PropertyKey, filter: (value: unknown) => unknown): void {
  const own = getOwnPropertyDescriptor(object, key);
  let held = own !== undefined && 'value' in own;
  let value: unknown = own?.value;

  function get(this: unknown): unknown {
    if (held) return filter(value);
    if (own) return filter(own.get && apply(own.get, this, []));
    return filter(Reflect.get(getPrototypeOf(object) ?? {}, key, this));
  }

  function set(this: object, next: unknown): void {
    const setter = own ? own.set : held ? undefined : inheritedSetter(object, key);
    if (setter) return apply(setter, this, [next]);
    if (this !== object) return void defineProperty(this, key, { value: next, ...ASSIGNED });
    if (!held) Reflect.defineProperty(object, key, { enumerable: true });
    held = true;
    value = next;
  }

  const writable = !own || own.writable || own.set;
  defineProperty(object, key, {
    get,
    set: writable ? set : undefined,
    enumerable: own?.enumerable,
    configurable: true,
  });
}

const ASSIGNED = { enumerable: true, writable: true, configurable: true };

function inheritedSetter(object: object, key: PropertyKey): AnyFunction | undefined {
  for (let link = getPrototypeOf(object); link; link = getPrototypeOf(link)) {
    const descriptor = getOwnPropertyDescriptor(link, key);
    if (descriptor) return descriptor.set;
  }
  return undefined;
}

/** Replaces an own method. Gives false if `holder` has none, or does not let it change. */
export function hookMethod(holder: object, key: PropertyKey, wrap: (method: AnyFunction) => AnyFunction): boolean {
  const method: unknown = getOwnPropertyDescriptor(holder, key)?.value;
  if (typeof method !== 'function') return false;
  return Reflect.defineProperty(holder, key, { value: disguise(wrap(method as AnyFunction), method as AnyFunction) });
}
