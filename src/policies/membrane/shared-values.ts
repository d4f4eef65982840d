// Lists the values that cross a membrane as themselves. Node's native code refuses a proxy in place of a Buffer, a Date
// or a socket's handle, so wrapping those would break programs. The price is that no rule sees them, and `revoke`
// leaves them be.
import { types } from 'node:util';
import { isGuardError } from '../../kernel/errors.js';
import { getOwnPropertyDescriptor, getPrototypeOf, ownKeys } from '../../kernel/primordials.js';
import { isBuiltinClass, isBuiltinPrototype, nameOf, ownValue } from '../builtin-classes.js';

/** Once built-ins are locked, a method is behind a getter that names it. */
const methodsOf = (holder: object): unknown[] =>
  ownKeys(holder).map((key) => {
    const { value, get } = getOwnPropertyDescriptor(holder, key)!;
    return get ? ownValue(get, 'originalValue') : value;
  });

const NAMESPACES = new Set<object>([Math, JSON, Reflect]);
const GLOBAL_FUNCTIONS = [
  parseInt,
  parseFloat,
  isNaN,
  isFinite,
  encodeURIComponent,
  decodeURIComponent,
  encodeURI,
  decodeURI,
];
const DATA_CLASSES = [
  String,
  Number,
  Boolean,
  Symbol,
  BigInt,
  Date,
  RegExp,
  ArrayBuffer,
  DataView,
  getPrototypeOf(Uint8Array) as Function,
];

/** These need no receiver, take one that is never wrapped, or work through its traps. */
const genericMethods = new Set([
  ...[Object.prototype, Array.prototype, Function.prototype].flatMap(methodsOf),
  ...DATA_CLASSES.flatMap((kind) => [kind, kind.prototype]).flatMap(methodsOf),
  ...[...NAMESPACES, Object, Array].flatMap(methodsOf),
  ...GLOBAL_FUNCTIONS,
  Promise.prototype.catch,
  Promise.prototype.finally,
  Error.prototype.toString,
]);
// This one needs the real function.
genericMethods.delete(Function.prototype.toString);

/** Node aborts when its C++ is handed a proxy in place of one of these. */
const NATIVE_HANDLES = new Set(['TCP', 'Pipe', 'UDP', 'TTY', 'TLSWrap', 'JSStream', 'SecureContext', 'HTTPParser']);

const { isRawJSON } = JSON as { isRawJSON?: (value: unknown) => boolean };

function isNativeData(object: object): boolean {
  if (types.isAnyArrayBuffer(object) || types.isDate(object) || types.isRegExp(object)) return true;
  return types.isBoxedPrimitive(object) || types.isExternal(object);
}

const DATA_CLASS_NAMES = new Set([...DATA_CLASSES.map(nameOf), 'SharedArrayBuffer']);

/**
 * Whether this is the prototype of a subclass of Date, Uint8Array and the like, or of such a class in another realm.
 * Its instances cross as themselves, and `instanceof` would not know them if it did not.
 */
function isDataPrototype(object: object): boolean {
  if (!Object.hasOwn(object, 'constructor')) return false;
  for (let link: object | null = object; link && !types.isProxy(link); link = getPrototypeOf(link)) {
    const constructor = ownValue(link, 'constructor');
    if (types.isProxy(constructor) || typeof constructor !== 'function' || ownValue(constructor, 'prototype') !== link)
      return false;
    if (
      DATA_CLASS_NAMES.has(nameOf(constructor)) &&
      Function.prototype.toString.call(constructor).endsWith('{ [native code] }')
    )
      return true;
  }
  return false;
}

/** Whether a prototype is that of a handle or a key. */
const verdicts = new WeakMap<object, boolean>();

const KEY_CLASSES = /^(?:(?:Secret|Public|Private)KeyObject|(?:Internal)?CryptoKey)$/;

/**
 * Whether a value crosses as itself: the built-ins that both sides have anyway, and data that Node's
 * native code accepts only unwrapped.
 */
export function isShared(value: object): boolean {
  if (typeof value === 'function')
    return genericMethods.has(value) || value === Function.prototype || isBuiltinClass(value);
  if (ArrayBuffer.isView(value) || value === globalThis || isBuiltinPrototype(value)) return true;
  // Another party's proxy would notice being examined.
  if (types.isProxy(value)) return false;
  if (NAMESPACES.has(value) || isDataPrototype(value)) return true;
  const prototype = getPrototypeOf(value) as object | null;
  if (prototype === Object.prototype || prototype === Array.prototype) return false;
  // A prototype proves nothing here: `Object.create(Date.prototype)` is no Date.
  if (isNativeData(value)) return true;
  if (!prototype) return isRawJSON?.(value) ?? false;
  let verdict = verdicts.get(prototype);
  if (verdict === undefined) {
    const name = types.isProxy(prototype) ? '' : nameOf(ownValue(prototype, 'constructor'));
    verdicts.set(prototype, (verdict = NATIVE_HANDLES.has(name) || KEY_CLASSES.test(name)));
  }
  return verdict || isGuardError(value);
}
