// TweetNaCl's box, secretbox, scalarMult, randomBytes and verify.
import { type Backend, Status } from '../backend.js';
import type { Box, RandomBytes, Secretbox } from '../box-types.js';
import { checkBytes, checkExact, copyOf, offHeap, wipe } from '../bytes.js';
import { expectOk, matched } from '../errors.js';
import { KEY_BYTES } from '../secretbox.js';

export interface ScalarMult {
  (scalar: Uint8Array, point: Uint8Array): Uint8Array<ArrayBuffer>;
  base(scalar: Uint8Array): Uint8Array<ArrayBuffer>;
  readonly scalarLength: 32;
  readonly groupElementLength: 32;
}

interface Parts {
  box: Box;
  secretbox: Secretbox;
  randomBytes: RandomBytes;
}

export interface TweetNaClDropIn extends Parts {
  scalarMult: ScalarMult;
  /** Compares in constant time. Empty arrays, and arrays of different lengths, are unequal. */
  verify(left: Uint8Array, right: Uint8Array): boolean;
}

/** TweetNaCl's callers expect null from a stranger's box and not an error, whatever key the stranger sent. */
function refusingWeakKeysQuietly(box: Box): Box {
  const open = (...args: Parameters<Box['open']>): ReturnType<Box['open']> => {
    try {
      return box.open(...args);
    } catch (error) {
      if ((error as { code?: string }).code === 'ERR_STANCHION_CRYPTO_WEAK_KEY') return null;
      throw error;
    }
  };
  return Object.assign((...args: Parameters<Box>) => box(...args), box, { open: Object.assign(open, box.open) });
}

export function likeTweetNaCl(backend: Backend, { box, secretbox, randomBytes }: Parts): TweetNaClDropIn {
  function scalarMult(scalar: Uint8Array, point: Uint8Array): Uint8Array<ArrayBuffer> {
    checkExact(scalar, 'scalar', KEY_BYTES);
    checkExact(point, 'point', KEY_BYTES);
    const product = offHeap(KEY_BYTES);
    expectOk(backend.multiply(product, scalar, point));
    return product;
  }

  function base(scalar: Uint8Array): Uint8Array<ArrayBuffer> {
    const { publicKey, secretKey } = box.keyPair.fromSecretKey(scalar);
    wipe(secretKey);
    return publicKey;
  }

  function verify(left: Uint8Array, right: Uint8Array): boolean {
    const length = checkBytes(left, 'first array');
    if (length !== checkBytes(right, 'second array') || length === 0) return false;
    const status = backend.equal(left, right);
    if (status !== Status.NeedsCopy) return matched(status);
    const copies = [copyOf(left, length), copyOf(right, length)] as const;
    const equal = matched(backend.equal(...copies));
    copies.forEach(wipe);
    return equal;
  }

  return {
    box: refusingWeakKeysQuietly(box),
    secretbox,
    randomBytes,
    scalarMult: Object.assign(scalarMult, { base, scalarLength: KEY_BYTES, groupElementLength: KEY_BYTES } as const),
    verify,
  };
}
