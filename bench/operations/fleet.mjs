import fs from 'node:fs';
import path from 'node:path';
import { packages } from '../../test/operations/support/server.mjs';
import { cli } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { startServer } from '../support/http-load.mjs';

const app = fs.readFileSync(path.join(import.meta.dirname, 'app.cjs'), 'utf8');

export function startInstance(config) {
  const cwd = project({ 'app.cjs': app, 'stanchion.json': config }, { packages });
  return startServer([cli, 'run', 'app.cjs'], { cwd, env: { NODE_ENV: 'production' }, deadlineMs: 300_000 });
}

/** Runs `work` with a scope whose `after(step)` cleans up when it ends, as a test's does. */
export async function withCleanUp(work) {
  const steps = [];
  try {
    return await work({ after: (step) => steps.unshift(step) });
  } finally {
    for (const step of steps) await step();
  }
}
