import { types } from 'node:util';
import { isGuardError } from '../../kernel/errors.js';
import { getPrototypeOf, ownKeys } from '../../kernel/primordials.js';
import { isBuiltinClass, isBuiltinPrototype, nameOf, ownValue } from '../builtin-classes.js';

const methodsOf = (prototype: object): unknown[] => ownKeys(prototype).map((key) => ownValue(prototype, key));

/** These work on any receiver, through its traps. `toString` needs the real function. */
const genericMethods = new Set([
  ...[Object.prototype, Array.prototype, Function.prototype].flatMap(methodsOf),
  Promise.prototype.catch,
  Promise.prototype.finally,
  Error.prototype.toString,
]);
genericMethods.delete(Function.prototype.toString);

/** Node aborts when its C++ is handed a proxy in place of one of these. */
const NATIVE_HANDLES = new Set(['TCP', 'Pipe', 'UDP', 'TTY', 'TLSWrap', 'JSStream', 'SecureContext', 'HTTPParser']);

const { isRawJSON } = JSON as { isRawJSON?: (value: unknown) => boolean };

function isNativeData(object: object): boolean {
  if (types.isAnyArrayBuffer(object) || types.isDate(object) || types.isRegExp(object)) return true;
  return types.isBoxedPrimitive(object) || types.isExternal(object);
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
