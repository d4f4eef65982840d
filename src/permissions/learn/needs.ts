// Turns observations into needs: for each, the entry that would allow it and its like, unless none may be written.
import path from 'node:path';
import { entryProblem } from '../../config/sections/permissions.js';
import { expandPath } from '../../io/path-matcher.js';
import type { Permission } from '../../io/use.js';
import { isDated } from './generated-names.js';
import type { InstalledPackages } from './installed.js';
import { chargeToChooser } from './own-account.js';
import type { Run } from './read-run.js';
import type { Observation } from './recorder.js';
import { type Folders, findMadeUpNames, folderOfRandomName, widen } from './widen.js';

/** One entry of a grant. */
export interface Granted {
  key: Permission;
  entry: string | true;
}

export interface Need extends Granted {
  /** The keys under `permissions` that lead to the holder's entry. */
  holder: string[];
  /** The uses that ask for it. They differ only in their resource. */
  observations: [Observation, ...Observation[]];
}

const holderOf = ({ holder, name }: Observation): string[] => (holder === 'package' ? ['packages', name] : [holder]);

/**
 * Home and the temp folder may lie above the project on this machine only, so a file that was missing there still gets
 * its grant. A search that went on upwards does not.
 */
function withoutVainSearches(observations: Observation[], { home, temp }: Folders): Observation[] {
  const searches = observations.filter(({ isVain }) => isVain);
  return observations.filter(({ isVain, name, resource }) => {
    if (!isVain) return true;
    const { dir, base } = path.parse(resource);
    const next = path.join(dir, '..', base);
    return [home, temp].includes(dir) && !searches.some((other) => other.name === name && other.resource === next);
  });
}

/**
 * Some uses fit no list: a mistyped host, a file name that is not UTF-8, or a child with `LD_PRELOAD` set. One of those
 * is no reason to open every file, host or program to the package that made it.
 */
const NEVER_UNLIMITED: ReadonlySet<Permission> = new Set(['read', 'write', 'net', 'run']);

/** Why `entry` must not be written for this use, as the end of a notice. */
function objectionTo(entry: string | true | undefined, seen: Observation): string | undefined {
  const { holder, permission, kind, resource } = seen;
  if (permission === 'loader' && holder === 'unowned') return 'Any injected code could then act as the app.';
  if (entry === true && NEVER_UNLIMITED.has(permission))
    return `No entry can name that. If it is meant, add "${permission}": true by hand, which has no limit.`;
  // A * in a name would be read as a pattern, and a / in a host as a subnet.
  const isPattern =
    typeof entry === 'string' &&
    (permission === 'net' && kind !== 'socket-file'
      ? /[*/]|^:/.test(entry)
      : resource.includes('*') && entry.includes('*'));
  const isFit = entry === true || (entry !== undefined && !isPattern && !entryProblem(permission, entry));
  return isFit ? undefined : 'If you trust that, add it by hand.';
}

/** A package that reads this many others is looking for plugins, and will read whichever is installed next. */
const MOST_PACKAGES = 25;

function findScanners(observations: Observation[]): Set<string> {
  const read = new Map<string, Set<unknown>>();
  for (const { name, permission, entry } of observations) {
    if (permission === 'read' && String(entry).startsWith('package:'))
      read.set(name, (read.get(name) ?? new Set()).add(entry));
  }
  return new Set([...read].flatMap(([name, entries]) => (entries.size > MOST_PACKAGES ? name : [])));
}

const readsOwnModules = ({ entry }: Observation, installed: InstalledPackages): boolean =>
  String(entry).startsWith('package:') && installed.liesInProject(String(entry).slice('package:'.length));

/** Chooses an entry for each observation, and merges those that ask the same of the same packages. */
export function findNeeds(run: Run, folders: Folders, installed: InstalledPackages, notices: Set<string>): Need[] {
  const names = findMadeUpNames(run, folders);
  const scanners = findScanners(run.observations);
  const needs = new Map<string, Need>();
  for (const seen of withoutVainSearches(run.observations, folders)) {
    const observation = chargeToChooser(seen, installed);
    const { name, permission: key, kind, resource, logged } = observation;
    const loggedRoot = logged?.root && expandPath(logged.root, folders);
    const widened = observation.isProtected ? undefined : widen(observation, { ...folders, loggedRoot }, names);
    const isScan = key === 'read' && scanners.has(name) && readsOwnModules(observation, installed);
    const entry = isScan ? './node_modules' : widened;
    const objection = objectionTo(entry, observation);
    if (entry === undefined || objection) {
      const who = observation.holder === 'unowned' ? 'code with no owner' : name;
      notices.add(`Not granted: ${who} needs ${key} for ${logged?.resource ?? resource}. ${objection}`);
      continue;
    }
    const crowded = entry === observation.entry && kind !== 'temporary' && folderOfRandomName(observation, folders);
    if (crowded) {
      const place = crowded === folders.root ? "the project's root" : 'the temp folder';
      notices.add(
        `${name} seems to name files in ${place} at random, so its next one will be denied. Give it a folder of its own, and learn again.`,
      );
    }
    if (key === 'write' && entry !== true && isDated(entry))
      notices.add(`${name} may write ${entry}, but will be denied a later date. Grant it a folder that has no date.`);
    const holder = holderOf(observation);
    const { through, needsOwnGrant } = observation;
    const id = JSON.stringify([
      holder,
      key,
      entry,
      through?.at(-1),
      needsOwnGrant,
      kind === 'metadata' && observation.entry,
    ]);
    if (!needs.get(id)?.observations.push(observation))
      needs.set(id, { holder, key, entry, observations: [observation] });
  }
  // What comes first decides between needs that cover each other, so the order must not be that of the run.
  const rank = ([id, { observations }]: [string, Need]): string => Number(observations[0].kind !== 'metadata') + id;
  return [...needs].sort((a, b) => (rank(a) < rank(b) ? -1 : 1)).map(([, need]) => need);
}
