// A log is outside data: any field may be missing, or of any type and size.

export type Fields = Record<string, unknown>;

const MAX_TEXT = 300;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function textOf(value: unknown): string {
  if (typeof value !== 'string') return '';
  // The end of a path is the part that tells files apart.
  return value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT / 2)}…${value.slice(-MAX_TEXT / 2)}` : value;
}

export const amountOf = (value: unknown): number =>
  typeof value === 'number' && value > 0 && value < 1e15 ? value : 0;

export const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
