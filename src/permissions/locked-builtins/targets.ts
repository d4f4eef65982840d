// Which of the language's objects are locked, and which of their members V8 or Node needs left as plain data.
import { getOwnPropertyDescriptor, getPrototypeOf } from '../../kernel/primordials.js';

const CLASSES = `Object Function Array String Number Boolean BigInt Symbol Date RegExp Promise Map Set WeakMap WeakSet
  WeakRef FinalizationRegistry ArrayBuffer SharedArrayBuffer DataView Int8Array Uint8Array Uint8ClampedArray Int16Array
  Uint16Array Int32Array Uint32Array Float16Array Float32Array Float64Array BigInt64Array BigUint64Array Error
  AggregateError EvalError RangeError ReferenceError SuppressedError SyntaxError TypeError URIError Iterator
  DisposableStack AsyncDisposableStack`.split(/\s+/);

/**
 * Programs set `Error.prepareStackTrace` all the time, and compiled modules add `Symbol.dispose` and the like as they
 * load. Only the prototypes of these two are locked.
 */
const OPEN_CLASSES = new Set(['Error', 'Symbol']);

/** Each object to lock, with its name. Call it before the program can have replaced a global. */
export function findTargets(): Map<object, string> {
  const targets = new Map<object, string>();
  const add = (target: object, name: string): void => void (targets.has(target) || targets.set(target, name));
  const addClass = (Class: Function, name: string): void => {
    add(Class.prototype as object, `${name}.prototype`);
    if (!OPEN_CLASSES.has(name)) add(Class, name);
  };
  for (const name of CLASSES) {
    const Class: unknown = getOwnPropertyDescriptor(globalThis, name)?.value;
    if (typeof Class === 'function') addClass(Class, name);
  }
  addClass(getPrototypeOf(Uint8Array) as Function, 'TypedArray');

  // No global leads to the rest.
  for (const { constructor } of [function* () {}, async function* () {}, async function () {}])
    addClass(constructor, constructor.name);
  const samples = {
    ArrayIterator: [].values(),
    MapIterator: new Map().values(),
    SetIterator: new Set().values(),
    StringIterator: ''[Symbol.iterator](),
    RegExpStringIterator: ''.matchAll(/./g),
    Iterator: getPrototypeOf([].values()) as object,
    Generator: function* () {}.prototype as object,
    AsyncGenerator: async function* () {}.prototype as object,
    AsyncIterator: getPrototypeOf(async function* () {}.prototype) as object,
  };
  for (const [name, sample] of Object.entries(samples)) add(getPrototypeOf(sample) as object, `${name}.prototype`);
  return targets;
}

/**
 * Whether an object has to stay as it is, so that a change can only be undone afterwards. V8 runs `replace`, `split` and
 * `match` several times slower once the first has changed in any way. A timeout in a regexp or a recursion adds getters
 * to the second for a moment (budgets/time/overflow.ts).
 */
export const staysUnsealed = (name: string): boolean => name === 'RegExp.prototype' || name === 'RangeError.prototype';

/**
 * Whether a member has to stay plain data. Node names an object's class by the value of `constructor`. V8 gives up its
 * fast paths for loops, spreading and `await`, for good, if one of the others is redefined.
 */
export function staysData(name: string, key: PropertyKey): boolean {
  if (key === 'constructor' || key === Symbol.iterator) return true;
  if (key === 'next') return name.endsWith('Iterator.prototype');
  return (name === 'Promise.prototype' && key === 'then') || (name === 'Promise' && key === 'resolve');
}
