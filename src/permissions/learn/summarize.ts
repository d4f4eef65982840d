// Turns observations into the fewest entries that allow them, and passes each to the dependencies that used it.
import path from 'node:path';
import { type Grants, PATH_PERMISSIONS, entryProblem } from '../../config/sections/permissions.js';
import { expandPath } from '../../io/path-matcher.js';
import { PERMISSIONS, type Permission } from '../../io/use.js';
import type { PolicySection } from '../judge/principals.js';
import { covers, entriesOf } from '../entry-coverage.js';
import { passedTo } from '../judge/passed-grants.js';
import { isDated } from './generated-names.js';
import { InstalledPackages } from './installed.js';
import { chargeToChooser, isOwnChoice } from './own-account.js';
import { type Entries, passOn } from './passing.js';
import type { Run } from './read-run.js';
import type { Observation } from './recorder.js';
import { type Folders, findMadeUpNames, folderOfRandomName, widen } from './widen.js';

export interface Addition {
  /** The keys under `permissions` that lead to the holder's entry, or to what it passes to one heir. */
  holder: string[];
  /** Undefined only makes sure that the holder's entry exists. */
  key: Permission | 'dependencies' | undefined;
  /** Undefined only makes sure that the list exists. */
  entry: string | true | undefined;
}

/** An entry, and who holds it. */
interface Holding extends Entries {
  holder: string[];
}

export interface Need extends Holding {
  /** The uses that ask for it. They differ only in their resource. */
  observations: [Observation, ...Observation[]];
}

export interface Summary {
  additions: Addition[];
  /** Every need that the policy now meets, whether by a new entry or by an old one. */
  needs: Need[];
  /** Sentences about what was seen and not granted. */
  notices: string[];
}

const holderOf = ({ holder, name }: Observation): string[] => (holder === 'package' ? ['packages', name] : [holder]);
const isSameHolder = (a: Holding, b: Holding): boolean => a.holder[0] === b.holder[0] && a.holder[1] === b.holder[1];
const callerOf = ({ observations: [{ through }] }: Need): string | undefined => through?.at(-1);

function grantsAt(policy: PolicySection, [section, name]: string[]): Grants | undefined {
  return name === undefined ? policy[section as 'app' | 'unowned'] : policy.packages?.get(name);
}

type Serves = (other: Entries, need: Need) => boolean;

const isCovered: Serves = (other, need) => other.key === need.key && covers(need.key, other.entry, need.entry);

/** Looking at a folder on the way to a granted path needs no grant. */
const isOnTheWay: Serves = ({ key, entry }, { observations: [observation] }) =>
  observation.kind === 'metadata' &&
  (key === 'read' || key === 'write') &&
  entry !== true &&
  covers('read', observation.entry, entry.replace(/^only:/, ''));

const serves: Serves = (other, need) => isCovered(other, need) || isOnTheWay(other, need);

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

/** Why `entry` must not be written for this use, as the end of a notice. */
function objectionTo(entry: string | true | undefined, seen: Observation): string | undefined {
  const { holder, permission, kind, resource } = seen;
  if (permission === 'loader' && holder === 'unowned') return 'Any injected code could then act as the app.';
  // A * in a name would be read as a pattern, and a / in a host as a subnet.
  const isPattern =
    typeof entry === 'string' &&
    (permission === 'net' && kind !== 'socket-file' ? /[*/]|^:/.test(entry) : resource.includes('*') && entry.includes('*'));
  const isFit = entry === true || (entry !== undefined && !isPattern && !entryProblem(permission, entry));
  return isFit ? undefined : 'If you trust that, add it by hand.';
}

/** A package that reads this many others is looking for plugins, and will read whichever is installed next. */
const MOST_PACKAGES = 25;

function findScanners(observations: Observation[]): Set<string> {
  const read = new Map<string, Set<unknown>>();
  for (const { name, permission, entry } of observations) {
    if (permission === 'read' && String(entry).startsWith('package:')) read.set(name, (read.get(name) ?? new Set()).add(entry));
  }
  return new Set([...read].flatMap(([name, entries]) => (entries.size > MOST_PACKAGES ? name : [])));
}

const readsOwnModules = ({ entry }: Observation, installed: InstalledPackages): boolean =>
  String(entry).startsWith('package:') && installed.liesInProject(String(entry).slice('package:'.length));

/** Chooses an entry for each observation, and merges those that ask the same of the same packages. */
function findNeeds(run: Run, folders: Folders, installed: InstalledPackages, notices: Set<string>): Need[] {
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
    const id = JSON.stringify([holder, key, entry, through?.at(-1), needsOwnGrant, kind === 'metadata' && observation.entry]);
    if (!needs.get(id)?.observations.push(observation)) needs.set(id, { holder, key, entry, observations: [observation] });
  }
  // What comes first decides between needs that cover each other, so the order must not be that of the run.
  const rank = ([id, { observations }]: [string, Need]): string => Number(observations[0].kind !== 'metadata') + id;
  return [...needs].sort((a, b) => (rank(a) < rank(b) ? -1 : 1)).map(([, need]) => need);
}

