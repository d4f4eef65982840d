// Finds the fewest entries that meet a run's needs, and passes each to the dependencies that used it.
import { type Grants, PATH_PERMISSIONS } from '../../config/sections/permissions.js';
import { PERMISSIONS } from '../../io/use.js';
import type { PolicySection } from '../judge/principals.js';
import { covers, entriesOf } from '../entry-coverage.js';
import { passedTo } from '../judge/passed-grants.js';
import type { Addition } from './edit-policy.js';
import { InstalledPackages } from './installed.js';
import { type Granted, type Need, findNeeds } from './needs.js';
import { isOwnChoice } from './own-account.js';
import { passOn } from './passing.js';
import type { Run } from './read-run.js';
import type { Folders } from './widen.js';

/** An entry, and who holds it. */
type Holding = Omit<Need, 'observations'>;

export interface Summary {
  additions: Addition[];
  /** Every need that the policy now meets, whether by a new entry or by an old one. */
  needs: Need[];
  /** Sentences about what was seen and not granted. */
  notices: string[];
}

const isSameHolder = (a: Holding, b: Holding): boolean => a.holder[0] === b.holder[0] && a.holder[1] === b.holder[1];
const callerOf = ({ observations: [{ through }] }: Need): string | undefined => through?.at(-1);

export function grantsAt(policy: PolicySection, [section, name]: string[]): Grants | undefined {
  return name === undefined ? policy[section as 'app' | 'unowned'] : policy.packages?.get(name);
}

type Serves = (other: Granted, need: Need) => boolean;

const isCovered: Serves = (other, need) => other.key === need.key && covers(need.key, other.entry, need.entry);

/** Looking at a folder on the way to a granted path needs no grant. */
const isOnTheWay: Serves = ({ key, entry }, { observations: [observation] }) =>
  observation.kind === 'metadata' &&
  (key === 'read' || key === 'write') &&
  entry !== true &&
  covers('read', observation.entry, entry.replace(/^only:/, ''));

const serves: Serves = (other, need) => isCovered(other, need) || isOnTheWay(other, need);

/** Picks the entries to add, and for each need the entry, old or new, that meets it. */
function chooseEntries(needs: Need[], policy: PolicySection, installed: InstalledPackages) {
  const listed = [['app'], ['unowned'], ...[...(policy.packages?.keys() ?? [])].map((name) => ['packages', name])];
  const held = listed.flatMap((holder) =>
    PERMISSIONS.flatMap((key) => entriesOf(grantsAt(policy, holder)?.[key]).map((entry) => ({ holder, key, entry }))),
  );
  const byHolder = new Map<string, Holding[]>();
  for (const holding of [...held, ...needs]) {
    const id = String(holding.holder);
    if (!byHolder.get(id)?.push(holding)) byHolder.set(id, [holding]);
  }
  // Where the stack ended at a helper, as after an asynchronous step, it was working for a package that depends on it.
  const mayInherit = ({ observations: [seen] }: Need, [, grantor]: string[]): boolean =>
    !seen.needsOwnGrant &&
    seen.holder === 'package' &&
    grantor !== undefined &&
    installed.dependsOn(grantor, seen.name);
  const dropped = new Set<Holding>();
  const meeting = (need: Need, how: Serves): Holding[] => {
    const lists = [...byHolder.values()].filter(([one]) => isSameHolder(one!, need) || mayInherit(need, one!.holder));
    const found = lists.flatMap((list) => list.filter((other) => how(other, need) && !dropped.has(other)));
    const own = found.filter((other) => isSameHolder(other, need));
    const [seen] = need.observations;
    return found.length > own.length && isOwnChoice(seen.name, seen, installed) ? own : found;
  };

  // Each need is dropped in favour of one that is still kept, so two that cover each other do not both go.
  const dropWhere = (how: Serves): void => {
    for (const need of needs) {
      if (!dropped.has(need) && meeting(need, how).some((other) => other !== need)) dropped.add(need);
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
    const found = [...meeting(need, isCovered), ...meeting(need, isOnTheWay)];
    const best =
      found.find((other) => isSameHolder(other, need)) ?? found.find((other) => calls(other, need)) ?? found[0];
    // The need that this one was dropped for may have given way to a grantor that does not reach this one.
    if (!best) dropped.delete(need);
    return [need, best ?? need];
  });
  return { kept: needs.filter((need) => !dropped.has(need)), sources };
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
      const leadsOn = (need: Need) => (other: Need) =>
        other.observations[0].kind !== 'metadata' && isOnTheWay(other, need);
      heirs.set(
        heir,
        list.filter((need) => !list.some(leadsOn(need))),
      );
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
