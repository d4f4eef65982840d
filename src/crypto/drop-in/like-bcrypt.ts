// The API of the `bcrypt` package, with the habits and the messages that its users rely on.
import type { ErrorCode } from '../../kernel/codes.js';
import { SALT_LENGTH, isHash, isSaltOrHash } from '../bcrypt/inputs.js';
import type { Bcrypt, Password } from '../bcrypt/types.js';
import { isBytes } from '../bytes.js';
import { withEveryKey, withKey } from './bcrypt-keys.js';

type Callback<Result> = (error: Error | undefined, result: Result) => unknown;
type Minor = 'a' | 'b';

export interface BcryptDropIn {
  genSaltSync(rounds?: number, minor?: Minor): string;
  genSalt(rounds?: number, minor?: Minor): Promise<string>;
  genSalt(callback: Callback<string>): void;
  genSalt(rounds: number, callback: Callback<string>): void;
  genSalt(rounds: number, minor: Minor, callback: Callback<string>): void;
  hashSync(data: Password, saltOrRounds: string | number): string;
  hash(data: Password, saltOrRounds: string | number): Promise<string>;
  hash(data: Password, saltOrRounds: string | number, callback: Callback<string>): void;
  compareSync(data: Password, hash: string): boolean;
  compare(data: Password, hash: string): Promise<boolean>;
  compare(data: Password, hash: string, callback: Callback<boolean>): void;
  getRounds(hash: string): number;
}

const NO_SALT = 'data and salt arguments required';
const NO_HASH = 'data and hash arguments required';
const WRONG_DATA_OR_SALT =
  'data must be a string or Buffer and salt must either be a salt string or a number of rounds';
const INVALID_SALT = 'Invalid salt. Salt must be in the form of: $Vers$log2(NumRounds)$saltvalue';

/** A plain Error, since callers also match on the text that begins with its name. */
const codedError = (code: ErrorCode, message: string): Error => Object.assign(new Error(message), { code });
const argumentError = (message: string): Error => codedError('ERR_STANCHION_CRYPTO_TYPE', message);
const formatError = (message: string): Error => codedError('ERR_STANCHION_BCRYPT_FORMAT', message);
const isPassword = (data: unknown): data is Password => typeof data === 'string' || isBytes(data);
const isMissing = (value: unknown): boolean => value === undefined || value === null;

/** The first version, `$2$`, differs from `$2a$` only in its key. So the core gets it under the later name. */
const withMinor = (setting: string): string => (setting.startsWith('$2$') ? `$2a${setting.slice(2)}` : setting);
const withVersionOf = (salt: string, hash: string): string => (salt.startsWith('$2$') ? `$2${hash.slice(3)}` : hash);

/**
 * Returns a promise, unless one of the first three arguments is a callback. The arguments before it go to `work`.
 * `earlyCallback` is the message for a callback that is not the third, where that is a mistake.
 */
function promiseOrCallback(work: (first?: unknown, second?: unknown) => unknown, earlyCallback?: string) {
  return (first?: unknown, second?: unknown, third?: unknown): Promise<unknown> | undefined => {
    const args = [first, second, third];
    const callbackAt = args.findIndex((value) => typeof value === 'function');
    const result = (async () => {
      if (callbackAt < 0 && third) throw argumentError('cb must be a function or null to return a Promise');
      if (callbackAt < 0 || callbackAt === 2) return work(first, second);
      if (earlyCallback) throw argumentError(earlyCallback);
      return work(callbackAt === 1 ? first : undefined);
    })();
    if (callbackAt < 0) return result;
    // Outside the promise chain, so that a callback that throws is an uncaught exception and not a rejection.
    const callback = args[callbackAt] as (...outcome: unknown[]) => void;
    result.then(
      (value) => queueMicrotask(() => callback(undefined, value)),
      (error) => queueMicrotask(() => callback(error)),
    );
    return undefined;
  };
}

