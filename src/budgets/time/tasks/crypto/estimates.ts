// Milliseconds that a call may take on a slow machine. Arguments that Node rejects at once give 0 or NaN.

type Options = Record<string, unknown> | null | undefined;

const whole = (value: unknown, most = 2 ** 31 - 1): number =>
  Number.isInteger(value) && (value as number) >= 0 && (value as number) <= most ? (value as number) : Number.NaN;

/** The output size in bytes, and microseconds for each iteration. */
const DIGESTS: Record<string, [number, number]> = {
  sha1: [20, 0.8],
  sha256: [32, 1],
  sha384: [48, 2],
  sha512: [64, 2],
};

export function pbkdf2Ms(iterations: unknown, length: unknown, digest: unknown): number {
  if (typeof digest !== 'string') return 0;
  const [size, microseconds] = DIGESTS[digest] ?? DIGESTS[digest.toLowerCase().replace('-', '')] ?? [16, 4];
  return (whole(iterations) * Math.ceil(whole(length) / size) * microseconds) / 1000;
}

export function scryptMs(length: unknown, options: Options): number {
  const pick = (short: string, long: string, usual: number): number =>
    whole(options?.[short] ?? options?.[long] ?? 0, 2 ** 32 - 1) || usual;
  const [cost, blockSize, lanes] = [
    pick('N', 'cost', 16384),
    pick('r', 'blockSize', 8),
    pick('p', 'parallelization', 1),
  ];
  const memory = 128 * blockSize * (cost + 2 + lanes);
  const valid = cost > 1 && Number.isInteger(Math.log2(cost)) && Math.log2(cost) < 16 * blockSize;
  if (!valid || memory > (Number(options?.maxmem) || 32 << 20)) return 0;
  // The last step hashes every lane once for each 32 bytes of output.
  const outputMs = (whole(length) / 32) * (blockSize * lanes * 128 * 4e-6 + 1e-3);
  return (cost + 8) * blockSize * lanes * 1e-3 + outputMs;
}

export function argon2Ms(options: Options, length: unknown = options?.tagLength): number {
  const most = 2 ** 32 - 1;
  return whole(options?.memory, most) * (whole(options?.passes, most) + 1) * 2e-3 + whole(length, most) * 2e-5;
}

const LONGEST_BIGNUM_BYTES = 2 ** 26 - 8;

/** One round of a primality test. */
const roundMs = (bits: number): number => 8 * (bits / 2048) ** 3;

export function checkPrimeMs(candidate: unknown, options: Options): number {
  const bytes = typeof candidate === 'bigint' ? candidate.toString(16).length / 2 : (candidate as Buffer)?.byteLength;
  // Node refuses a longer number at once, by throwing. Leading zeros do not count toward the length.
  if (bytes > LONGEST_BIGNUM_BYTES && candidate instanceof Uint8Array && candidate[0] !== 0) return 0;
  const rounds = Math.max(whole(options?.checks ?? 0), bytes > 256 ? 128 : 64);
  return roundMs(bytes * 8) * rounds;
}

/** The search is random, so this allows for bad luck. */
export function primeMs(bits: unknown, options?: Options): number {
  const size = whole(bits);
  // Some pairs of `add` and `rem` match no prime at all.
  if (options?.add !== undefined && size > 1) return Infinity;
  return roundMs(size) * (64 + (size / 8) * (options?.safe ? size / 20 : 1));
}

export function keyPairMs(type: unknown, options: Options): number {
  const bits = whole(options?.modulusLength, 2 ** 32 - 1);
  if (type === 'rsa' || type === 'rsa-pss') return 2 * primeMs(Math.ceil(bits / 2));
  if (type === 'dsa') return primeMs(bits);
  if (type !== 'dh') return 0;
  if (options?.primeLength !== undefined) return primeMs(options.primeLength, { safe: true });
  return options?.group === undefined ? roundMs((options?.prime as Buffer)?.byteLength * 8) : 0;
}

export const randomMs = (bytes: number): number => bytes * 2e-6;
