import fs from 'node:fs';
import path from 'node:path';
import { packages } from '../../test/operations/support/server.mjs';
import { cli } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { startServer } from '../support/subjects.mjs';

const app = fs.readFileSync(path.join(import.meta.dirname, 'app.cjs'), 'utf8');

export function startInstance(config) {
  const cwd = project({ 'app.cjs': app, 'stanchion.json': config }, { packages });
  return startServer([cli, 'run', 'app.cjs'], { cwd });
}
