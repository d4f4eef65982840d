// Matches a use against the grants and the `deny` lists of one holder: a package, the app, unowned code or the flags.
// Each list is compiled into a matcher once, so a check does no parsing. Which holders count for a call is decided in
// judge.ts.
import type { Grant, GrantTable, Grants } from '../../config/sections/permissions.js';
import type { Permission, Matcher, Use } from '../../io/use.js';
import { PathMatcher, type Places } from '../../io/path-matcher.js';
import { passedTo } from './passed-grants.js';

/** Facts about the system that an entry covers besides the one that it names. */
const ALSO_COVERED = new Map([
  ['gid', 'getegid'],
  ['setgid', 'setegid'],
  ['setuid', 'seteuid'],
  ['username', 'userInfo'],
]);

/** These need no grant, and only a `deny` that names them closes them. */
const OPEN_FACTS = new Set(['ca', 'statfs', 'umask']);

class NameMatcher implements Matcher {
  /** Each name that is covered, and the entry that covers it. */
  readonly #names = new Map<string, string>();
  readonly #wildcards: string[];

  constructor(entries: readonly string[], alsoCovered?: Map<string, string>) {
    for (const entry of entries) this.#names.set(alsoCovered?.get(entry) ?? entry, entry);
    for (const entry of entries) this.#names.set(entry, entry);
    this.#wildcards = entries.filter((entry) => entry.endsWith('*'));
  }

  covering({ resource }: Use): string | undefined {
    return this.#names.get(resource) ?? this.#wildcards.find((entry) => resource.startsWith(entry.slice(0, -1)));
  }

  touching(use: Use): string | undefined {
    return this.covering(use);
  }
}

function compile(permission: Permission, entries: string[], places: Places): Matcher {
  if (permission === 'env') return new NameMatcher(entries);
  if (permission === 'sys') return new NameMatcher(entries, ALSO_COVERED);
  if (permission === 'net') {
    return new (require('../../io/address-matcher.js') as typeof import('../../io/address-matcher.js')).AddressMatcher(
      entries,
      places,
    );
  }
  if (permission === 'run') {
    return new (require('../../io/program-matcher.js') as typeof import('../../io/program-matcher.js')).ProgramMatcher(
      entries,
      places,
    );
  }
  return new PathMatcher(entries, places);
}

function compileTable(table: GrantTable, places: Places): Map<Permission, Matcher | true> {
  const compiled = new Map<Permission, Matcher | true>();
  for (const key of Object.keys(table)) {
    if (key === 'deny' || key === 'dependencies' || key === 'passes') continue;
    const permission = key as Permission;
    const grant = table[permission] as Grant;
    if (grant === true) compiled.set(permission, true);
    else if (grant && grant.length > 0) compiled.set(permission, compile(permission, [...grant], places));
  }
  return compiled;
}

/** One entry of the policy: what it allows, and its exceptions. */
export class GrantSet {
  readonly #allowed: Map<Permission, Matcher | true>;
  readonly #denied: Map<Permission, Matcher | true>;
  /** For each heir that `passes` names, the part of the grants that it may use. */
  readonly #passed = new Map<string, GrantSet>();
  readonly #used = new Map<Permission, Set<string | true>>();

  constructor(
    readonly holder: string,
    grants: Grants,
    places: Places,
  ) {
    this.#allowed = compileTable(grants, places);
    this.#denied = compileTable(Object.hasOwn(grants, 'deny') ? grants.deny! : {}, places);
    for (const heir of Object.hasOwn(grants, 'passes') ? grants.passes!.keys() : [])
      this.#passed.set(heir, new GrantSet(holder, passedTo(heir, grants), places));
  }

  /** The part of the grants that an heir may use. Undefined if it inherits them all. */
  partFor(heir: string): GrantSet | undefined {
    return this.#passed.get(heir) ?? this.#passed.get('*');
  }

  get hasExceptions(): boolean {
    return this.#denied.size > 0;
  }

  /** The entry that allows `use`. With `floor`, it must name that path or one below it. */
  allowing(use: Use, floor?: string): string | true | undefined {
    const matcher = this.#allowed.get(use.permission);
    if (floor !== undefined) return matcher instanceof PathMatcher ? matcher.covering(use, floor) : undefined;
    if (matcher === true) return true;
    if (use.kind === 'anything') return undefined;
    return matcher?.covering(use) ?? (use.kind === 'metadata' ? this.#onTheWay(use.resource) : undefined);
  }

  /** Libraries `stat` each folder on the way to a granted path. That is allowed as the entry '', which is never reported. */
  #onTheWay(folder: string): string | undefined {
    const leadsOn = (matcher: Matcher | true | undefined): boolean =>
      matcher instanceof PathMatcher && matcher.leadingFrom(folder) !== undefined;
    return leadsOn(this.#allowed.get('read')) || leadsOn(this.#allowed.get('write')) ? '' : undefined;
  }

  denies(use: Use): boolean {
    const matcher = this.#denied.get(use.permission);
    if (matcher === undefined || (use.needsNoGrant && (matcher === true || !OPEN_FACTS.has(use.resource))))
      return false;
    return matcher === true || use.kind === 'anything' || matcher.touching(use) !== undefined;
  }

  /** True the first time that it is told of an entry. */
  noteUse(permission: Permission, entry: string | true): boolean {
    let used = this.#used.get(permission);
    if (!used) this.#used.set(permission, (used = new Set([''])));
    return !used.has(entry) && Boolean(used.add(entry));
  }
}
