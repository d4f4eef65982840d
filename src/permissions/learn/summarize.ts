// Turns observations into the fewest entries that allow them.
import path from 'node:path';
import { type Grants, type Permission, entryProblem } from '../../config/sections/permissions.js';
import { allDependencies, findPackage } from '../core/dependency-graph.js';
import { attempt, isInside, stat } from '../core/files.js';
import type { Places } from '../core/path-matcher.js';
import type { PolicySection } from '../core/principals.js';
import { portablePath } from '../entries.js';
import { covers, entriesOf } from '../entry-coverage.js';
import type { Observation } from './recorder.js';

type Folders = Pick<Places, 'root' | 'home' | 'temp'>;

export interface Addition {
  /** The keys under `permissions` that lead to the holder's entry. */
  holder: string[];
  key: Permission | 'dependencies';
  /** Undefined only makes sure that the list exists. */
  entry: string | true | undefined;
}

export interface Summary {
  additions: Addition[];
  /** Sentences about what was seen and not granted. */
  notices: string[];
}

interface Need extends Addition {
  key: Permission;
  entry: string | true;
  observation: Observation;
}

/** Folders that hold far more than any one package's files. */
function isBroad(folder: string, { root, home, temp }: Folders): boolean {
  if ([root, home, temp].some((place) => isInside(place, folder))) return true;
  if (isInside(folder, root) || isInside(folder, temp)) return path.basename(folder) === 'node_modules';
  if (home !== path.dirname(home) && isInside(folder, home)) return path.relative(home, folder).startsWith('.');
  return /^\/(etc|proc|sys|dev|run)\b/.test(folder) || folder.split(path.sep).length <= 3;
}

/** Undefined where the only entry that would do is a broad folder. */
function widen(observation: Observation, folders: Folders, temporaries: string[]): string | true | undefined {
  const { permission, kind, resource, entry } = observation;
  if (entry === true || !(permission === 'read' || permission === 'write' || kind === 'socket-file')) return entry;
  if (entry.startsWith('package:')) return entry;
  const temporary = temporaries.find((prefix) => resource.startsWith(prefix));
  const anchor = temporary === undefined ? undefined : path.dirname(`${temporary}*`);
  if (anchor !== undefined) {
    const pattern = isBroad(anchor, folders) ? `${temporary}*` : anchor;
    if (pattern === path.join(anchor, '*')) return undefined;
    return (kind === 'socket-file' ? 'unix:' : '') + portablePath(pattern, folders);
  }
  if (entry.startsWith('/proc/')) return entry;
  // A socket in the temp folder is often named after a process. One elsewhere, such as Docker's, has a fixed name.
  if (kind === 'socket-file') {
    const folder = path.dirname(resource);
    return isInside(folder, folders.temp) && !isInside(folder, folders.root) && !isBroad(folder, folders)
      ? `unix:${portablePath(folder, folders)}`
      : entry;
  }

  const isFolder = kind === 'folder' || observation.isFolder || attempt(() => stat(resource).isDirectory()) === true;
  if (isFolder && (kind === 'metadata' || isBroad(resource, folders)))
    return kind === 'tree' ? undefined : `only:${entry}`;
  // Looking for a file elsewhere, as `which` does along PATH, is no reason to open its folder.
  if (kind === 'metadata' && !isInside(resource, folders.root)) return entry;
  return isFolder || isBroad(path.dirname(resource), folders) ? entry : portablePath(path.dirname(resource), folders);
}

const holderOf = ({ holder, name }: Observation): string[] => (holder === 'package' ? ['packages', name] : [holder]);

function grantsAt(policy: PolicySection, [section, name]: string[]): Grants | undefined {
  return name === undefined ? policy[section as 'app' | 'unowned'] : policy.packages?.get(name);
}

