// A DiffieHellman object cannot leave the process that made it, and making one always tests its prime.
// So the helper finds or tests the prime first, and this process repeats only a test that is known to fit.
import type NodeCrypto from 'node:crypto';
import { type Layer, wrapBuiltin } from '../../../../host/wrap.js';
import { apply, construct } from '../../../../kernel/primordials.js';
import { helperFor } from '../helper/worth.js';
import { syncLimit } from '../limits.js';
import { checkPrimeMs, primeMs } from './estimates.js';

const CALL = { operation: 'crypto.createDiffieHellman' };
const MOST_BITS = 10_000;
const MOST_REMEMBERED = 16;

/** Primes that OpenSSL recognises, and so does not test. */
const quickPrimes = new Set<string>();

function primeOf([prime, encoding]: unknown[]): Buffer | undefined {
  if (typeof prime === 'string')
    return Buffer.from(prime, Buffer.isEncoding(encoding as string) ? (encoding as 'hex') : 'utf8');
  if (ArrayBuffer.isView(prime)) return Buffer.from(prime.buffer, prime.byteOffset, prime.byteLength);
  return prime instanceof ArrayBuffer ? Buffer.from(prime) : undefined;
}

function rehearse(args: unknown[]): unknown[] {
  const [bits, second, third] = args;
  if (typeof bits === 'number') {
    const generator = (typeof second === 'number' ? second : third) || 2;
    const valid = bits <= MOST_BITS && Number.isInteger(generator) && (generator as number) > 1;
    const helper = valid && helperFor(primeMs(bits, { safe: true }), true);
    const request = { name: 'diffieHellmanPrime', args: [bits, generator] };
    return helper ? [helper.inHelperSync(CALL, request), generator] : args;
  }
  const prime = primeOf(args);
  if (!prime || quickPrimes.has(prime.toString('hex'))) return args;
  const helper = helperFor(2 * checkPrimeMs(prime, undefined), true);
  if (!helper) return args;
  const before = syncLimit();
  helper.inHelperSync(CALL, { name: 'checkDiffieHellman', args: [prime] });
  if (before - syncLimit() < 20 && quickPrimes.size < MOST_REMEMBERED) quickPrimes.add(prime.toString('hex'));
  return args;
}

const rehearsed: Layer = (next) =>
  function (this: unknown, ...args: unknown[]): unknown {
    return new.target ? construct(next, rehearse(args), new.target) : apply(next, this, rehearse(args));
  };

export function guardDiffieHellman(crypto: typeof NodeCrypto): void {
  wrapBuiltin(crypto, 'createDiffieHellman', rehearsed);
  wrapBuiltin(crypto, 'DiffieHellman', rehearsed);
}
