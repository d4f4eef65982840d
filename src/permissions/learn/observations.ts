import fs from 'node:fs';
import path from 'node:path';
import { attempt } from '../core/files.js';
import type { ChosenPort, Observation } from './recorder.js';

const LOCAL_ADDRESS = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\]):(\d+)$/;

/** What every process of a run recorded, in an order that does not depend on their timing. */
export function readObservations(folder: string): Observation[] {
  const lines = fs.readdirSync(folder).flatMap((name) => fs.readFileSync(path.join(folder, name), 'utf8').split('\n'));
  const facts = lines.sort().flatMap((line) => attempt(() => JSON.parse(line) as Observation | ChosenPort) ?? []);
  const chosenPorts = new Set(facts.flatMap((fact) => ('chosenPort' in fact ? fact.chosenPort : [])));
  return facts.flatMap((fact) => {
    if ('chosenPort' in fact) return [];
    const [, host, port] = (fact.kind === 'connect' && LOCAL_ADDRESS.exec(fact.resource)) || [];
    return host && chosenPorts.has(Number(port)) ? { ...fact, entry: host } : fact;
  });
}