/** Whether `other` makes `need` needless, for the same holder or one that it inherits from. */
function serves(other: Pick<Need, 'key' | 'entry'>, need: Need): boolean {
  if (other.key === need.key && covers(need.key, other.entry, need.entry)) return true;
  // Looking at a folder on the way to a granted path needs no grant.
  const { kind, entry } = need.observation;
  const isPath = (other.key === 'read' || other.key === 'write') && other.entry !== true;
  return kind === 'metadata' && isPath && covers('read', entry, (other.entry as string).replace(/^only:/, ''));
}

export function summarize(observations: Observation[], policy: PolicySection, folders: Folders): Summary {
  const notices = new Set<string>();
  const temporaries = observations
    .filter(({ kind }) => kind === 'temporary')
    .map(({ resource }) => resource.slice(0, -6))
    .sort();
  const installed = new Map<string, Set<string>>();
  const needs = new Map<string, Need>();

  for (const observation of observations) {
    const { name, permission: key, resource } = observation;
    if (observation.holder === 'package')
      installed.set(name, new Set([...(installed.get(name) ?? []), ...observation.folders]));
    const entry = observation.isProtected ? undefined : widen(observation, folders, temporaries);
    // A name with * in it would be read as a pattern.
    const isPattern = typeof entry === 'string' && entry.endsWith('*') && resource.endsWith('*');
    if (entry === undefined || isPattern || (entry !== true && entryProblem(key, entry))) {
      notices.add(`Not granted: ${name} needs ${key} for ${resource}. If you trust that, add it by hand.`);
      continue;
    }
    const holder = holderOf(observation);
    const id = JSON.stringify([
      holder,
      key,
      entry,
      observation.needsOwnGrant,
      observation.kind === 'metadata' && observation.entry,
    ]);
    needs.set(id, { holder, key, entry, observation });
  }

  const names = new Set([...(policy.packages?.keys() ?? []), ...installed.keys()]);
  const heirs = new Map<string, Set<string>>();
  for (const name of names) {
    const copies = [...(installed.get(name) ?? []), findPackage(name, folders.root) ?? []].flat();
    const inheritors = copies.flatMap((folder) => [...allDependencies(folder)]).filter((heir) => heir !== name);
    if (copies.length > 0) heirs.set(name, new Set(inheritors));
  }
  const passesTo = (holder: string[], need: Need): boolean =>
    String(holder) === String(need.holder) ||
    (!need.observation.needsOwnGrant && (heirs.get(holder[1]!)?.has(need.holder[1]!) ?? false));

  // Each need is dropped in favour of one that is still kept, so two that cover each other do not both go.
  const listed = [['app'], ['unowned'], ...[...names].map((name) => ['packages', name])];
  const held = listed.flatMap((holder) =>
    [...new Set([...needs.values()].map(({ key }) => key))].flatMap((key) =>
      entriesOf(grantsAt(policy, holder)?.[key]).map((entry) => ({ holder, key, entry })),
    ),
  );
  const byMetadataFirst = (a: Need, b: Need): number =>
    Number(b.observation.kind === 'metadata') - Number(a.observation.kind === 'metadata');
  const kept = new Set([...needs.values()].sort(byMetadataFirst));
  for (const need of kept) {
    const makesNeedless = (other: Pick<Need, 'holder' | 'key' | 'entry'>): boolean =>
      other !== need && passesTo(other.holder, need) && serves(other, need);
    if (held.some(makesNeedless) || [...kept].some(makesNeedless)) kept.delete(need);
  }

  const additions: Addition[] = [...kept].map(({ holder, key, entry }) => ({ holder, key, entry }));
  for (const [name, inheritors] of heirs) {
    const recorded = policy.packages?.get(name);
    if (!recorded && !additions.some(({ holder }) => holder[1] === name)) continue;
    if (!recorded?.dependencies) additions.push({ holder: ['packages', name], key: 'dependencies', entry: undefined });
    for (const entry of inheritors) {
      if (!recorded?.dependencies?.includes(entry))
        additions.push({ holder: ['packages', name], key: 'dependencies', entry });
    }
  }
  return { additions, notices: [...notices].sort() };
}