/** The hash to verify against, or undefined for a malformed one, which matches nothing. */
function storedHash(data: unknown, hash: unknown, wrongTypes: string): string | undefined {
  if (isMissing(data) || isMissing(hash)) throw argumentError(NO_HASH);
  if (!isPassword(data) || typeof hash !== 'string') throw argumentError(wrongTypes);
  // The package reads a C string, so it accepts a hash from a column that pads with NULs.
  const text = hash.split('\0', 1)[0]!;
  return isHash(withMinor(text)) ? text : undefined;
}

function getRounds(hash: unknown): number {
  if (isMissing(hash)) throw argumentError('hash argument required');
  if (typeof hash !== 'string') throw argumentError('hash must be a string');
  const rounds = Number(/^\$.[^$]?\$(\d+)/.exec(hash)?.[1]);
  if (!rounds) throw formatError('invalid hash provided');
  return rounds;
}

export function likeBcrypt(bcrypt: Bcrypt): BcryptDropIn {
  function genSaltSync(rounds?: unknown, minor?: unknown): string {
    if (rounds && typeof rounds !== 'number') throw argumentError('rounds must be a number');
    if (minor && minor !== 'a' && minor !== 'b') {
      throw codedError('ERR_STANCHION_CRYPTO_OPTION', 'minor must be either "a" or "b"');
    }
    const asked = (rounds || 10) as number;
    // Test suites often ask for 1 round, and the package gives them 4.
    return bcrypt.genSalt(asked > 0 ? Math.max(4, Math.trunc(asked)) : asked, minor === 'a' ? '2a' : '2b');
  }

  /** Checks the arguments of a hash, and gives its salt as the caller wrote it and as the core takes it. */
  function saltsFor(data: unknown, saltOrRounds: unknown): { salt: string; setting: string } {
    if (isMissing(data) || isMissing(saltOrRounds)) throw argumentError(NO_SALT);
    if (!isPassword(data)) throw argumentError(WRONG_DATA_OR_SALT);
    const salt = typeof saltOrRounds === 'number' ? genSaltSync(saltOrRounds) : saltOrRounds;
    if (typeof salt !== 'string') throw argumentError(WRONG_DATA_OR_SALT);
    const setting = withMinor(salt).slice(0, SALT_LENGTH);
    if (!isSaltOrHash(setting)) throw formatError(INVALID_SALT);
    return { salt, setting };
  }

  function hashSync(data: unknown, saltOrRounds: unknown): string {
    const { salt, setting } = saltsFor(data, saltOrRounds);
    return withVersionOf(
      salt,
      withKey(data as Password, salt, (key) => bcrypt.hashSync(key, setting)),
    );
  }

  async function hash(data: unknown, saltOrRounds: unknown): Promise<string> {
    const { salt, setting } = saltsFor(data, saltOrRounds);
    return withVersionOf(salt, await withKey(data as Password, salt, (key) => bcrypt.hash(key, setting)));
  }

  function compareSync(data: unknown, stored: unknown): boolean {
    const text = storedHash(data, stored, 'data must be a string or Buffer and hash must be a string');
    if (text === undefined) return false;
    return withEveryKey(data as Password, text, (keys) => keys.some((key) => bcrypt.verifySync(key, withMinor(text))));
  }

  async function compare(data: unknown, stored: unknown): Promise<boolean> {
    const text = storedHash(data, stored, 'data and hash must be strings');
    if (text === undefined) return false;
    const verdicts = withEveryKey(data as Password, text, (keys) =>
      keys.map((key) => bcrypt.verify(key, withMinor(text))),
    );
    return (await Promise.all(verdicts)).includes(true);
  }

  return {
    genSaltSync,
    genSalt: promiseOrCallback(genSaltSync) as BcryptDropIn['genSalt'],
    hashSync,
    hash: promiseOrCallback(hash, WRONG_DATA_OR_SALT) as BcryptDropIn['hash'],
    compareSync,
    compare: promiseOrCallback(compare, NO_HASH) as BcryptDropIn['compare'],
    getRounds,
  };
}
