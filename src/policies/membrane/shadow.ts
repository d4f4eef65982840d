// A proxy's target is a shadow and not the real object, because the engine checks a proxy's answers against
// its target, and a frozen object could otherwise never answer with wrapped values.
import { inspect, types } from 'node:util';
import { defineProperty, getOwnPropertyDescriptor, setPrototypeOf } from '../../kernel/primordials.js';
import { ownValue } from '../builtin-classes.js';

/** Makes shadows that print as the object that `reveal` gives for their proxy: `util.inspect` skips traps. */
export function shadowMaker(reveal: (proxy: object) => unknown): (original: object) => object {
  const printable = <Base extends object>(base: Base): Base =>
    defineProperty(base, inspect.custom, {
      value(this: object, depth: number, options: object): string {
        return inspect(reveal(this), { ...options, depth });
      },
    });
  const plain = printable({});
  class List extends Array {}
  printable(List.prototype);
  // Bound, so that it can construct and yet has no fixed `prototype` property.
  const callable = setPrototypeOf(function () {}, printable(Object.create(Function.prototype))) as () => void;

  return (original) => {
    if (typeof original === 'function') return callable.bind(null);
    if (Array.isArray(original)) return new List();
    return types.isNativeError(original) ? errorShadow(original) : Object.create(plain);
  };
}

/** Node prints an uncaught error without asking it how, so the shadow must carry the text itself. */
function errorShadow(original: Error): Error {
  const shadow = new Error();
  const stack = getOwnPropertyDescriptor(original, 'stack') && original.stack;
  for (const [key, value] of [
    ['stack', stack],
    ...['message', 'code'].map((name) => [name, ownValue(original, name)]),
  ]) {
    if (typeof value !== 'string') continue;
    defineProperty(shadow, key as string, { value, enumerable: key === 'code', configurable: true, writable: true });
  }
  return shadow;
}
