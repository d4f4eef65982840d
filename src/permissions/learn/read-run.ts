// Gathers what the processes of one `stanchion learn` recorded.
import fs from 'node:fs';
import path from 'node:path';
import { attempt } from '../../host/paths.js';
import { entryForChosenPort } from '../entries.js';
import type { Finding } from './findings.js';
import type { Fact, Observation } from './recorder.js';

export interface Run {
  observations: Observation[];
  findings: Finding[];
  /** The prefixes that `mkdtemp` was given. */
  temporaries: string[];
}

/** What every process of a run recorded, in an order that does not depend on their timing. */
export function readRun(folder: string): Run {
  const lines = fs.readdirSync(folder).flatMap((name) => fs.readFileSync(path.join(folder, name), 'utf8').split('\n'));
  const facts = [...new Set(lines)].sort().flatMap((line) => attempt(() => JSON.parse(line) as Fact) ?? []);
  const chosenPorts = new Set(facts.flatMap(({ chosenPort }) => chosenPort ?? []));
  const observations = facts.flatMap(({ observation }) => observation ?? []);
  return {
    observations: observations.map((seen) => ({ ...seen, entry: entryForChosenPort(seen, chosenPorts) ?? seen.entry })),
    findings: facts.flatMap(({ finding }) => finding ?? []),
    temporaries: [
      ...facts.flatMap(({ temporary }) => temporary ?? []),
      ...observations.flatMap(({ kind, resource }) => (kind === 'temporary' ? resource.slice(0, -6) : [])),
    ].sort(),
  };
}
