// npm run bench [-- AREA [ARGUMENTS]]: runs one area's benchmarks, or all of them.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const runner = (area) => path.join(import.meta.dirname, area, 'run.mjs');
const areas = fs.readdirSync(import.meta.dirname).filter((name) => fs.existsSync(runner(name)));
const [chosen, ...args] = process.argv.slice(2);
if (chosen !== undefined && !areas.includes(chosen)) {
  console.error(`There are no benchmarks named ${chosen}. Choose from: ${areas.join(', ')}.`);
  process.exit(2);
}
for (const area of chosen ? [chosen] : areas) {
  console.log(`\n=== ${area} ===`);
  if (spawnSync(process.execPath, [runner(area), ...args], { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
