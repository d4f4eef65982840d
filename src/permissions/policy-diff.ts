import { posix } from 'node:path';
import type { Config } from '../config/schema.js';
import type { GrantTable, Grants } from '../config/sections/permissions.js';
import { PERMISSIONS } from '../io/use.js';
import { covers, entriesOf } from './entry-coverage.js';

export interface Change {
  isGain: boolean;
  holder: string;
  /** Such as `read ./public`. */
  what: string;
}

/** The entries of `table` that `other` does not cover. */
function beyond(table: GrantTable = {}, other: GrantTable = {}): string[] {
  return PERMISSIONS.flatMap((permission) =>
    entriesOf(table[permission])
      .filter((entry) => !entriesOf(other[permission]).some((wide) => covers(permission, wide, entry)))
      .map((entry) => (entry === true ? `${permission} (all)` : `${permission} ${entry}`)),
  );
}

/** `./node_modules*` and `only:stanchion.json/` name those paths too. */
function mayNameProtected(entry: string): boolean {
  const file = posix.resolve('/', entry.replace(/^only:|\*$/g, ''));
  return entry.startsWith('package:') || /\/node_modules(\/|$)|\.([cm]?[jt]s|jsonl?)$/.test(file);
}

/** Paths that `write` protects are allowed only by an entry that names them, so a wider one does not cover them. */
function newlyNamed(table: GrantTable = {}, other: GrantTable = {}): string[] {
  const named = (grants: GrantTable): string[] =>
    entriesOf(grants.write).filter((entry): entry is string => entry !== true && mayNameProtected(entry));
  return named(table)
    .filter((entry) => !named(other).some((wide) => covers('write', wide, entry)))
    .map((entry) => `write ${entry}`);
}

/** What `holder` may do under `after` and could not under `before`. */
function gains(holder: string, before: Grants = {}, after: Grants = {}): Omit<Change, 'isGain'>[] {
  const granted = new Set([...beyond(after, before), ...newlyNamed(after, before)]);
  const permissions = PERMISSIONS.filter((permission) => entriesOf(after[permission]).length > 0);
  const lifted = beyond(before.deny, after.deny).map((what) => `${what}, which was denied`);
  const own = [...granted, ...lifted].map((what) => ({ holder, what }));
  if (permissions.length === 0) return own;

  const inherited = `inherits ${permissions.join(', ')} from ${holder}`;
  if (before.dependencies && !after.dependencies)
    return [...own, { holder: `every dependency of ${holder}`, what: inherited }];
  const heirs = (after.dependencies ?? []).filter((name) => !before.dependencies?.includes(name));
  return [...own, ...heirs.map((name) => ({ holder: name, what: inherited }))];
}

function allGains(before: Config, after: Config): Omit<Change, 'isGain'>[] {
  const [older, newer] = [before.permissions, after.permissions];
  if (!newer) return older ? [{ holder: 'every package', what: 'everything, as there is no permissions section' }] : [];
  const enforces = ({ mode = 'enforce' }: Config): boolean => mode === 'enforce';
  const found =
    enforces(before) && !enforces(after)
      ? [{ holder: 'every package', what: `everything, in ${after.mode} mode` }]
      : [];
  if (older?.builtins === 'locked' && newer.builtins !== 'locked')
    found.push({ holder: 'every package', what: 'changing builtins, which were locked' });
  if (older?.app && !newer.app) found.push({ holder: 'app', what: 'everything, as it has no entry' });
  else if (older?.app) found.push(...gains('app', older.app, newer.app));
  found.push(...gains('unowned', older?.unowned, newer.unowned));
  for (const name of [...new Set([...(older?.packages?.keys() ?? []), ...(newer.packages?.keys() ?? [])])].sort()) {
    found.push(...gains(name, older?.packages?.get(name), newer.packages?.get(name)));
  }
  return found;
}

/** A loss is what would be a gain if the change were undone. */
export function diffPolicies(before: Config, after: Config): Change[] {
  const losses = allGains(after, before).map(({ holder, what }) => ({
    isGain: false,
    holder,
    what: what
      .replace(', which was denied', ', which is now denied')
      .replace('were locked', 'are now locked')
      .replace(/^everything, .*/, 'unrestricted access'),
  }));
  return [...allGains(before, after).map((gain) => ({ isGain: true, ...gain })), ...losses];
}
