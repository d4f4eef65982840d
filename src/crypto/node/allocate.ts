import { Bytes, offHeap } from '../bytes.js';

const { allocUnsafeSlow } = Buffer;
/** Below this, zeroing the memory costs less than the second array. */
const LARGE = 8192;

/** An array that Rust is about to fill. It never comes from Buffer's pool, whose other contents `.buffer` would show. */
export function allocate(length: number): Uint8Array<ArrayBuffer> {
  return length < LARGE ? offHeap(length) : new Bytes(allocUnsafeSlow(length).buffer);
}
