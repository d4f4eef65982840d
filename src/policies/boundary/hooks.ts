// Targeted wrappers: one member of one real object, changed in place.
import { type Layer, wrap } from '../../host/wrap.js';
import {
  type AnyFunction,
  apply,
  defineProperty,
  getOwnPropertyDescriptor,
  getPrototypeOf,
} from '../../kernel/primordials.js';
import { links } from '../membrane/link.js';

export function canHook(object: object, key: PropertyKey): boolean {
  return Object.isExtensible(object) && getOwnPropertyDescriptor(object, key)?.configurable !== false;
}

export type ReadFilter = (object: object, value: unknown) => unknown;

/** What a hooked property really is. */
interface Slot {
  object: object;
  /** The property's own accessors, if it had them. */
  former: PropertyDescriptor | undefined;
  held: boolean;
  value: unknown;
  filter: ReadFilter | undefined;
}

/**
 * The accessors that every hooked property of one name shares. V8 keeps accessors in the old generation, so a
 * closure over a request would keep it alive until a full collection.
 */
function accessorsFor(key: string) {
  // Unlike a private field, a symbol is found through proxies and heirs of the object.
  const SLOT = Symbol(key);
  type Hooked = { [SLOT]: Slot };

  function get(this: Hooked): unknown {
    const { object, former, held, value, filter } = this[SLOT];
    let real = value;
    if (!held) real = former ? former.get?.call(this) : Reflect.get(getPrototypeOf(object) ?? {}, key, this);
    return filter ? filter(object, real) : real;
  }

  function set(this: Hooked, value: unknown): void {
    const slot = this[SLOT];
    const setter = slot.held ? undefined : slot.former ? slot.former.set : inheritedSetter(slot.object, key);
    if (setter) return apply(setter, this, [value]);
    const isHeir = (this as object) !== slot.object && !Object.hasOwn(this, key);
    if (isHeir) return void defineProperty(this, key, { value, ...ASSIGNED });
    if (!slot.held) Reflect.defineProperty(slot.object, key, { enumerable: true });
    slot.held = true;
    slot.value = value;
  }

  function install(object: object, own: PropertyDescriptor | undefined, filter: ReadFilter | undefined): void {
    const held = own !== undefined && 'value' in own;
    const slot: Slot = { object, former: held ? undefined : own, held, value: own?.value, filter };
    const writable = !own || own.writable || own.set;
    defineProperty(object, SLOT, { value: slot, configurable: true });
    defineProperty(object, key, {
      get,
      set: writable ? set : undefined,
      enumerable: own?.enumerable,
      configurable: true,
    });
  }

  return { get, install, slotOf: (object: object): Slot => (object as Hooked)[SLOT] };
}

const accessorsByKey = new Map<string, ReturnType<typeof accessorsFor>>();

function accessors(key: string): ReturnType<typeof accessorsFor> {
  if (!accessorsByKey.has(key)) accessorsByKey.set(key, accessorsFor(key));
  return accessorsByKey.get(key)!;
}

/** An object that came through another library's membrane may have been hooked on the far side. */
function behindMembranes(getter: object | undefined): object | undefined {
  const link = getter && links.get(getter);
  return link ? behindMembranes(link.original) : getter;
}

/** Passes each read of a property through `filter`. The property may be own, inherited or not yet there. */
export function hookProperty(object: object, key: string, filter: ReadFilter): void {
  const { get, install, slotOf } = accessors(key);
  const own = getOwnPropertyDescriptor(object, key);
  if (behindMembranes(own?.get) !== get) return install(object, own, filter);
  const slot = slotOf(object);
  const inner = slot.filter;
  slot.filter = inner ? (owner, value) => filter(owner, inner(owner, value)) : filter;
}

/**
 * Has a constructor create `key` as an accessor that changes nothing until it is hooked. Turning a finished
 * object's data into an accessor makes V8 store it as a dictionary, which halves Express's throughput.
 */
export function prepareProperty(prototype: object, key: string): void {
  if (key in prototype) return;
  const { install } = accessors(key);
  function set(this: object, value: unknown): void {
    install(this, { value, enumerable: true, writable: true }, undefined);
  }
  defineProperty(prototype, key, { set, configurable: true });
}

const ASSIGNED = { enumerable: true, writable: true, configurable: true };

function inheritedSetter(object: object, key: PropertyKey): AnyFunction | undefined {
  for (let link = getPrototypeOf(object); link; link = getPrototypeOf(link)) {
    const descriptor = getOwnPropertyDescriptor(link, key);
    if (descriptor) return descriptor.set;
  }
  return undefined;
}

/** Wraps an own method, without running any getter. Gives false if `holder` has none, or does not let it change. */
export const wrapOwnMethod = (holder: object, key: PropertyKey, layer: Layer): boolean =>
  typeof getOwnPropertyDescriptor(holder, key)?.value === 'function' && wrap(holder, key, layer, 'policies');
