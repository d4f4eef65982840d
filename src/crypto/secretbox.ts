// NaCl's secretbox (XSalsa20-Poly1305). Rust works directly on the caller's buffers where that is safe, and on private
// copies where they overlap or another thread could change them.
import { type Backend, Status } from './backend.js';
import type { Secretbox } from './box-types.js';
import { checkBytes, checkExact, checkRoom, copyInto, copyOf, copyStart, offHeap, startOf, wipe } from './bytes.js';
import { errorFor, expectOk, matched } from './errors.js';

export const KEY_BYTES = 32;
export const NONCE_BYTES = 24;
export const TAG_BYTES = 16;

type Fresh = Uint8Array<ArrayBuffer>;

function checkKeys(nonce: Uint8Array, key: Uint8Array): void {
  checkExact(nonce, 'nonce', NONCE_BYTES);
  checkExact(key, 'key', KEY_BYTES);
}

/**
 * For buffers that overlap or are shared. If Rust read shared memory, another thread could change a box between the
 * check of its tag and its decryption.
 */
function throughCopies(
  transform: Backend['seal'],
  [out, outLength]: [Uint8Array, number],
  [input, inputLength]: [Uint8Array, number],
  nonce: Uint8Array,
  key: Uint8Array,
): Status {
  const privateInput = copyOf(input, inputLength);
  const privateOut = offHeap(outLength);
  const status = transform(privateOut, privateInput, nonce, key);
  if (status === Status.Ok) copyInto(out, privateOut, 0);
  wipe(privateInput);
  wipe(privateOut);
  return status;
}

/** The async forms of both kinds of box. `keys` are checked already: the nonce, a secret key and maybe a public key. */
export function createBackground({ inPlace }: Backend) {
  async function run(work: Uint8Array, [nonce, ...keys]: Uint8Array[], opening: number): Promise<Status> {
    const packed = offHeap(NONCE_BYTES + keys.length * KEY_BYTES);
    copyInto(packed, nonce!, 0);
    keys.forEach((key, index) => copyInto(packed, key, NONCE_BYTES + index * KEY_BYTES));
    const status = await inPlace(work, packed, opening);
    wipe(packed);
    if (status !== Status.Ok) wipe(work);
    return status;
  }

  return {
    async seal(message: Uint8Array, keys: Uint8Array[]): Promise<Fresh> {
      const length = checkBytes(message, 'message');
      const work = offHeap(length + TAG_BYTES);
      copyStart(work, message, length);
      expectOk(await run(work, keys, 0));
      return work;
    },
    async open(box: Uint8Array, keys: Uint8Array[]): Promise<Fresh | null> {
      const length = checkBytes(box, 'box');
      const work = copyOf(box, length);
      return matched(await run(work, keys, 1)) ? startOf(work, length - TAG_BYTES) : null;
    },
  };
}

/** `allocate` may return stale memory, as long as the array has a buffer to itself. */
export function createSecretbox(backend: Backend, allocate = offHeap): Secretbox {
  const { seal: nativeSeal, open: nativeOpen } = backend;
  const background = createBackground(backend);

  // The backend refuses any bad output, nonce or key, so these two check them only to say what was wrong.
  function write(out: Uint8Array, message: Uint8Array, length: number, nonce: Uint8Array, key: Uint8Array): void {
    const status = nativeSeal(out, message, nonce, key);
    if (status === Status.Ok) return;
    checkKeys(nonce, key);
    checkRoom(out, length + TAG_BYTES);
    if (status !== Status.NeedsCopy) throw errorFor(status);
    expectOk(throughCopies(nativeSeal, [out, length + TAG_BYTES], [message, length], nonce, key));
  }

  function read(out: Uint8Array, box: Uint8Array, length: number, nonce: Uint8Array, key: Uint8Array): boolean {
    const status = length < 0 ? Status.Mismatch : nativeOpen(out, box, nonce, key);
    if (status === Status.Ok) return true;
    checkKeys(nonce, key);
    checkRoom(out, length);
    if (status !== Status.NeedsCopy) return matched(status);
    return matched(throughCopies(nativeOpen, [out, length], [box, length + TAG_BYTES], nonce, key));
  }

  function secretbox(message: Uint8Array, nonce: Uint8Array, key: Uint8Array): Fresh {
    const length = checkBytes(message, 'message');
    const out = allocate(length + TAG_BYTES);
    write(out, message, length, nonce, key);
    return out;
  }

  secretbox.into = (out: Uint8Array, message: Uint8Array, nonce: Uint8Array, key: Uint8Array): number => {
    const length = checkBytes(message, 'message');
    write(out, message, length, nonce, key);
    return length + TAG_BYTES;
  };

  secretbox.async = async (message: Uint8Array, nonce: Uint8Array, key: Uint8Array): Promise<Fresh> => {
    checkKeys(nonce, key);
    return background.seal(message, [nonce, key]);
  };

  function open(box: Uint8Array, nonce: Uint8Array, key: Uint8Array): Fresh | null {
    const length = checkBytes(box, 'box') - TAG_BYTES;
    const out = allocate(Math.max(length, 0));
    return read(out, box, length, nonce, key) ? out : null;
  }

  open.into = (out: Uint8Array, box: Uint8Array, nonce: Uint8Array, key: Uint8Array): number | null => {
    const length = checkBytes(box, 'box') - TAG_BYTES;
    return read(out, box, length, nonce, key) ? length : null;
  };

  open.async = async (box: Uint8Array, nonce: Uint8Array, key: Uint8Array): Promise<Fresh | null> => {
    checkKeys(nonce, key);
    return background.open(box, [nonce, key]);
  };

  const lengths = { keyLength: KEY_BYTES, nonceLength: NONCE_BYTES, overheadLength: TAG_BYTES } as const;
  return Object.assign(secretbox, { open }, lengths);
}
