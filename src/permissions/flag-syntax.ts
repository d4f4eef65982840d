import path from 'node:path';
import { type GrantTable, PATH_PERMISSIONS, entryProblem } from '../config/sections/permissions.js';
import { FLAG_PERMISSIONS, type Permission } from '../io/use.js';
import type { ProcessFlags } from './judge/judge.js';

export const PERMISSION_FLAGS = ['allow', 'deny'].flatMap((verb) =>
  FLAG_PERMISSIONS.map((name) => `--${verb}-${name}`),
);

/** As in Deno, commas separate entries, and a doubled comma stands for one in a path. */
export function splitList(list: string): string[] {
  return list
    .replaceAll(',,', '\0')
    .split(',')
    .map((entry) => entry.replaceAll('\0', ','));
}

/** Children may run in another folder, so paths are fixed to this one. */
function anchored(permission: Permission, entry: string): string {
  const isPath =
    PATH_PERMISSIONS.includes(permission) || entry.startsWith('unix:') || (permission === 'run' && entry.includes('/'));
  const [, prefix = '', file = ''] = /^(only:|unix:)?(.*)$/s.exec(entry)!;
  return isPath && !/^(package:|~(\/|$)|\$TMPDIR)/.test(file) ? prefix + path.resolve(file) : entry;
}

/** Adds one flag, such as `--allow-read` with the list `a,b`. Returns what is wrong with it, if anything. */
export function addPermissionFlag(flags: ProcessFlags, flag: string, list: string | undefined): string | undefined {
  const [, , verb, name] = flag.split('-');
  const permission = name as Permission;
  const table: GrantTable = verb === 'allow' ? flags : (flags.deny ??= {});
  flags.closed ||= verb === 'allow';
  if (list === '') return `${flag}= has an empty list. Give entries, or leave out the = to mean everything.`;
  const entries = list === undefined ? [] : splitList(list);
  for (const entry of entries) {
    const problem = entryProblem(permission, entry);
    if (problem) return `${flag} cannot take "${entry}". ${problem}`;
  }
  const earlier = table[permission];
  table[permission] = list === undefined ||
    earlier === true || [...(earlier || []), ...entries.map((entry) => anchored(permission, entry))];
  return undefined;
}
