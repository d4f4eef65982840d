// Compares entries as text, with no look at the disk: `diff` may run where nothing is installed.
import { posix } from 'node:path';
import { type Grant, PATH_PERMISSIONS } from '../config/sections/permissions.js';
import type { Permission } from '../io/use.js';
import { namesHost, parseAddressRule } from '../io/address.js';
import { listensWithin } from '../io/address-matcher.js';

const anchorOf = (entry: string): string => /^(\/|~(?=\/|$)|\$TMPDIR(?=\/|$))/.exec(entry)?.[0] ?? '.';
const climbs = (relative: string): number => /^(\.\.(\/|$))*/.exec(relative)![0].split('..').length - 1;

interface PathEntry {
  isExact: boolean;
  /** Its anchor, and how many folders it climbs from there. */
  start: string;
  rest: string;
}

/** `learn` compares each of up to thousands of entries with each other one. */
const parsed = new Map<string, PathEntry>();

function parsePath(entry: string): PathEntry {
  let result = parsed.get(entry);
  if (result) return result;
  const text = entry.replace(/^only:/, '');
  const anchor = anchorOf(text);
  const rest = posix.normalize(`./${anchor === '.' ? text : text.slice(anchor.length)}`).replace(/\/$/, '');
  result = { isExact: text !== entry, start: `${anchor} ${climbs(rest)}`, rest: rest === '.' ? '' : rest };
  parsed.set(entry, result);
  return result;
}

function coversPath(wide: string, narrow: string): boolean {
  if (wide.startsWith('package:') || narrow.startsWith('package:')) return wide === narrow;
  const { isExact, start, rest: folder } = parsePath(wide);
  const inner = parsePath(narrow);
  const file = inner.rest;
  if ((isExact && !inner.isExact) || start !== inner.start) return false;
  if (isExact || folder === file) return folder === file;
  if (folder.endsWith('*')) return file !== '' && file.startsWith(folder.slice(0, -1));
  return folder === '' || (file.startsWith(folder) && file[folder.length] === '/');
}

function coversAddress(wide: string, narrow: string): boolean {
  if (wide.startsWith('unix:') !== narrow.startsWith('unix:')) return false;
  if (wide.startsWith('unix:')) return coversPath(wide.slice(5), narrow.slice(5));
  const [outer, inner] = [parseAddressRule(wide), parseAddressRule(narrow)];
  if (!outer || !inner) return false;
  if (outer.scope !== 'any' && outer.scope !== inner.scope) return false;
  if (inner.scope !== 'dns' && outer.port !== undefined && outer.port !== inner.port) return false;
  if (inner.prefixBits !== undefined && outer.host !== '*' && (outer.prefixBits ?? 128) > inner.prefixBits)
    return false;
  return namesHost(outer, inner.host) || (inner.scope === 'listen' && listensWithin(outer.host, inner.host));
}

/** Whether `wide` allows all that `narrow` does. */
export function covers(permission: Permission, wide: string | true, narrow: string | true): boolean {
  if (wide === true || wide === narrow) return true;
  if (narrow === true) return false;
  if (PATH_PERMISSIONS.includes(permission)) return coversPath(wide, narrow);
  if (permission === 'net') return coversAddress(wide, narrow);
  return permission === 'env' && wide.endsWith('*') && narrow.startsWith(wide.slice(0, -1));
}

export const entriesOf = (grant: Grant | undefined): (string | true)[] => (grant === true ? [true] : grant || []);
