// Writes a package's `dependencies` and `passes`, so that each heir gets what it used and keeps what it had.
import type { GrantTable, Grants } from '../../config/sections/permissions.js';
import { PERMISSIONS, type Permission } from '../../io/use.js';
import { covers, entriesOf } from '../entry-coverage.js';
import { passedTo } from '../judge/passed-grants.js';
import type { Addition } from './edit-policy.js';
import type { Granted } from './needs.js';

type Entry = string | true;

/** With more old heirs than this to hold to what they had, one `*` stands for them all. */
const FEW_HEIRS = 3;

const coversAll = (key: Permission, wide: Entry[], narrow: Entry[]): boolean =>
  narrow.every((entry) => wide.some((other) => covers(key, other, entry)));

const entriesFor = (key: Permission, list: Granted[]): Entry[] =>
  list.filter((item) => item.key === key).map(({ entry }) => entry);

/** Leaves out each entry that another one covers. */
function fewest(key: Permission, entries: Entry[]): Entry[] {
  const kept = new Set(entries);
  for (const entry of kept) {
    if ([...kept].some((other) => other !== entry && covers(key, other, entry))) kept.delete(entry);
  }
  return [...kept];
}

/** The additions that turn what stands under `passes` for one heir into `wanted`. */
function changesTo(holder: string[], written: GrantTable | undefined, wanted: GrantTable): Addition[] {
  const additions = PERMISSIONS.flatMap((key): Addition[] => {
    const [old, grant] = [written?.[key], wanted[key]];
    const isNew = (entry: Entry): boolean => (old === true ? entry !== true : !coversAll(key, entriesOf(old), [entry]));
    if (old === true && Array.isArray(grant) && grant.length === 0) return [{ holder, key, entry: undefined }];
    return entriesOf(grant).flatMap((entry) => (isNew(entry) ? { holder, key, entry } : []));
  });
  return written ? additions : [{ holder, key: undefined, entry: undefined }, ...additions];
}

/**
 * `before` is the package's entry in the policy, `gained` what is being added to it, and `used` what each dependency
 * needs of it. `declared` are all its dependencies, which inherit from an entry that lists none.
 */
export function passOn(
  name: string,
  before: Grants,
  gained: Granted[],
  used: Map<string, Granted[]>,
  declared: () => string[],
): Addition[] {
  const holder = ['packages', name];
  const held = (key: Permission): Entry[] => [...entriesOf(before[key]), ...entriesFor(key, gained)];
  const hadAny = before.deny ?? before.passes ?? PERMISSIONS.some((key) => entriesOf(before[key]).length > 0);
  const oldHeirs =
    before.dependencies ?? (hadAny ? [...new Set([...declared(), ...(before.passes?.keys() ?? [])])] : []);

  /** `true` stands where the heir gets a whole grant, so that an entry which the user adds to it reaches the heir. */
  const tableFor = (heir: string): GrantTable => {
    const had = heir === '*' || oldHeirs.includes(heir) ? passedTo(heir, before) : {};
    const table: GrantTable = {};
    for (const key of PERMISSIONS) {
      const wanted = fewest(key, [...entriesOf(had[key]), ...entriesFor(key, used.get(heir) ?? [])]);
      const written = before.passes?.get(heir)?.[key];
      const isWhole = coversAll(key, wanted, held(key)) && coversAll(key, held(key), wanted);
      if (wanted.length === 0 && (written !== true || isWhole)) continue;
      table[key] = wanted.includes(true) || (isWhole && !Array.isArray(written)) || (wanted as string[]);
    }
    return table;
  };
  const isEverything = (table: GrantTable): boolean =>
    PERMISSIONS.every((key) => table[key] === true || (held(key).length === 0 && table[key] === undefined));

  const heirs = [...new Set([...oldHeirs, ...used.keys()])].filter((heir) => heir !== '*');
  const unnamed = oldHeirs.filter((heir) => !before.passes?.has(heir));
  const others = tableFor('*');
  const hasOthers = before.passes?.has('*') || (unnamed.length > FEW_HEIRS && !isEverything(others));
  const needsTable = (heir: string, table: GrantTable): boolean =>
    before.passes?.has(heir) || (hasOthers ? JSON.stringify(table) !== JSON.stringify(others) : !isEverything(table));

  const tables = heirs.map((heir) => [heir, tableFor(heir)] as const).filter((pair) => needsTable(...pair));
  const listed = heirs.filter((heir) => !before.dependencies?.includes(heir));
  return [
    ...[...(before.dependencies ? [] : [undefined]), ...listed].map((entry): Addition => ({
      holder,
      key: 'dependencies',
      entry,
    })),
    ...[...tables, ...(hasOthers ? [['*', others] as const] : [])].flatMap(([heir, table]) =>
      changesTo([...holder, 'passes', heir], before.passes?.get(heir), table),
    ),
  ];
}
