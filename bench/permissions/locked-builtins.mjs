// node bench/permissions/locked-builtins.mjs [ROUNDS]
// The CPU time of tight loops over built-ins under the lock, as a ratio to the same policy without it.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { project } from '../../test/support/project.mjs';

// With the compiler on this thread, a busy machine cannot keep a loop from being optimized.
const ARGS = ['--single-threaded', '--require', 'stanchion/register', 'app.js'];
const workloads = fs.readFileSync(path.join(import.meta.dirname, 'builtin-workloads.cjs'));
const least = { open: {}, locked: {} };
for (let round = 0; round < Number(process.argv[2] ?? 5); round++) {
  for (const [builtins, best] of Object.entries(least)) {
    const cwd = project({ 'app.js': workloads, 'stanchion.json': { permissions: { builtins } } });
    const { isLocked, times } = JSON.parse(execFileSync(process.execPath, ARGS, { cwd }));
    if (isLocked !== (builtins === 'locked')) throw new Error(`The built-ins were not ${builtins}.`);
    for (const [name, time] of Object.entries(times)) best[name] = Math.min(best[name] ?? Infinity, time);
  }
}
for (const [name, open] of Object.entries(least.open))
  console.log(`${name.padEnd(22)}${open.toFixed(2).padStart(8)} µs  ${(least.locked[name] / open).toFixed(2)}`);
