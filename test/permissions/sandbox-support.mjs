// What the tests of the sandbox share.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { project } from '../support/project.mjs';
import { internal } from './support.mjs';

export const version = internal('permissions/sandbox/kernel.js').landlockVersion();
export const needsLandlock = {
  skip: version < 4 && 'This kernel has no Landlock with TCP ports. Use Linux 6.7 or later, with Landlock on.',
};

export function compile(name, ...flags) {
  const output = path.join(project(), 'output');
  execFileSync('cc', [...flags, '-o', output, path.join(import.meta.dirname, 'fixtures', name)], { timeout: 60_000 });
  return output;
}
