import type { Backend } from './backend.js';
import type { Box, BoxKeyPair, RandomBytes, Secretbox } from './box-types.js';
import { checkBytes, checkExact, copyOf, offHeap, wipe } from './bytes.js';
import { expectOk } from './errors.js';
import { KEY_BYTES, NONCE_BYTES, TAG_BYTES, createBackground } from './secretbox.js';

function checkPair(publicKey: Uint8Array, secretKey: Uint8Array): void {
  checkExact(publicKey, 'public key', KEY_BYTES);
  checkExact(secretKey, 'secret key', KEY_BYTES);
}

export function createBox(backend: Backend, secretbox: Secretbox, randomBytes: RandomBytes): Box {
  const background = createBackground(backend);
  const { open, into: sealInto } = secretbox;
  const { into: openInto } = open;
  // Reused, since a new array for each call would cost a native allocation. It holds zeros between calls.
  const sharedKey = offHeap(KEY_BYTES);

  function agree<Out extends Uint8Array>(out: Out, publicKey: Uint8Array, secretKey: Uint8Array): Out {
    checkPair(publicKey, secretKey);
    expectOk(backend.sharedKey(out, secretKey, publicKey));
    return out;
  }

  /** Turns the three forms of a secretbox operation into those of a box. */
  function withKeyAgreement<Result, Written>(
    inputName: string,
    allocating: (input: Uint8Array, nonce: Uint8Array, key: Uint8Array) => Result,
    writing: (out: Uint8Array, input: Uint8Array, nonce: Uint8Array, key: Uint8Array) => Written,
    offThread: (input: Uint8Array, keys: Uint8Array[]) => Promise<Result>,
  ) {
    function withSharedKey<Answer>(
      input: Uint8Array,
      nonce: Uint8Array,
      publicKey: Uint8Array,
      secretKey: Uint8Array,
      use: (key: Uint8Array) => Answer,
    ): Answer {
      // The caller's own mistakes come before the verdict on the peer's key, which the drop-in turns into null.
      checkBytes(input, inputName);
      checkExact(nonce, 'nonce', NONCE_BYTES);
      try {
        return use(agree(sharedKey, publicKey, secretKey));
      } finally {
        wipe(sharedKey);
      }
    }

    const operation = (input: Uint8Array, nonce: Uint8Array, publicKey: Uint8Array, secretKey: Uint8Array): Result =>
      withSharedKey(input, nonce, publicKey, secretKey, (key) => allocating(input, nonce, key));
    return Object.assign(operation, {
      into: (out: Uint8Array, input: Uint8Array, nonce: Uint8Array, publicKey: Uint8Array, secretKey: Uint8Array) =>
        withSharedKey(input, nonce, publicKey, secretKey, (key) => writing(out, input, nonce, key)),
      async async(input: Uint8Array, nonce: Uint8Array, publicKey: Uint8Array, secretKey: Uint8Array) {
        checkExact(nonce, 'nonce', NONCE_BYTES);
        checkPair(publicKey, secretKey);
        return offThread(input, [nonce, secretKey, publicKey]);
      },
    });
  }

  function pairOf(secretKey: Uint8Array<ArrayBuffer>): BoxKeyPair {
    const publicKey = offHeap(KEY_BYTES);
    expectOk(backend.publicKey(publicKey, secretKey));
    return { publicKey, secretKey };
  }

  const keyPair = (): BoxKeyPair => pairOf(randomBytes(KEY_BYTES));
  keyPair.fromSecretKey = (secretKey: Uint8Array): BoxKeyPair => {
    checkExact(secretKey, 'secret key', KEY_BYTES);
    return pairOf(copyOf(secretKey, KEY_BYTES));
  };

  return Object.assign(withKeyAgreement('message', secretbox, sealInto, background.seal), {
    open: Object.assign(withKeyAgreement('box', open, openInto, background.open), { after: open }),
    before: (publicKey: Uint8Array, secretKey: Uint8Array) => agree(offHeap(KEY_BYTES), publicKey, secretKey),
    after: secretbox,
    keyPair,
    publicKeyLength: KEY_BYTES,
    secretKeyLength: KEY_BYTES,
    sharedKeyLength: KEY_BYTES,
    nonceLength: NONCE_BYTES,
    overheadLength: TAG_BYTES,
  } as const);
}
