// npm run bench [-- [AREA [PART...] | draw] [OPTIONS]]. bench/README.md lists the parts and the options.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { names, refuse } from './support/options.mjs';
import { redraw } from './support/publish.mjs';

const USUAL = [
  'applications',
  'timeouts',
  'attacks',
  'tasks',
  'permissions',
  'policies',
  'operations',
  'crypto',
  'addons',
];
const AREAS = [...USUAL, 'endurance', 'harm', 'rollout'];

function runArea(area, args) {
  console.log(`\n=== ${area} ===`);
  const started = performance.now();
  const runner = path.join(import.meta.dirname, area, 'run.mjs');
  if (spawnSync(process.execPath, [runner, ...args], { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
  console.log(`${area} took ${Math.round((performance.now() - started) / 1000)} s.`);
}

const [chosen] = names;
const args = process.argv.slice(2);
if (chosen === undefined) for (const area of USUAL) runArea(area, args);
else if (chosen === 'draw') await redraw();
else if (AREAS.includes(chosen)) runArea(chosen, args.toSpliced(args.indexOf(chosen), 1));
else refuse(`There are no benchmarks named ${chosen}. Choose from: ${AREAS.join(', ')}.`);
