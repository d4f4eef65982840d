// Turns the denials of event logs into what a run under `learn` would have recorded. A log may come from another
// machine, and it holds what attackers tried, so each field is checked and the number of entries is bounded.
import { PATH_PERMISSIONS } from '../../config/sections/permissions.js';
import { isPackageName } from '../../config/shape.js';
import { attempt } from '../../host/paths.js';
import { expandPath } from '../../io/path-matcher.js';
import { PERMISSIONS, type Permission, type UseKind } from '../../io/use.js';
import type { DeniedUse, Remedy } from '../denial.js';
import { DistinctNeeds } from '../distinct-needs.js';
import { isFolder } from '../entries.js';
import { covers, entriesOf } from '../entry-coverage.js';
import type { PolicySection } from '../judge/principals.js';
import type { Run } from './read-run.js';
import type { Observation } from './recorder.js';
import type { Need } from './needs.js';
import type { Folders } from './widen.js';

type Event = Record<string, unknown>;

const MOST_LEFT_OUT = 1000;

/** Release 0.1 gave the remedy only as a sentence, which ends in the JSON to add. */
const REMEDY_SENTENCE =
  /^(This path needs a grant that names it\. )?To allow it, add to permissions(\.packages)?: (.*)$/s;

/** Stand-ins for the other machine's home and temp folder, which neither hold the project nor lie in it. */
export const loggedFolders = (root: string): Folders => ({ root, home: '/(home)', temp: '/(temp)' });

const isText = (value: unknown): value is string => typeof value === 'string';
const isName = (value: unknown): value is string => isText(value) && isPackageName(value);

function guessKind(permission: Permission, entry: string | true): UseKind {
  if (entry === true) return PATH_PERMISSIONS.includes(permission) || permission === 'env' ? 'anything' : 'name';
  if (permission === 'net') return entry.startsWith('unix:') ? 'socket-file' : 'connect';
  if (!PATH_PERMISSIONS.includes(permission)) return permission === 'run' ? 'program' : 'name';
  return entry.endsWith('*') ? 'temporary' : 'file';
}

function parseSentence({ remedy, permission }: Event): { grant: Remedy; use: DeniedUse } | undefined {
  const [, isProtected, isPackage, member] = (isText(remedy) && REMEDY_SENTENCE.exec(remedy)) || [];
  const [holder, grants] = Object.entries(Object(attempt(() => JSON.parse(`{${member}}`))) as object)[0] ?? [];
  const { [permission as string]: granted, dependencies } = Object(grants) as Record<string, string[] | true>;
  const entry = granted === true ? granted : granted?.[0];
  if (holder === undefined || (entry !== true && !isText(entry))) return undefined;
  const use = {
    kind: guessKind(permission as Permission, entry),
    by: isPackage ? 'package' : holder,
    through: dependencies,
  };
  return {
    grant: { holder, permission: permission as Permission, entry },
    use: { ...use, ...(isProtected && { protected: true }) } as DeniedUse,
  };
}

function describeRequest({ request }: Event): string | undefined {
  const { method, path: route, address } = Object(request) as Event;
  if (!isText(method) || !isText(route)) return undefined;
  return `${method.slice(0, 20)} ${route.slice(0, 200)}${isText(address) ? ` from ${address.slice(0, 50)}` : ''}`;
}

/** The path that an entry names here, or else the resource as it was logged. */
function localResource({ permission, entry }: Remedy, kind: UseKind, logged: string, folders: Folders): string {
  const isPath = PATH_PERMISSIONS.includes(permission) || kind === 'socket-file';
  if (entry === true || !isPath || entry.startsWith('package:')) return logged;
  const file = expandPath(kind === 'socket-file' ? entry.slice('unix:'.length) : entry, folders);
  return kind === 'temporary' && !logged.endsWith('*') ? file.replace(/\*$/, 'XXXXXX') : file;
}

