// The `bcrypt` object of stanchion/crypto. It refuses what bcrypt would get wrong in silence, such as a password over
// 72 bytes. ../drop-in/like-bcrypt.ts keeps the habits of the npm package instead.
import { type Backend, Status } from '../backend.js';
import type { RandomBytes } from '../box-types.js';
import { Bytes, checkRoom, copyInto } from '../bytes.js';
import { abortError, rangeError, wrongType } from '../errors.js';
import {
  ASYNC_OPTIONS,
  type Options,
  SALT_LENGTH,
  SYNC_OPTIONS,
  checkCost,
  checkOptions,
  checkSetting,
  isHash,
  isSaltOrHash,
  toBytes,
  withPassword,
} from './inputs.js';
import { type Budgets, Limit } from './limit.js';
import { HASH_BYTES, Pool, type Verdict, type WhenFull, verdictOf } from './pool.js';
import type { Bcrypt, Password } from './types.js';

const DEFAULT_COST = 12;
const ALPHABET = './ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const VERSIONS = ['2a', '2b', '2y'];

function hashOrRefusal(verdict: Verdict): string {
  if (verdict !== undefined) return verdict;
  throw rangeError(
    'ERR_STANCHION_BCRYPT_TOO_LONG',
    'The password is over 72 bytes, and bcrypt would ignore the rest. ' +
      'Refuse such passwords, or pass { legacyTruncation: true } to cut them short.',
  );
}

/** Checks the room again, since `out` may have been detached or shrunk while the hash ran. */
function writeHash(out: Uint8Array, hash: string): number {
  checkRoom(out, HASH_BYTES);
  copyInto(out, toBytes(hash), 0);
  return HASH_BYTES;
}

export function createBcrypt(backend: Backend, randomBytes: RandomBytes, budgets: Budgets, whenFull: WhenFull): Bcrypt {
  const pool = new Pool(backend, whenFull);

  const genSalt: Bcrypt['genSalt'] = (cost = DEFAULT_COST, version = '2b') => {
    const digits = String(checkCost(cost)).padStart(2, '0');
    if (!VERSIONS.includes(version)) {
      throw rangeError('ERR_STANCHION_CRYPTO_OPTION', `The version must be one of ${VERSIONS.join(', ')}.`);
    }
    // 128 bits: six in each character, and two in the last.
    const characters = Array.from(randomBytes(22), (byte, index) => ALPHABET[byte & (index < 21 ? 0x3f : 0x30)]);
    return `$${version}$${digits}$${characters.join('')}`;
  };

  function saltFrom(costOrSalt: unknown): string {
    if (costOrSalt === undefined || typeof costOrSalt === 'number') return genSalt(costOrSalt);
    if (typeof costOrSalt !== 'string') throw wrongType('cost or salt', 'a number or a string', costOrSalt);
    return checkSetting(costOrSalt, 'salt', isSaltOrHash).slice(0, SALT_LENGTH);
  }

  /** Like `runLater`, it gives undefined for a password that is too long. */
  function runNow(operation: string, password: Password, setting: string, options: Options): Verdict {
    const limit = new Limit(operation, budgets.forSyncHash(), options.timeoutMs);
    const out = new Bytes(HASH_BYTES);
    const started = performance.now();
    const status = withPassword(password, (bytes, truncated) =>
      truncated && !options.legacyTruncation
        ? Status.Mismatch
        : backend.hashNow(out, bytes, toBytes(setting), limit.stopMs),
    );
    const elapsedMs = performance.now() - started;
    if (status === Status.TimedOut) throw limit.exceeded(elapsedMs, true);
    if (elapsedMs > limit.reportMs) limit.exceeded(elapsedMs, false);
    return verdictOf(status, out);
  }

  function runLater(
    operation: string,
    password: Password,
    setting: string,
    options: Options,
  ): Promise<Verdict> | undefined {
    const { signal, legacyTruncation, timeoutMs } = options;
    if (signal?.aborted) throw abortError(signal);
    const limit = new Limit(operation, budgets.forAsyncHash(), timeoutMs);
    return withPassword(password, (bytes, truncated) =>
      truncated && !legacyTruncation ? undefined : pool.run(bytes, toBytes(setting), limit, signal),
    );
  }

  const hash: Bcrypt['hash'] = async (password, costOrSalt, options) =>
    hashOrRefusal(await runLater('bcrypt.hash', password, saltFrom(costOrSalt), checkOptions(options, ASYNC_OPTIONS)));

  hash.into = async (out, ...args) => {
    checkRoom(out, HASH_BYTES);
    return writeHash(out, await hash(...args));
  };

  const hashSync: Bcrypt['hashSync'] = (password, costOrSalt, options) =>
    hashOrRefusal(runNow('bcrypt.hashSync', password, saltFrom(costOrSalt), checkOptions(options, SYNC_OPTIONS)));

  hashSync.into = (out, ...args) => {
    checkRoom(out, HASH_BYTES);
    return writeHash(out, hashSync(...args));
  };

  const verify: Bcrypt['verify'] = async (password, stored, options) => {
    const setting = checkSetting(stored, 'hash', isHash);
    return (await runLater('bcrypt.verify', password, setting, checkOptions(options, ASYNC_OPTIONS))) !== undefined;
  };

  const verifySync: Bcrypt['verifySync'] = (password, stored, options) => {
    const setting = checkSetting(stored, 'hash', isHash);
    return runNow('bcrypt.verifySync', password, setting, checkOptions(options, SYNC_OPTIONS)) !== undefined;
  };

  return {
    hash,
    hashSync,
    verify,
    verifySync,
    compare: verify,
    compareSync: verifySync,
    genSalt,
    genSaltSync: genSalt,
    getRounds: (stored) => Number(checkSetting(stored, 'hash', isSaltOrHash).slice(4, 6)),
    configure: pool.configure,
  };
}
