// Turns observations into the fewest entries that allow them.
import path from 'node:path';
import { type Grants, entryProblem } from '../../config/sections/permissions.js';
import type { Permission } from '../../io/use.js';
import { allDependencies, findPackage } from '../../identity/dependency-graph.js';
import type { PolicySection } from '../judge/principals.js';
import { covers, entriesOf } from '../entry-coverage.js';
import { isDated } from './generated-names.js';
import type { Run } from './read-run.js';
import type { Observation } from './recorder.js';
import { type Folders, isNamedAtRandom, widen } from './widen.js';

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

const holderOf = ({ holder, name }: Observation): string[] => (holder === 'package' ? ['packages', name] : [holder]);

function grantsAt(policy: PolicySection, [section, name]: string[]): Grants | undefined {
  return name === undefined ? policy[section as 'app' | 'unowned'] : policy.packages?.get(name);
}

type Serves = (other: Pick<Need, 'key' | 'entry'>, need: Need) => boolean;

const isCovered: Serves = (other, need) => other.key === need.key && covers(need.key, other.entry, need.entry);

/** Looking at a folder on the way to a granted path needs no grant. */
const isOnTheWay: Serves = ({ key, entry }, { observation }) =>
  observation.kind === 'metadata' &&
  (key === 'read' || key === 'write') &&
  entry !== true &&
  covers('read', observation.entry, entry.replace(/^only:/, ''));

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

export function summarize({ observations, temporaries }: Run, policy: PolicySection, folders: Folders): Summary {
  const notices = new Set<string>();
  const installed = new Map<string, Set<string>>();
  const needs = new Map<string, Need>();

  for (const observation of withoutVainSearches(observations, folders)) {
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
    if (isNamedAtRandom(observation, folders))
      notices.add(
        `${name} seems to name files in the temp folder at random, so its next one will be denied. Give it a folder of its own, and learn again.`,
      );
    if (key === 'write' && entry !== true && isDated(entry))
      notices.add(`${name} may write ${entry}, but will be denied a later date. Grant it a folder that has no date.`);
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
  const dropWhere = (serves: Serves): void => {
    for (const need of kept) {
      const makesNeedless = (other: Pick<Need, 'holder' | 'key' | 'entry'>): boolean =>
        other !== need && passesTo(other.holder, need) && serves(other, need);
      if (held.some(makesNeedless) || [...kept].some(makesNeedless)) kept.delete(need);
    }
  };
  // In this order, what a need was dropped for is never dropped for something that does not serve it.
  dropWhere((other, need) => need.key === 'write' && isCovered(other, need));
  dropWhere(isOnTheWay);
  dropWhere(isCovered);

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