function observationOf(event: Event, folders: Folders): Observation | undefined {
  const isVague = event.grant === undefined;
  const data = isVague ? parseSentence(event) : { grant: Object(event.grant), use: Object(event.use) };
  if (!data || !isText(event.resource)) return undefined;
  const { grant, use } = data as { grant: Remedy; use: DeniedUse };
  const { holder, permission, entry } = grant;
  const { kind, by, through = [], root } = use;
  const isValid =
    PERMISSIONS.includes(permission) &&
    (entry === true || isText(entry)) &&
    isText(kind) &&
    (by === 'package' ? isName(holder) : by === 'app' || by === 'unowned') &&
    Array.isArray(through) &&
    through.every(isName);
  if (!isValid) return undefined;
  const resource = localResource(grant, kind, event.resource, folders);
  return {
    permission,
    kind,
    resource,
    holder: by as Observation['holder'],
    name: holder,
    folders: [],
    through: by === 'package' ? through : [],
    entry,
    isFolder: use.folder === true || (isVague && isFolder(resource)),
    isProtected: use.protected === true,
    isVain: false,
    needsOwnGrant: use.direct === true,
    isVague,
    logged: { resource: event.resource, root: isText(root) ? root : undefined, request: describeRequest(event) },
  };
}

/** What the user has denied since the log was written stays denied, and is not widened into a grant of its folder. */
function isDenied({ holder, name, through = [], permission, entry }: Observation, policy: PolicySection): boolean {
  const tables = holder === 'package' ? [name, ...through].map((one) => policy.packages?.get(one)) : [policy[holder]];
  return tables.some((grants) => entriesOf(grants?.deny?.[permission]).some((deny) => covers(permission, deny, entry)));
}

export class LoggedDenials {
  count = 0;
  readonly #distinct = new DistinctNeeds();
  readonly #observations = new Map<string, Observation>();
  readonly #temporaries = new Set<string>();
  /** A sample of those that there was no room for. */
  readonly #leftOut = new Map<string, Observation>();
  #suppressed = 0;
  #changedBuiltin: string | undefined;

  constructor(private readonly folders: Folders) {}

  add(event: Event): void {
    if (event.type === 'suppressed' && Array.isArray(event.groups)) {
      for (const group of event.groups as unknown[]) {
        const { type, count } = Object(group) as Event;
        if (type === 'denial' && typeof count === 'number' && count > 0) this.#suppressed += count;
      }
    }
    if (event.type !== 'denial') return;
    this.count++;
    if (event.permission === 'builtins' && isText(event.resource))
      this.#changedBuiltin ??= event.resource.slice(0, 200);
    const observation = observationOf(event, this.folders);
    if (!observation) return;
    const { logged, resource, name, permission, entry, ...manner } = observation;
    const parts = [`${name} ${permission}`, String(entry), JSON.stringify([manner, logged!.root])] as const;
    const key = parts.join('\0');
    const verdict = this.#distinct.admit(...parts);
    // What the program also needs outside any request is no client's doing.
    if (verdict === 'known' && logged!.request === undefined) this.#observations.get(key)!.logged!.request = undefined;
    if (verdict === 'crowded' && this.#leftOut.size < MOST_LEFT_OUT) this.#leftOut.set(key, observation);
    if (verdict !== 'new') return;
    this.#observations.set(key, observation);
    const { temporary } = Object(event.use) as DeniedUse;
    if (isText(temporary)) this.#temporaries.add(expandPath(temporary, this.folders).slice(0, -1));
    else if (manner.kind === 'temporary') this.#temporaries.add(resource.slice(0, -6));
  }

  /** Sentences about what the logs hold and `met` does not cover. */
  noticesGiven(met: Need[]): string[] {
    const notices = new Set<string>();
    for (const { name, permission, entry } of this.#leftOut.values()) {
      const isMet = ({ key, entry: granted }: Need): boolean => key === permission && covers(key, granted, entry);
      if (met.some(isMet)) continue;
      const advice = 'The later ones were left out. If no client was scanning, grant their folder by hand.';
      notices.add(`Not granted: ${name} asked for ${permission} in more places than a program needs. ${advice}`);
    }
    if (this.#changedBuiltin !== undefined) {
      const advice = 'If a polyfill did that, and no client, load it before the server listens.';
      notices.add(`Not granted: ${this.#changedBuiltin} was changed, which the lock on built-ins refuses. ${advice}`);
    }
    // Later releases write the first denial of each kind however many there are.
    if (this.#suppressed > 0 && [...this.#observations.values()].some(({ isVague }) => isVague))
      notices.add(`${this.#suppressed} denials were counted and not written. Audit again before you enforce.`);
    return [...notices];
  }

  /** In an order that does not depend on that of the logs. */
  asRun(policy: PolicySection): Run {
    const observations = [...this.#observations].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, seen]) => seen);
    return {
      observations: observations.filter((seen) => !isDenied(seen, policy)),
      findings: [],
      temporaries: [...this.#temporaries].sort(),
    };
  }
}