/** Picks the entries to add, and for each need the entry, old or new, that meets it. */
function chooseEntries(needs: Need[], policy: PolicySection, installed: InstalledPackages) {
  const listed = [['app'], ['unowned'], ...[...(policy.packages?.keys() ?? [])].map((name) => ['packages', name])];
  const held = listed.flatMap((holder) =>
    PERMISSIONS.flatMap((key) => entriesOf(grantsAt(policy, holder)?.[key]).map((entry) => ({ holder, key, entry }))),
  );
  // Where the stack ended at a helper, as after an asynchronous step, it was working for a package that depends on it.
  const mayInherit = (need: Need, { holder }: Holding): boolean => {
    const [seen] = need.observations;
    if (seen.needsOwnGrant || seen.holder !== 'package' || holder[1] === undefined) return false;
    return installed.dependsOn(holder[1], seen.name) && !isOwnChoice(seen.name, seen, installed);
  };
  const meets = (other: Holding, need: Need, how: Serves): boolean =>
    isSameHolder(other, need) ? how(other, need) : how(other, need) && mayInherit(need, other);

  // Each need is dropped in favour of one that is still kept, so two that cover each other do not both go.
  const kept = new Set(needs);
  const dropWhere = (how: Serves): void => {
    for (const need of kept) {
      const makesNeedless = (other: Holding): boolean => other !== need && meets(other, need, how);
      if (held.some(makesNeedless) || [...kept].some(makesNeedless)) kept.delete(need);
    }
  };
  dropWhere((other, need) => need.key === 'write' && isCovered(other, need));
  dropWhere(isOnTheWay);
  dropWhere(isCovered);

  /** A grantor that is known to call this helper for this entry is the likeliest one. */
  const calls = (other: Holding, need: Need): boolean => {
    const [heir, grants] = [need.holder[1]!, grantsAt(policy, other.holder)];
    const passed = grants?.dependencies?.includes(heir) ? passedTo(heir, grants) : {};
    return (
      entriesOf(passed[other.key]).some((entry) => serves({ key: other.key, entry }, need)) ||
      needs.some((call) => callerOf(call) === heir && isSameHolder(call, other) && serves(call, need))
    );
  };
  const sources = needs.map((need): [Need, Holding] => {
    const meeting = (how: Serves): Holding[] => [...held, ...kept].filter((other) => meets(other, need, how));
    const found = [...meeting(isCovered), ...meeting(isOnTheWay)];
    const best = found.find((other) => isSameHolder(other, need)) ?? found.find((other) => calls(other, need)) ?? found[0];
    // The need that this one was dropped for may have given way to a grantor that does not reach this one.
    if (!best) kept.add(need);
    return [need, best ?? need];
  });
  return { kept: [...kept], sources };
}

/**
 * An heir that used a part of a granted folder gets that folder, since the part may be named after one record. A grant
 * of a whole project, home or machine says nothing of the kind.
 */
function entryToPass(need: Need, source: Holding): string | true {
  const { entry } = source;
  const isFolder = PATH_PERMISSIONS.includes(need.key) && entry !== true && /^(?!only:).*\/[^.]|\/\.[^./]/.test(entry);
  return isFolder && isCovered(source, need) && need.entry !== `only:${entry}` ? entry : need.entry;
}

export function summarize(run: Run, policy: PolicySection, folders: Folders): Summary {
  const notices = new Set<string>();
  const installed = new InstalledPackages(folders.root, run.observations);
  const needs = findNeeds(run, folders, installed, notices);
  const { kept, sources } = chooseEntries(needs, policy, installed);

  const used = new Map<string, Map<string, Need[]>>();
  for (const [need, source] of sources) {
    const [, name] = source.holder;
    if (name === undefined) continue;
    const heirs = used.get(name) ?? used.set(name, new Map()).get(name)!;
    for (const heir of new Set([need.holder[1], callerOf(need)])) {
      if (heir === undefined || heir === name) continue;
      const entries = heirs.get(heir) ?? heirs.set(heir, []).get(heir)!;
      entries.push({ ...need, entry: entryToPass(need, source) });
    }
  }
  // An heir needs no entry of its own to look at a folder on the way to another of its entries.
  for (const heirs of used.values()) {
    for (const [heir, list] of heirs) {
      const leadsOn = (need: Need) => (other: Need) => other.observations[0].kind !== 'metadata' && isOnTheWay(other, need);
      heirs.set(heir, list.filter((need) => !list.some(leadsOn(need))));
    }
  }

  const additions: Addition[] = kept.map(({ holder, key, entry }) => ({ holder, key, entry }));
  for (const name of new Set([...(policy.packages?.keys() ?? []), ...used.keys()])) {
    if (!used.has(name) && !installed.isInstalled(name)) continue;
    const gained = kept.filter(({ holder }) => holder[1] === name);
    const before = policy.packages?.get(name) ?? {};
    additions.push(...passOn(name, before, gained, used.get(name) ?? new Map(), () => installed.dependenciesOf(name)));
  }
  return { additions, needs: sources.map(([need, { holder }]) => ({ ...need, holder })), notices: [...notices].sort() };
}
