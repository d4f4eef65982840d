const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const UNIT_WORD = /^(s|sec(ond)?s?|m|min(ute)?s?|h|h(ou)?rs?|d|days?)$/;
const LONGEST_MS = 365 * 86_400_000;

export const DURATION_PATTERN = '^\\s*(\\d+(?:\\.\\d+)?|\\.\\d+)\\s*(ms|s|m|h|d)\\s*$';

/** Milliseconds, or undefined if `text` is not a duration between 1 ms and a year. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ''] = new RegExp(DURATION_PATTERN).exec(text) ?? [];
  const ms = Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
  return ms >= 1 && ms <= LONGEST_MS ? ms : undefined;
}

/** Like `parseDuration`, with `off` as Infinity. */
export function parseBudget(text: string): number | undefined {
  return text.trim() === 'off' ? Infinity : parseDuration(text);
}

/** The likely fix for text that is not a duration. */
export function durationAdvice(text: string, allowsOff: boolean): string {
  const [, digits = '', word = ''] = /^\s*(\d+(?:[.,]\d+)?)\s*([a-z]*)\s*$/i.exec(text.slice(0, 100)) ?? [];
  const lower = word.toLowerCase();
  const unit = /^$|^(ms|mil)/.test(lower) ? 'ms' : (UNIT_WORD.exec(lower)?.[0][0] ?? '');
  // "1,000" could be one or a thousand, so it gets no guess.
  const guess = `${/,\d{3}$/.test(digits) ? '' : digits.replace(',', '.')}${unit}`;
  if (parseDuration(guess) !== undefined) return `Did you mean "${guess}"?`;
  const rule = 'Write a number and a unit (ms, s, m, h or d) between 1ms and 365d, such as "250ms"';
  return `${rule}${allowsOff ? ', or "off"' : ''}.`;
}
