import fs from 'node:fs';
import path from 'node:path';
import { attempt } from '../../host/paths.js';
import type { Finding } from './findings.js';
import type { Fact, Observation } from './recorder.js';

const LOCAL_ADDRESS = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\]):(\d+)$/;

export interface Run {
  observations: Observation[];
  findings: Finding[];
  /** The prefixes that `mkdtemp` was given. */
  temporaries: string[];
}

function withoutChosenPort(observation: Observation, chosenPorts: Set<number>): Observation {
  const [, host, port] = (observation.kind === 'connect' && LOCAL_ADDRESS.exec(observation.resource)) || [];
  return host && chosenPorts.has(Number(port)) ? { ...observation, entry: host } : observation;
}

/** What every process of a run recorded, in an order that does not depend on their timing. */
export function readRun(folder: string): Run {
  const lines = fs.readdirSync(folder).flatMap((name) => fs.readFileSync(path.join(folder, name), 'utf8').split('\n'));
  const facts = [...new Set(lines)].sort().flatMap((line) => attempt(() => JSON.parse(line) as Fact) ?? []);
  const chosenPorts = new Set(facts.flatMap(({ chosenPort }) => chosenPort ?? []));
  const observations = facts.flatMap(({ observation }) => observation ?? []);
  return {
    observations: observations.map((observation) => withoutChosenPort(observation, chosenPorts)),
    findings: facts.flatMap(({ finding }) => finding ?? []),
    temporaries: [
      ...facts.flatMap(({ temporary }) => temporary ?? []),
      ...observations.flatMap(({ kind, resource }) => (kind === 'temporary' ? resource.slice(0, -6) : [])),
    ].sort(),
  };
}
