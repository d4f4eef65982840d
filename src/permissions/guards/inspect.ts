// The helpers with which guards wrap Node's functions, including those that Node creates only on first use.
import type { Permission, UseKind } from '../../io/use.js';
import { type Layer, wrapBuiltin } from '../../host/wrap.js';
import {
  type AnyFunction,
  apply,
  construct,
  defineProperty,
  getOwnPropertyDescriptor,
} from '../../kernel/primordials.js';
import { demand } from '../authority.js';

export const guard = (owner: object, key: PropertyKey, layer: Layer): void =>
  wrapBuiltin(owner, key, layer, 'permissions');

/** Guards a function or class that reports errors by throwing. `inspect` may change `args`. */
export function before(owner: object, key: PropertyKey, inspect: (guard: AnyFunction, args: unknown[]) => void): void {
  guard(owner, key, (next) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      inspect(checked, args);
      return new.target ? construct(next, args, new.target) : apply(next, this, args);
    };
  });
}

/** Makes each of `keys` need one fixed permission. */
export function requires(
  owner: object,
  keys: string,
  permission: Permission,
  resource: string,
  kind: UseKind = 'name',
): void {
  for (const key of keys.split(' '))
    before(owner, key, (checked) => demand(checked, permission, kind, resource.replace('%', key)));
}

/** Calls `patch` with the value of a lazy getter when it is first read, and not before. */
export function whenRead<Value>(owner: object, key: string, patch: (value: Value) => Value | void): void {
  const descriptor = getOwnPropertyDescriptor(owner, key);
  if (!descriptor) return;
  const applyPatch = (value: Value): Value => {
    const patched = value === undefined ? value : (patch(value) ?? value);
    if (patched !== value) defineProperty(owner, key, { value: patched, writable: true, configurable: true });
    return patched;
  };
  if (!descriptor.get) return void applyPatch(descriptor.value);
  defineProperty(owner, key, {
    ...descriptor,
    get() {
      defineProperty(owner, key, descriptor);
      return applyPatch(apply(descriptor.get!, owner, []));
    },
  });
}

/** Replaces a global that Node loads on first use. Even asking for its descriptor would load it. */
export function replaceLazyGlobal(key: string, load: () => unknown): void {
  if (!(key in globalThis)) return;
  const enumerable = key === 'performance';
  const set = (value: unknown): unknown => {
    defineProperty(globalThis, key, { value, enumerable, writable: true, configurable: true });
    return value;
  };
  Reflect.deleteProperty(globalThis, key);
  defineProperty(globalThis, key, { get: () => set(load()), set, enumerable, configurable: true });
}

/** Runs `action` once for each object, however many routes lead to it. */
export function oncePer<Target extends object>(action: (target: Target) => void): (target: Target) => void {
  const done = new WeakSet<object>();
  return (target) => {
    if (done.has(target)) return;
    done.add(target);
    action(target);
  };
}
