// The keys that other libraries make of a password. Blowfish repeats its key to 72 bytes, so any library's reading of
// a password can be written out as 72 bytes, which the core then hashes as they are.
import { MAX_PASSWORD_BYTES, toBytes, withPassword } from '../bcrypt/inputs.js';
import type { Password } from '../bcrypt/types.js';
import { Bytes, lengthOf, offHeap, wipe } from '../bytes.js';

/** bcryptjs 3 pairs surrogates as Unicode does. bcryptjs 2 also lets a low one begin a pair. */
const BCRYPTJS_CHARACTERS = [/[\ud800-\udbff][\udc00-\udfff]|[^]/g, /[\ud800-\udfff][\udc00-\udfff]|[^]/g];

/** UTF-8 as bcryptjs writes it: a lone surrogate keeps its number, where Node puts U+FFFD. */
function encodeAsBcryptjs(character: string): number[] {
  const first = character.charCodeAt(0);
  if (first < 0xd800 || first > 0xdfff) return [...toBytes(character)];
  const next = (bits: number): number => 0x80 | (bits & 0x3f);
  if (character.length === 1) return [0xe0 | (first >> 12), next(first >> 6), next(first)];
  const point = 0x10000 + (first - 0xd800) * 0x400 + (character.charCodeAt(1) - 0xdc00);
  return [0xf0 | ((point >> 18) & 7), next(point >> 12), next(point >> 6), next(point)];
}

/** Every version but the first ends the password with a NUL. */
const terminatorBytes = (setting: string): number => (setting.startsWith('$2$') ? 0 : 1);

/** Repeats the first `period` bytes of the password and its NUL. By default that is all of them. */
function keyOf(password: Password, setting: string, period?: number): Uint8Array {
  return withPassword(password, (bytes) => {
    const length = lengthOf(bytes);
    const step = Math.max(1, period ?? length + terminatorBytes(setting));
    const key = offHeap(MAX_PASSWORD_BYTES);
    for (let index = 0; index < MAX_PASSWORD_BYTES; index++)
      key[index] = index % step < length ? bytes[index % step]! : 0;
    return key;
  });
}

/** For `$2$` and `$2a$`, the bcrypt package keeps the key's length in one byte, so a long password wraps around. */
function keyOfBcryptPackage(password: Password, setting: string): Uint8Array {
  if (!/^\$2a?\$/.test(setting)) return keyOf(password, setting);
  const length = typeof password === 'string' ? Buffer.byteLength(password) : lengthOf(password);
  return keyOf(password, setting, (length + terminatorBytes(setting)) % 256);
}

function keysOfBcryptjs(password: Password, setting: string): Uint8Array[] {
  // One unit more than can count, so that the cut splits no pair that does.
  const start = typeof password === 'string' ? password.slice(0, MAX_PASSWORD_BYTES + 1) : '';
  if (start.isWellFormed()) return [];
  return BCRYPTJS_CHARACTERS.map((characters) =>
    keyOf(new Bytes(start.match(characters)!.flatMap(encodeAsBcryptjs)), setting),
  );
}

/** Lends `use` the key that the bcrypt package would hash with this salt. */
export function withKey<Result>(password: Password, salt: string, use: (key: Uint8Array) => Result): Result {
  const key = keyOfBcryptPackage(password, salt);
  try {
    return use(key);
  } finally {
    wipe(key);
  }
}

/**
 * A hash does not say which library made it, so this lends `use` each key that one of them would have made. An ordinary
 * password has just one. Their number depends on the password that is offered, and not on the one that was stored.
 */
export function withEveryKey<Result>(password: Password, hash: string, use: (keys: Uint8Array[]) => Result): Result {
  const keys = [keyOfBcryptPackage(password, hash), keyOf(password, hash), ...keysOfBcryptjs(password, hash)];
  try {
    return use(keys.filter((key, index) => keys.findIndex((other) => Buffer.compare(key, other) === 0) === index));
  } finally {
    keys.forEach(wipe);
  }
}
