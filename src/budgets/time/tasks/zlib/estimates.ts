// Milliseconds for each byte, on a slow machine and with unlucky input.

export interface Options {
  level?: number;
  params?: Record<number, number>;
  chunkSize?: number;
  maxOutputLength?: number;
  info?: boolean;
}

const BROTLI_QUALITY = 1;
const ZSTD_LEVEL = 100;
/** zstd's parameters from the hash size to the strategy, which can make any level slow. */
const ZSTD_TUNING = [102, 103, 104, 105, 106, 107];

export const EXPAND_MS = 1e-5;

export function deflateMs(options: Options | undefined): number {
  const level = options?.level ?? 6;
  return level >= 8 ? 6e-3 : level === 7 ? 8e-4 : 4e-4;
}

export function brotliMs(options: Options | undefined): number {
  const quality = options?.params?.[BROTLI_QUALITY] ?? 11;
  return quality >= 0 && quality <= 4 ? 1e-4 : quality >= 0 && quality <= 9 ? 2e-3 : 8e-3;
}

export function zstdMs(options: Options | undefined): number {
  const level = ZSTD_TUNING.some((key) => options?.params?.[key]) ? 22 : (options?.params?.[ZSTD_LEVEL] ?? 3);
  return level <= 4 ? 4e-5 : level <= 12 ? 4e-4 : 4e-3;
}
