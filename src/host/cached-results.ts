// Keeps the results of slow work at start-up in the code cache, so that the next start can skip that work. own-code.ts
// reads the cache, and save-code.ts writes it.
import fs from 'node:fs';
import { codeCache, compiled } from './own-code.js';
import { attempt, dirname } from './paths.js';
import { unguarded } from './wrap.js';

/** Every start reads the names of all entries. */
const MAX_RESULTS = 2000;
const PREFIX = '=';
const access = unguarded(fs.accessSync);
const user = process.geteuid?.();

/** The results that this start has used, in order. Those that the cache lacked have their text. */
const used = new Map<string, string | undefined>();
let hasNew = false;
let isWorthAsking: boolean | undefined;

const isResult = (name: string): boolean => name.startsWith(PREFIX);

/** Only the owner of Stanchion's code, or root, writes a cache that later starts will trust. */
export function mayWriteCache(): boolean {
  if (!codeCache || (user !== 0 && user !== codeCache.folderOwner)) return false;
  return attempt(() => (access(dirname(codeCache!.file), fs.constants.W_OK), true)) ?? false;
}

/** Null is a failure, which the next start may not meet, and so is not kept. */
export type Result = (number | string)[] | null;

/** `JSON.stringify` of the whole list would call a `toJSON` that a package has given to arrays. */
const asJson = (list: NonNullable<Result>): string =>
  `[${list.map((item) => (typeof item === 'string' ? JSON.stringify(item) : item)).join()}]`;

/** What `work` gives. `digest` gives a hash of all that this depends on. */
export function cachedResult(digest: () => string, work: () => Result): Result {
  const { cached, functions } = compiled;
  if (!functions || used.size >= MAX_RESULTS) return work();
  isWorthAsking ??= Object.keys(cached?.places ?? {}).some(isResult) || mayWriteCache();
  if (!isWorthAsking) return work();
  const name = PREFIX + digest();
  const bytes = cached?.bytesOf(name);
  const result: Result = bytes ? JSON.parse(bytes.toString()) : work();
  if (!result) return result;
  used.set(name, bytes ? undefined : asJson(result));
  hasNew ||= !bytes;
  return result;
}

export const hasNewResults = (): boolean => hasNew;

/** Adds this start's results to the entries of the old cache. Those that have gone unused for longest make room. */
export function addResults(entries: Map<string, Buffer>): void {
  for (const [name, text] of used) {
    const bytes = text === undefined ? entries.get(name)! : Buffer.from(text);
    entries.delete(name);
    entries.set(name, bytes);
  }
  for (const name of [...entries.keys()].filter(isResult).slice(0, -MAX_RESULTS)) entries.delete(name);
}

export const forgetResults = (): void => used.clear();
