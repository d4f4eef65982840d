// Reads typed arrays through the engine's own getters. They work on arrays of any realm, and a subclass or a
// patched prototype cannot make them lie about a length or run code in the middle of a call.
import { rangeError, typeError, wrongType } from './errors.js';

export const Bytes = Uint8Array;
const Memory = ArrayBuffer;

const typedArray = Object.getPrototypeOf(Bytes.prototype) as Uint8Array;
const { call } = Function.prototype;
const getter = <Result>(owner: object, name: PropertyKey): ((value: unknown) => Result) =>
  call.bind(Object.getOwnPropertyDescriptor(owner, name)!.get!);

const tagOf = getter<string | undefined>(typedArray, Symbol.toStringTag);
const bufferOf = getter<ArrayBuffer>(typedArray, 'buffer');
const offsetOf = getter<number>(typedArray, 'byteOffset');
const unsharedLength = getter<number>(ArrayBuffer.prototype, 'byteLength');
const elementAt = call.bind(typedArray.at) as (bytes: Uint8Array, index: number) => unknown;
const fill = call.bind(typedArray.fill) as (bytes: Uint8Array, value: number) => void;

export const lengthOf = getter<number>(typedArray, 'length');
export const copyInto = call.bind(typedArray.set) as (target: Uint8Array, source: Uint8Array, offset: number) => void;
export const isBytes = (value: unknown): value is Uint8Array => tagOf(value) === 'Uint8Array';
export const wipe = (bytes: Uint8Array): void => fill(bytes, 0);

/** V8 keeps a small array on its heap and later moves it, which would leave behind a copy that cannot be wiped. */
export const offHeap = (length: number): Uint8Array<ArrayBuffer> => new Bytes(new Memory(length));

/** The start of an array that has a buffer to itself. */
export const startOf = (bytes: Uint8Array, length: number): Uint8Array<ArrayBuffer> =>
  new Bytes(bufferOf(bytes), 0, length);

/** A view of part of any array. The caller has checked that the part is inside it. */
export const partOf = (bytes: Uint8Array, start: number, length: number): Uint8Array =>
  new Bytes(bufferOf(bytes), offsetOf(bytes) + start, length);

export function isShared(bytes: Uint8Array): boolean {
  try {
    unsharedLength(bufferOf(bytes));
    return false;
  } catch {
    return true;
  }
}

/** A detached array looks empty, and sealing it as an empty message would lose the data without a word. */
function checkAttached(bytes: Uint8Array, name: string): void {
  try {
    elementAt(bytes, 0);
  } catch {
    throw typeError(`The ${name} is gone: its buffer was transferred or shrunk. Use it before that, or copy it.`);
  }
}

/** Returns the length of what must be a usable Uint8Array. */
export function checkBytes(value: unknown, name: string): number {
  if (!isBytes(value)) throw wrongType(name, 'a Uint8Array or Buffer', value);
  const length = lengthOf(value);
  if (length === 0) checkAttached(value, name);
  return length;
}

function lengthError(name: string, expected: string, length: number): RangeError {
  return rangeError('ERR_STANCHION_CRYPTO_LENGTH', `The ${name} must be ${expected} bytes long, not ${length}.`);
}

export function checkExact(value: unknown, name: string, expected: number): void {
  const length = checkBytes(value, name);
  if (length !== expected) throw lengthError(name, `${expected}`, length);
}

export function checkRoom(out: Uint8Array, needed: number): void {
  const room = checkBytes(out, 'output');
  if (room < needed) throw lengthError('output', `at least ${needed}`, room);
}

export function copyOf(source: Uint8Array, length: number): Uint8Array<ArrayBuffer> {
  const copy = offHeap(length);
  copyStart(copy, source, length);
  return copy;
}

/** Copies the first `length` bytes. Another thread may grow a shared array at any moment, but never shrink it. */
export function copyStart(target: Uint8Array, source: Uint8Array, length: number): void {
  copyInto(target, partOf(source, 0, length), 0);
}
