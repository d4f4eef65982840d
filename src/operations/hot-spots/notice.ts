// A hot spot as it travels between instances, which may be deployed in different folders.
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Place, Spot } from '../../budgets/time/hot-spots/spots.js';

export type HotSpot = { place: Place; memory: Spot['memory'] } | { operation: string; estimate: number };
export type Fields = Record<string, string | number>;

const FILE_URL = 'file://';
const MAX_TEXT = 1000;
const OPERATION = /^(crypto|zlib)\.[\w.]{1,60}$/;
const MEMORY_LIMITS = new Set(['heap', 'resident', 'request']);

const isText = (value: unknown): value is string => typeof value === 'string' && value.length <= MAX_TEXT;
const urlPathOf = (folder: string): string => pathToFileURL(folder).pathname;

/** The store gives every field as text. NaN for what is no amount. */
export function amountIn(value: unknown): number {
  const amount = typeof value === 'number' || (isText(value) && value !== '') ? Number(value) : Number.NaN;
  return amount >= 0 && amount < Infinity ? amount : Number.NaN;
}

/** Undefined for code that is in no file, since no other instance could tell which is meant. */
export function encodeHotSpot(spot: HotSpot, root: string): Fields | undefined {
  if ('operation' in spot) return { kind: 'task', ...spot };
  const { place, memory } = spot;
  const isUrl = place.file.startsWith(FILE_URL);
  if (!isUrl && !path.isAbsolute(place.file)) return undefined;
  return {
    kind: memory ? 'memory' : 'callback',
    // V8 knows an ES module by its URL, and CommonJS by its path.
    ...(isUrl
      ? { url: path.posix.relative(urlPathOf(root), place.file.slice(FILE_URL.length)) }
      : { path: path.relative(root, place.file) }),
    line: place.line,
    checkpoint: Number(place.isCheckpoint),
    function: place.name.slice(place.file.length + 1),
    ...(memory && { limit: memory.kind, limitBytes: memory.limitBytes, usedBytes: memory.usedBytes }),
  };
}

function decodePlace(fields: Record<string, unknown>, root: string): Place | undefined {
  const line = amountIn(fields.line);
  if (!Number.isSafeInteger(line) || !isText(fields.function)) return undefined;
  let file: string;
  if (isText(fields.url)) file = FILE_URL + path.posix.join(urlPathOf(root), fields.url);
  else if (isText(fields.path)) file = path.join(root, fields.path);
  else return undefined;
  return { file, line, name: `${file} ${fields.function}`, isCheckpoint: amountIn(fields.checkpoint) === 1 };
}

/** Undefined for anything that is not a hot spot. */
export function decodeHotSpot(fields: Record<string, unknown>, root: string): HotSpot | undefined {
  const { kind, operation, limit } = fields;
  if (kind === 'task') {
    const estimate = amountIn(fields.estimate);
    return isText(operation) && OPERATION.test(operation) && estimate >= 0 ? { operation, estimate } : undefined;
  }
  const place = decodePlace(fields, root);
  if (!place) return undefined;
  if (kind === 'callback') return { place, memory: undefined };
  const [limitBytes, usedBytes] = [amountIn(fields.limitBytes), amountIn(fields.usedBytes)];
  if (kind !== 'memory' || !isText(limit) || !MEMORY_LIMITS.has(limit) || !(limitBytes + usedBytes >= 0))
    return undefined;
  return { place, memory: { kind: limit, limitBytes, usedBytes } };
}
