import { type AnyFunction, defineProperty, getOwnPropertyDescriptor, getPrototypeOf } from '../kernel/primordials.js';

/** Gives one class a new `emit`. `next` gives the old one, so later patches to the classes that it extends still apply. */
export function replaceEmit(target: object, create: (next: () => AnyFunction) => AnyFunction): void {
  const own = getOwnPropertyDescriptor(target, 'emit')?.value as AnyFunction | undefined;
  const parent = getPrototypeOf(target) as { emit: AnyFunction };
  defineProperty(target, 'emit', { value: create(() => own ?? parent.emit), writable: true, configurable: true });
}

/** Puts `around` in front of one class's `emit`. */
export function wrapEmit(
  target: object,
  around: (emit: AnyFunction, emitter: object, args: unknown[]) => unknown,
): void {
  replaceEmit(target, (next) => {
    return function emit(this: object, ...args: unknown[]): unknown {
      return around(next(), this, args);
    };
  });
}
