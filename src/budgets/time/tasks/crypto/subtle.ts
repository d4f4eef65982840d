// WebCrypto. Node first runs the call with its cost taken out, which checks every argument and shows what
// kind of key to return. The helper then does the real work.
import type { webcrypto } from 'node:crypto';
import { wrapBuiltin } from '../../../../host/wrap.js';
import { type AnyFunction, apply, getPrototypeOf } from '../../../../kernel/primordials.js';
import type { HelperRequest } from '../helper/wire.js';
import { helperFor } from '../helper/worth.js';
import { quietly } from '../../../../host/bindings.js';
import { type Terms, tracedTerms } from '../pool.js';
import { argon2Ms, keyPairMs, pbkdf2Ms } from './estimates.js';

type Key = webcrypto.CryptoKey;
// oxlint-disable-next-line no-explicit-any
type Algorithm = Record<string, any>;
type Offload = <Result>(request: HelperRequest) => Promise<Result>;
/** Gets Node's own method, bound, and the program's arguments. */
// oxlint-disable-next-line no-explicit-any
type Perform = (offload: Offload, original: AnyFunction, args: any[]) => Promise<unknown>;

const DERIVE_FIELDS = 'name salt iterations hash nonce memory passes parallelism version secretValue associatedData';
/** The longest key that `deriveKey` makes unless told otherwise. */
const USUAL_KEY_BITS = 1024;

const nameOf = (algorithm: unknown): string =>
  String((algorithm as Algorithm | undefined)?.name ?? algorithm).toUpperCase();
const isArgon2 = (algorithm: Algorithm): boolean => nameOf(algorithm).startsWith('ARGON2');
const formatFor = (algorithm: Algorithm): 'raw' => (isArgon2(algorithm) ? ('raw-secret' as 'raw') : 'raw');
/** WebIDL takes any value that converts to a number. */
const count = (value: unknown): number => Math.trunc(Number(value));

function deriveMs(algorithm: Algorithm, bits: unknown): number {
  const bytes = Math.ceil((count(bits) >>> 0) / 8);
  if (nameOf(algorithm) === 'PBKDF2') return pbkdf2Ms(count(algorithm.iterations), bytes, nameOf(algorithm.hash));
  return isArgon2(algorithm)
    ? argon2Ms({ memory: count(algorithm.memory), passes: count(algorithm.passes) }, bytes)
    : 0;
}

/** A copy, since the program may change its buffers as soon as the call returns. */
function fieldsOf(algorithm: Algorithm): Algorithm {
  const names = DERIVE_FIELDS.split(' ').filter((name) => algorithm[name] !== undefined);
  const copy = (name: string, value: unknown): unknown =>
    name === 'hash'
      ? nameOf(value)
      : typeof value === 'object' && 'byteLength' in value!
        ? structuredClone(value)
        : String(value);
  return Object.fromEntries(names.map((name) => [name, copy(name, algorithm[name])]));
}

const cheapened = (algorithm: Algorithm): Algorithm => ({
  ...algorithm,
  ...(isArgon2(algorithm) ? { memory: 8, passes: 1, parallelism: 1 } : { iterations: 1 }),
});

function derive(offload: Offload, algorithm: Algorithm, key: Key, bits: unknown): Promise<ArrayBuffer> {
  const secret = quietly(() => process.getBuiltinModule('node:crypto').KeyObject.from(key)).export();
  return offload({ name: 'deriveBits', args: [algorithm, formatFor(algorithm), secret, count(bits)] });
}

export function guard(): void {
  const { subtle } = process.getBuiltinModule('node:crypto');
  const importKey = subtle.importKey.bind(subtle) as AnyFunction;
  const like = (model: Key, format: string, data: unknown): Promise<Key> =>
    importKey(format, data, model.algorithm, model.extractable, model.usages);

  function limit(name: string, estimate: (args: Algorithm[]) => number, perform: Perform): void {
    wrapBuiltin(
      getPrototypeOf(subtle),
      name,
      (next) =>
        function (this: unknown, ...args: Algorithm[]): unknown {
          let estimateMs = 0;
          try {
            estimateMs = estimate(args);
          } catch {
            // Node rejects whatever cannot be read.
          }
          const helper = helperFor(estimateMs, false);
          if (!helper) return apply(next, this, args);
          const terms: Terms = tracedTerms();
          const offload: Offload = (request) =>
            new Promise((resolve, reject) =>
              helper.inHelper<never>(
                { operation: `crypto.subtle.${name}`, estimate: estimateMs },
                terms,
                request,
                (error, value) => (error ? reject(error) : resolve(value)),
              ),
            );
          return perform(offload, next.bind(this), args);
        },
    );
  }

  limit(
    'deriveBits',
    ([algorithm, , bits]) => deriveMs(algorithm!, bits),
    async (offload, original, [given, key, bits]) => {
      const algorithm = fieldsOf(given);
      await original(cheapened(algorithm), key, 32 + (count(bits) % 8));
      return derive(offload, algorithm, key, bits);
    },
  );
  limit(
    'deriveKey',
    ([algorithm, , wanted]) =>
      deriveMs(algorithm!, wanted?.length > 0 && typeof wanted === 'object' ? wanted.length : USUAL_KEY_BITS),
    async (offload, original, [given, key, ...rest]) => {
      const algorithm = fieldsOf(given);
      const model: Key = await original(cheapened(algorithm), key, ...rest);
      const bits = await derive(offload, algorithm, key, (model.algorithm as Algorithm).length ?? 256);
      return like(model, /^(AES-(CBC|CTR|GCM|KW)|HMAC)$/.test(model.algorithm.name) ? 'raw' : 'raw-secret', bits);
    },
  );
  limit(
    'generateKey',
    ([algorithm]) =>
      nameOf(algorithm).startsWith('RSA') ? keyPairMs('rsa', { modulusLength: count(algorithm!.modulusLength) }) : 0,
    async (offload, original, [{ name, hash, publicExponent, modulusLength }, ...rest]) => {
      const model = await original({ name, hash, publicExponent, modulusLength: 512 }, ...rest);
      const exponent = model.publicKey.algorithm.publicExponent.reduce(
        (sum: number, byte: number) => sum * 256 + byte,
        0,
      );
      const options = { modulusLength: count(modulusLength), publicExponent: exponent };
      const [first, second] = await offload<{ der: Buffer }[]>({ name: 'keyPair', args: ['rsa', options] });
      const publicKey = await like(model.publicKey, 'spki', first!.der);
      return Object.assign(model, { publicKey, privateKey: await like(model.privateKey, 'pkcs8', second!.der) });
    },
  );
}
