// The API of the `bcrypt` package, with the habits that its users rely on.
import { SALT_LENGTH, isHash } from '../bcrypt/inputs.js';
import type { Bcrypt, Password } from '../bcrypt/types.js';
import { isBytes } from '../bytes.js';
import { rangeError, wrongType } from '../errors.js';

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

const LEGACY = { legacyTruncation: true };

/** Returns a promise, unless an argument is a callback. The arguments before the callback go to `work`. */
function promiseOrCallback<Args extends unknown[]>(work: (...args: Args) => unknown) {
  return (...args: unknown[]): Promise<unknown> | undefined => {
    const callbackAt = args.findIndex((value) => typeof value === 'function');
    const result = (async () => {
      if (callbackAt < 0 && args[2]) throw wrongType('callback', 'a function', args[2]);
      return work(...((callbackAt < 0 ? args : args.slice(0, callbackAt)) as Args));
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

export function likeBcrypt(bcrypt: Bcrypt): BcryptDropIn {
  function genSaltSync(rounds?: number, minor?: Minor): string {
    if (minor && minor !== 'a' && minor !== 'b') {
      throw rangeError('ERR_STANCHION_CRYPTO_OPTION', 'The minor version must be "a" or "b".');
    }
    // Test suites often ask for 1 round, and the package gives them 4.
    const cost = typeof rounds === 'number' && rounds > 0 ? Math.max(4, Math.trunc(rounds)) : rounds || 10;
    return bcrypt.genSalt(cost, `2${minor || 'b'}`);
  }

  function saltFrom(saltOrRounds: string | number): string {
    if (typeof saltOrRounds === 'number') return genSaltSync(saltOrRounds);
    if (typeof saltOrRounds === 'string') return saltOrRounds.slice(0, SALT_LENGTH);
    throw wrongType('salt', 'a salt string or a number of rounds', saltOrRounds);
  }

  /** A malformed hash matches nothing, but a wrong type is an error. */
  function isMalformed(data: Password, hash: string): boolean {
    return (typeof data === 'string' || isBytes(data)) && typeof hash === 'string' && !isHash(hash);
  }

  return {
    genSaltSync,
    genSalt: promiseOrCallback(genSaltSync) as BcryptDropIn['genSalt'],
    hashSync: (data, salt) => bcrypt.hashSync(data, saltFrom(salt), LEGACY),
    hash: promiseOrCallback((data: Password, salt: string | number) =>
      bcrypt.hash(data, saltFrom(salt), LEGACY),
    ) as BcryptDropIn['hash'],
    compareSync: (data, hash) => !isMalformed(data, hash) && bcrypt.verifySync(data, hash, LEGACY),
    compare: promiseOrCallback(
      (data: Password, hash: string) => !isMalformed(data, hash) && bcrypt.verify(data, hash, LEGACY),
    ) as BcryptDropIn['compare'],
    getRounds: bcrypt.getRounds,
  };
}
