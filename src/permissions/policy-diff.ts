// Compares two policies for `stanchion diff`, and says what each holder has gained or lost. Entries are compared as
// text, so nothing needs to be installed.
import { posix } from 'node:path';
import type { Config } from '../config/schema.js';
import type { GrantTable, Grants } from '../config/sections/permissions.js';
import { PERMISSIONS, type Permission } from '../io/use.js';
import { covers, entriesOf } from './entry-coverage.js';
import { passedTo } from './judge/passed-grants.js';

export interface Change {
  isGain: boolean;
  holder: string;
  /** Such as `read ./public`. */
  what: string;
}

export const describeEntry = (permission: Permission, entry: string | true): string =>
  `${permission} ${entry === true ? '(all)' : entry}`;

/** The entries of `table` that `other` does not cover. */
function beyond(table: GrantTable = {}, other: GrantTable = {}): string[] {
  return PERMISSIONS.flatMap((permission) =>
    entriesOf(table[permission])
      .filter((entry) => !entriesOf(other[permission]).some((wide) => covers(permission, wide, entry)))
      .map((entry) => describeEntry(permission, entry)),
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

  const everyone = `every dependency of ${holder}`;
  const inheritsUnder = ({ dependencies }: Grants, heir: string): boolean => dependencies?.includes(heir) ?? true;
  const heirs = new Set([
    ...(after.dependencies ?? ['*']),
    ...(after.passes?.keys() ?? []),
    ...(before.passes?.keys() ?? []),
  ]);
  const inherited = [...heirs].flatMap((heir) => {
    if (!inheritsUnder(after, heir)) return [];
    const passed = passedTo(heir, after);
    const name = heir === '*' ? everyone : heir;
    const isNew = after.dependencies ? !before.dependencies?.includes(heir) : !inheritsUnder(before, heir);
    const kinds = permissions.filter((permission) => entriesOf(passed[permission]).length > 0);
    if (isNew && !after.passes?.has(heir))
      return kinds.length > 0 ? [{ holder: name, what: `inherits ${kinds.join(', ')} from ${holder}` }] : [];
    // An heir to everything gains what its holder does, which has its own line.
    if (passed === after && passedTo(heir, before) === before) return [];
    const entries = beyond(passed, isNew ? {} : passedTo(heir, before));
    return entries.map((what) => ({ holder: name, what: `inherits ${what} from ${holder}` }));
  });
  return [...own, ...inherited];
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
