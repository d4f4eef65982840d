// Calls of node:crypto whose arguments decide how long they run. Those that might run over go to a helper process.
import type NodeCrypto from 'node:crypto';
import { isAnyArrayBuffer, isArrayBufferView } from 'node:util/types';
import { type Layer, wrapBuiltin, unguarded } from '../../../../host/wrap.js';
import { type AnyFunction, apply } from '../../../../kernel/primordials.js';
import type { HelperRequest, PackedKey } from '../helper/wire.js';
import { helperFor } from '../helper/worth.js';
import { tracedTerms } from '../pool.js';
import { guardDiffieHellman } from './diffie-hellman.js';
import { argon2Ms, checkPrimeMs, keyPairMs, pbkdf2Ms, primeMs, scryptMs } from './estimates.js';
import { guardRandom } from './random.js';

// oxlint-disable-next-line no-explicit-any
type Args = any[];

interface LongCall {
  estimate(args: Args): number;
  /** The same arguments with the cost taken out. Node checks them, so that its errors are thrown as usual. */
  cheapened(args: Args): Args;
  request?(args: Args): HelperRequest;
  /** What the callback gets after the error. */
  results?(value: never): unknown[];
}

const isBytes = (value: unknown): boolean => isArrayBufferView(value) || isAnyArrayBuffer(value);

function longCalls({ createPublicKey, createPrivateKey }: typeof NodeCrypto): Record<string, LongCall> {
  const present = (options: Record<string, unknown>, cheap: Record<string, number>): object =>
    Object.fromEntries(Object.entries(cheap).filter(([name]) => options?.[name] !== undefined));
  return {
    pbkdf2: {
      estimate: (args) => pbkdf2Ms(args[2], args[3], args[4]),
      cheapened: ([password, salt, , , digest]) => [password, salt, 1, 1, digest],
    },
    scrypt: {
      estimate: (args) => scryptMs(args[2], args[3]),
      cheapened([password, salt, , options]) {
        const cheap = present(options, { N: 2, cost: 2, r: 1, blockSize: 1, p: 1, parallelization: 1 });
        const cost = 'cost' in cheap ? {} : { N: 2 };
        return [password, salt, 1, { ...options, ...cost, ...cheap }];
      },
    },
    argon2: {
      estimate: ([, options]) =>
        options?.memory >= 8 * options?.parallelism && options.passes > 0 ? argon2Ms(options) : 0,
      cheapened([algorithm, options]) {
        const small = { memory: 8, passes: 1, parallelism: Math.min(options.parallelism, 1) };
        return [algorithm, { ...options, ...small, tagLength: Math.min(options.tagLength, 4) }];
      },
    },
    checkPrime: {
      estimate: ([candidate, options]) =>
        isBytes(candidate) || (typeof candidate === 'bigint' && candidate > 0n) ? checkPrimeMs(candidate, options) : 0,
      cheapened: ([candidate, options = {}]) => [typeof candidate === 'bigint' ? 4n : Buffer.of(4), options],
    },
    generatePrime: {
      estimate: ([bits, options]) => primeMs(bits, options),
      cheapened([, options = {}]) {
        const usable = (value: unknown): boolean => (typeof value === 'bigint' ? value >= 0n : isBytes(value));
        const { add, rem } = options ?? {};
        return [
          16,
          usable(add) && (rem === undefined || usable(rem)) ? { ...options, add: undefined, rem: undefined } : options,
        ];
      },
    },
    generateKeyPair: {
      estimate: ([type, options]) => keyPairMs(type, options),
      cheapened([type, options]) {
        const cheap = present(options, { modulusLength: type === 'dsa' ? 1024 : 512, primeLength: 2 });
        return [type, { ...options, ...cheap, ...(options.prime && { prime: Buffer.of(23) }) }];
      },
      request: ([type, options]) => ({ name: 'keyPair', args: [type, options] }),
      results: ([first, second]: [PackedKey, PackedKey]) => [
        'der' in first ? createPublicKey({ key: first.der, format: 'der', type: 'spki' }) : first.encoded,
        'der' in second ? createPrivateKey({ key: second.der, format: 'der', type: 'pkcs8' }) : second.encoded,
      ],
    },
  };
}

/** Options may carry functions and other things that cannot be sent, and that Node never reads. */
function sendable(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || isBytes(value)) return value;
  const fields: Record<string, unknown> = {};
  for (const key in value) {
    const field = (value as Record<string, unknown>)[key];
    if (typeof field !== 'function' && typeof field !== 'symbol') fields[key] = field;
  }
  return fields;
}

function guardLongCall(crypto: object, name: string, call: LongCall): void {
  const { estimate, cheapened, results } = call;
  const original = (crypto as Record<string, AnyFunction | undefined>)[name];
  if (!original) return;
  const validate = (args: Args): void => apply(unguarded(original), crypto, [...cheapened(args), () => {}]);
  const request = (args: Args): HelperRequest =>
    call.request?.(args.map(sendable)) ?? { name: 'crypto', args: [`${name}Sync`, ...args.map(sendable)] };

  const guardAsync: Layer = (next) =>
    function (this: unknown, ...args: Args): unknown {
      const callback = args.at(-1);
      const helper = typeof callback === 'function' && helperFor(estimate(args), false);
      if (!helper) return apply(next, this, args);
      const given = args.slice(0, -1);
      validate(given);
      return helper.inHelper(
        { operation: `crypto.${name}`, estimate: estimate(args) },
        tracedTerms(),
        request(given),
        (error, value) => {
          if (error) callback(error);
          else callback(name.endsWith('Prime') ? undefined : null, ...(results?.(value as never) ?? [value]));
        },
      );
    };
  const guardSync: Layer = (next) =>
    function (this: unknown, ...args: Args): unknown {
      const helper = helperFor(estimate(args), true);
      if (!helper) return apply(next, this, args);
      validate(args);
      const value = helper.inHelperSync<never>({ operation: `crypto.${name}Sync` }, request(args));
      if (!results) return value;
      const [publicKey, privateKey] = results(value);
      return { publicKey, privateKey };
    };
  wrapBuiltin(crypto, name, guardAsync);
  wrapBuiltin(crypto, `${name}Sync`, guardSync);
}

export function guard(crypto: typeof NodeCrypto): void {
  for (const [name, call] of Object.entries(longCalls(crypto))) guardLongCall(crypto, name, call);
  guardDiffieHellman(crypto);
  guardRandom(crypto);
}
