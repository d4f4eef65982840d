const UNIT_BYTES: Record<string, number> = { k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40 };
const SMALLEST = 2 ** 20;
const LARGEST = 2 ** 50;

/** Docker writes `512m` and Kubernetes `512Mi`. All of these count in powers of two, as Node's own flags do. */
export const SIZE_PATTERN = '^\\s*(\\d+(?:\\.\\d+)?|\\.\\d+)\\s*([kmgtKMGT])i?[bB]?\\s*$';

/** Bytes, with `off` as Infinity, or undefined if `text` is no size of at least 1 MB. */
export function parseSize(text: string): number | undefined {
  if (text.trim() === 'off') return Infinity;
  const [, amount, unit = ''] = new RegExp(SIZE_PATTERN).exec(text) ?? [];
  const bytes = Math.floor(Number(amount) * (UNIT_BYTES[unit.toLowerCase()] ?? Number.NaN));
  return bytes >= SMALLEST && bytes <= LARGEST ? bytes : undefined;
}

/** The likely fix for text that is not a size. */
export function sizeAdvice(text: string): string {
  const digits = /^\s*(\d{1,6})\s*$/.exec(text)?.[1];
  if (Number(digits) > 0) return `Did you mean "${digits}MB"?`;
  return 'Write a number and a unit (KB, MB, GB or TB) from 1MB up, such as "512MB", or "off".';
}

export const formatSize = (bytes: number): string => `${Math.round(bytes / UNIT_BYTES.m!)} MB`;
