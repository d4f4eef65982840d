import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { project } from '../../test/support/project.mjs';

export const WORKER_FILE = { 'worker.cjs': fs.readFileSync(path.join(import.meta.dirname, 'worker.cjs')) };

/** The files of a folder, for `project`, under `prefix`. */
export const filesOf = (folder, prefix = '.') =>
  Object.fromEntries(
    fs.readdirSync(folder).map((name) => [`${prefix}/${name}`, fs.readFileSync(path.join(folder, name))]),
  );

/** A throwaway project laid out as a deployment is: its packages are real folders, not links into this repository. */
export function site(packages, files) {
  installPackages(packages);
  const cwd = project({
    'package.json': fs.readFileSync(path.join(packages, 'package.json')),
    ...WORKER_FILE,
    ...files,
  });
  const paths = [path.join(packages, 'node_modules'), cwd];
  // Hard links are quick, but do not cross file systems.
  if (spawnSync('cp', ['-al', ...paths]).status !== 0) execFileSync('cp', ['-a', '--remove-destination', ...paths]);
  return cwd;
}
