import { type AnyFunction, defineProperty, getOwnPropertyDescriptor, getPrototypeOf } from '../kernel/primordials.js';

/** Puts `around` in front of one class's `emit`. Later patches to the classes that it extends still take effect. */
export function wrapEmit(
  target: object,
  around: (emit: AnyFunction, emitter: object, args: unknown[]) => unknown,
): void {
  const own = getOwnPropertyDescriptor(target, 'emit')?.value as AnyFunction | undefined;
  const parent = getPrototypeOf(target) as { emit: AnyFunction };
  function emit(this: object, ...args: unknown[]): unknown {
    return around(own ?? parent.emit, this, args);
  }
  defineProperty(target, 'emit', { value: emit, writable: true, configurable: true });
}
