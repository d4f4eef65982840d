import type { Backend } from './backend.js';
import type { RandomBytes } from './box-types.js';
import { offHeap } from './bytes.js';
import { expectOk, rangeError, wrongType } from './errors.js';

const MAX_LENGTH = 2 ** 31 - 1;

export function checkRandomLength(length: unknown): number {
  if (typeof length !== 'number') throw wrongType('length', 'a number', length);
  if (Number.isInteger(length) && length >= 0 && length <= MAX_LENGTH) return length;
  const message = `The length must be a whole number from 0 to ${MAX_LENGTH}, not ${length}.`;
  throw rangeError('ERR_STANCHION_CRYPTO_LENGTH', message);
}

export function createRandomBytes({ fillRandom }: Backend): RandomBytes {
  return function randomBytes(length) {
    const bytes = offHeap(checkRandomLength(length));
    expectOk(fillRandom(bytes));
    return bytes;
  };
}
