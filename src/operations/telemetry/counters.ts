import type { StanchionEvent } from '../../kernel/events.js';
import { isCutShort } from '../hot-spots/cut-short.js';

export type Labels = Record<string, string>;

export interface Series {
  labels: Labels;
  value: number;
}

const MAX_SERIES = 200;
const label = (value: unknown): string => (typeof value === 'string' ? value.slice(0, 214) : '');

/**
 * No label comes from a request, so a client cannot multiply the series. A crash's name, code and stack, and so its
 * package, are fields of whatever was thrown, which may be a client's own data.
 */
const LABELS = new Map<string, (event: StanchionEvent) => Labels>([
  ['timeout', (event) => ({ kind: label(event.kind), package: label(event.package) })],
  ['denial', (event) => ({ permission: label(event.permission), package: label(event.package) })],
  ['contained', (event) => ({ code: label(event.code) })],
  ['crash', (event) => ({ origin: label(event.origin) })],
  ['memory', (event) => ({ kind: label(event.kind), package: label(event.package) })],
  ['leak', (event) => ({ kind: label(event.kind) })],
  ['unanswered', () => ({})],
  ['warning', (event) => ({ code: label(event.code) })],
  ['ban', () => ({})],
  [
    'hot',
    (event) => ({ kind: label(event.kind), package: label(event.package), origin: event.remote ? 'remote' : 'local' }),
  ],
  ['cooled', () => ({})],
  ['cut', (event) => ({ kind: label(event.kind), package: label(event.package) })],
]);

const seriesByType = new Map<string, Map<string, Series>>();

function countAs(type: string, event: StanchionEvent): void {
  let labels = LABELS.get(type)?.(event);
  if (!labels || event.repeat) return;
  const all = seriesByType.get(type) ?? new Map<string, Series>();
  seriesByType.set(type, all);
  if (all.size >= MAX_SERIES && !all.has(Object.values(labels).join(' '))) {
    labels = Object.fromEntries(Object.keys(labels).map((name) => [name, '(other)']));
  }
  const key = Object.values(labels).join(' ');
  all.set(key, { labels, value: (all.get(key)?.value ?? 0) + 1 });
}

/** Counts from start-up, since the program may ask for metrics at any time. */
export function countEvent(event: StanchionEvent): void {
  if (event.type === 'hot-spot') return countAs(String(event.state), event);
  countAs(event.leak === true ? 'leak' : event.type, event);
  if (isCutShort(event)) countAs('cut', event);
}

export function eventCounts(type: string): Series[] {
  return [...(seriesByType.get(type)?.values() ?? [])];
}
