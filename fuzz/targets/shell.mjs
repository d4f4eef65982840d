// The programs in a shell command, against what sh and bash really start.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { project } from '../../test/support/project.mjs';
import { grammar, product } from '../support.mjs';

const { programsIn } = product('permissions/shell-command');

const PROGRAMS = ['a', 'b', 'c'];
const bin = project(Object.fromEntries(PROGRAMS.map((name) => [name, `#!/bin/sh\necho ${name} >&3\n`])));
for (const name of PROGRAMS) fs.chmodSync(path.join(bin, name), 0o755);
const cwd = path.join(project(), 'empty');
fs.mkdirSync(cwd);
const SHELLS = ['/bin/sh', '/bin/bash'].filter((shell) => fs.existsSync(shell));

export const seeds = ['a c && b "c; \\"c" | a \'c\' 2>&1', 'a \\; c >/dev/null\nb c#c', '"a" "\\$(c)" || b </dev/null'];
export const words = [...' \t\n\r;&|\'"\\`$(){}#<>!=*?[]', ' c', '&&', '$(c)', '`c`', '2>&1', '>/dev/null', '\\\n'];
export const generate = grammar(
  {
    start: ['a ‹word›‹word›‹word›', 'a ‹word›‹word› ‹word›‹word›; b ‹word›'],
    word: ['c', ' ', '"‹inner›‹inner›"', "'‹inner›‹inner›'", '\\‹inner›', '‹inner›', '2>&1', '>/dev/null'],
    inner: ['c', ';c', '\nc', '\\', '"', "'", '$(c)', '`c`', '#', '&', '>c', '!', '\r', '\u00a0'],
  },
  3,
);

/** With no other letter, path or home folder, a command that is misread can still reach only the stand-ins. */
const isHarmless = (command) =>
  !/[d-z/~]/i.test(command.replaceAll('/dev/null', '')) && !/[\0(){}]{3}|\0/.test(command);

export function check(command) {
  const programs = programsIn(command);
  if (!programs?.every((name) => PROGRAMS.includes(name)) || !isHarmless(command)) return false;
  if (command.length > 300 || command.includes('/dev/null/')) return false;
  for (const shell of SHELLS) {
    const options = { cwd, env: { PATH: bin }, stdio: ['ignore', 'ignore', 'ignore', 'pipe'], timeout: 30_000 };
    const started = String(spawnSync(shell, ['-c', command], options).output[3]).match(/\w/g) ?? [];
    const written = fs.readdirSync(cwd);
    for (const name of written) fs.rmSync(path.join(cwd, name));
    const unlisted = started.filter((name) => !programs.includes(name));
    assert.deepEqual({ shell, unlisted, written }, { shell, unlisted: [], written: [] });
  }
  return true;
}
