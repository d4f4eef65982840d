// The API of the `tweetnacl` package, apart from `lowlevel`.
import { type Backend, Status } from '../backend.js';
import type { Box, RandomBytes, Secretbox } from '../box-types.js';
import { createBox } from '../box.js';
import { checkBytes, checkExact, copyOf, offHeap, wipe } from '../bytes.js';
import { expectOk, matched, wrongType } from '../errors.js';
import { checkRandomLength } from '../random.js';
import { KEY_BYTES } from '../secretbox.js';
import { type Hash, type Sign, createHash, createSign } from '../sign.js';

export interface ScalarMult {
  (scalar: Uint8Array, point: Uint8Array): Uint8Array<ArrayBuffer>;
  base(scalar: Uint8Array): Uint8Array<ArrayBuffer>;
  readonly scalarLength: 32;
  readonly groupElementLength: 32;
}

type FillRandom = (bytes: Uint8Array, length: number) => void;

interface Parts {
  secretbox: Secretbox;
  randomBytes: RandomBytes;
}

export interface TweetNaClDropIn extends Parts {
  box: Box;
  scalarMult: ScalarMult;
  sign: Sign;
  hash: Hash;
  /** Replaces the source of this entry point's random bytes and new keys. */
  setPRNG(fill: FillRandom): void;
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

export function likeTweetNaCl(backend: Backend, { secretbox, randomBytes: systemBytes }: Parts): TweetNaClDropIn {
  let fillRandom: FillRandom | undefined;

  function setPRNG(fill: FillRandom): void {
    if (typeof fill !== 'function') throw wrongType('generator', 'a function', fill);
    fillRandom = fill;
  }

  const randomBytes: RandomBytes = (length) => {
    if (!fillRandom) return systemBytes(length);
    const bytes = offHeap(checkRandomLength(length));
    fillRandom(bytes, length);
    return bytes;
  };

  const box = createBox(backend, secretbox, randomBytes);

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
    sign: createSign(backend, randomBytes),
    hash: createHash(backend),
    verify,
    setPRNG,
  };
}
