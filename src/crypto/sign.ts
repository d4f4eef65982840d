// Ed25519 signatures and SHA-512, with TweetNaCl's names and layouts.
import { StanchionError } from '../kernel/errors.js';
import { type Backend, Status } from './backend.js';
import type { RandomBytes } from './box-types.js';
import { Bytes, checkBytes, checkExact, copyOf, copyStart, lengthOf, offHeap, partOf, wipe } from './bytes.js';
import { expectOk, matched } from './errors.js';

const SEED_BYTES = 32;
const PUBLIC_KEY_BYTES = 32;
const SECRET_KEY_BYTES = 64;
const SIGNATURE_BYTES = 64;
const DIGEST_BYTES = 64;

type Fresh = Uint8Array<ArrayBuffer>;

export interface SignKeyPair {
  publicKey: Fresh;
  /** The seed, then the public key. */
  secretKey: Fresh;
}

export interface Sign {
  /** Returns the signature, followed by the message. */
  (message: Uint8Array, secretKey: Uint8Array): Fresh;
  /** Returns the message, or null for a forgery. */
  open(signedMessage: Uint8Array, publicKey: Uint8Array): Fresh | null;
  detached: {
    (message: Uint8Array, secretKey: Uint8Array): Fresh;
    verify(message: Uint8Array, signature: Uint8Array, publicKey: Uint8Array): boolean;
  };
  keyPair: {
    (): SignKeyPair;
    fromSecretKey(secretKey: Uint8Array): SignKeyPair;
    fromSeed(seed: Uint8Array): SignKeyPair;
  };
  readonly publicKeyLength: 32;
  readonly secretKeyLength: 64;
  readonly seedLength: 32;
  readonly signatureLength: 64;
}

export interface Hash {
  (message: Uint8Array): Fresh;
  readonly hashLength: 64;
}

/** Runs `read` on the message, or on a private copy if another thread could change it meanwhile. */
function reading(message: Uint8Array, read: (message: Uint8Array) => Status): Status {
  const status = read(message);
  if (status !== Status.NeedsCopy) return status;
  const copy = copyOf(message, lengthOf(message));
  const retried = read(copy);
  wipe(copy);
  return retried;
}

function expectSigned(status: Status): void {
  if (matched(status)) return;
  throw new StanchionError(
    'ERR_STANCHION_CRYPTO_KEY_PAIR',
    "The secret key's second half is not the public key of its first, so no signature by it could verify. " +
      'Get the key from sign.keyPair() or sign.keyPair.fromSeed().',
  );
}

const pairOf = (secretKey: Fresh): SignKeyPair => ({
  publicKey: copyOf(partOf(secretKey, SEED_BYTES, PUBLIC_KEY_BYTES), PUBLIC_KEY_BYTES),
  secretKey,
});

export function createSign(backend: Backend, randomBytes: RandomBytes): Sign {
  // A signature is no secret, so it can be copied to V8's heap. That saves a native allocation, a twentieth of the call.
  const scratch = offHeap(SIGNATURE_BYTES);

  function sign(message: Uint8Array, secretKey: Uint8Array): Fresh {
    const length = checkBytes(message, 'message');
    checkExact(secretKey, 'secret key', SECRET_KEY_BYTES);
    const signed = offHeap(SIGNATURE_BYTES + length);
    const body = partOf(signed, SIGNATURE_BYTES, length);
    copyStart(body, message, length);
    expectSigned(backend.sign(partOf(signed, 0, SIGNATURE_BYTES), body, secretKey));
    return signed;
  }

  function open(signed: Uint8Array, publicKey: Uint8Array): Fresh | null {
    const length = checkBytes(signed, 'signed message') - SIGNATURE_BYTES;
    checkExact(publicKey, 'public key', PUBLIC_KEY_BYTES);
    if (length < 0) return null;
    // The copy is what gets verified, so the caller receives exactly the bytes that were signed.
    const message = copyOf(partOf(signed, SIGNATURE_BYTES, length), length);
    return matched(backend.verify(partOf(signed, 0, SIGNATURE_BYTES), message, publicKey)) ? message : null;
  }

  function detached(message: Uint8Array, secretKey: Uint8Array): Fresh {
    checkBytes(message, 'message');
    checkExact(secretKey, 'secret key', SECRET_KEY_BYTES);
    expectSigned(reading(message, (bytes) => backend.sign(scratch, bytes, secretKey)));
    return new Bytes(scratch);
  }

  detached.verify = (message: Uint8Array, signature: Uint8Array, publicKey: Uint8Array): boolean => {
    checkBytes(message, 'message');
    // A wrong type in either place is reported before a wrong length in the other, as TweetNaCl does.
    checkBytes(publicKey, 'public key');
    checkExact(signature, 'signature', SIGNATURE_BYTES);
    checkExact(publicKey, 'public key', PUBLIC_KEY_BYTES);
    return matched(reading(message, (bytes) => backend.verify(signature, bytes, publicKey)));
  };

  function fromSeed(seed: Uint8Array): SignKeyPair {
    checkExact(seed, 'seed', SEED_BYTES);
    const secretKey = offHeap(SECRET_KEY_BYTES);
    expectOk(backend.signingKey(secretKey, seed));
    return pairOf(secretKey);
  }

  function fromSecretKey(secretKey: Uint8Array): SignKeyPair {
    checkExact(secretKey, 'secret key', SECRET_KEY_BYTES);
    return pairOf(copyOf(secretKey, SECRET_KEY_BYTES));
  }

  function keyPair(): SignKeyPair {
    const seed = randomBytes(SEED_BYTES);
    const pair = fromSeed(seed);
    wipe(seed);
    return pair;
  }

  return Object.assign(sign, {
    open,
    detached,
    keyPair: Object.assign(keyPair, { fromSecretKey, fromSeed }),
    publicKeyLength: PUBLIC_KEY_BYTES,
    secretKeyLength: SECRET_KEY_BYTES,
    seedLength: SEED_BYTES,
    signatureLength: SIGNATURE_BYTES,
  } as const);
}

export function createHash(backend: Backend): Hash {
  function hash(message: Uint8Array): Fresh {
    checkBytes(message, 'message');
    const digest = offHeap(DIGEST_BYTES);
    expectOk(reading(message, (bytes) => backend.sha512(digest, bytes)));
    return digest;
  }
  return Object.assign(hash, { hashLength: DIGEST_BYTES } as const);
}
