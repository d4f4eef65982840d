import type { StanchionEvent } from '../../kernel/events.js';

export type Labels = Record<string, string>;

export interface Series {
  labels: Labels;
  value: number;
}

const MAX_SERIES = 200;
const label = (value: unknown): string => (typeof value === 'string' ? value.slice(0, 214) : '');

/** No label comes from a request, so a client cannot multiply the series. */
const LABELS = new Map<string, (event: StanchionEvent) => Labels>([
  ['timeout', (event) => ({ kind: label(event.kind), package: label(event.package) })],
  ['denial', (event) => ({ permission: label(event.permission), package: label(event.package) })],
  ['contained', (event) => ({ code: label(event.code) })],
  ['warning', (event) => ({ code: label(event.code) })],
  ['ban', () => ({})],
]);

const seriesByType = new Map<string, Map<string, Series>>();

/** Counts from start-up, since the program may ask for metrics at any time. */
export function countEvent(event: StanchionEvent): void {
  let labels = LABELS.get(event.type)?.(event);
  if (!labels || event.repeat) return;
  const all = seriesByType.get(event.type) ?? new Map<string, Series>();
  seriesByType.set(event.type, all);
  if (all.size >= MAX_SERIES && !all.has(Object.values(labels).join(' '))) {
    labels = Object.fromEntries(Object.keys(labels).map((name) => [name, '(other)']));
  }
  const key = Object.values(labels).join(' ');
  all.set(key, { labels, value: (all.get(key)?.value ?? 0) + 1 });
}

export function eventCounts(type: string): Series[] {
  return [...(seriesByType.get(type)?.values() ?? [])];
}
