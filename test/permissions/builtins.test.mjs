import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { fixture, policy, printed } from './support.mjs';

const ALIASES = { sys: 'util', 'path/posix': 'path', 'path/win32': 'path', 'assert/strict': 'assert' };

function readClasses() {
  const classes = new Map();
  let group;
  let owner;
  for (const word of fixture('builtins.txt').replace(/^#.*/gm, '').trim().split(/\s+/)) {
    if (word.startsWith('[')) group = word.slice(1, -1);
    else if (word.endsWith(':')) owner = word.slice(0, -1);
    else classes.set(`${owner} ${word}`, group);
  }
  return classes;
}

test('every function that a built-in exports has been classified, and the guarded ones are wrapped', async () => {
  const cwd = project({ 'stanchion.json': policy({}), 'app.js': fixture('list-builtins.cjs') });
  // The fixture loads one of Stanchion's own files, which only audit mode allows. The guards are the same.
  const args = [
    'run',
    '--mode=audit',
    '--timeout',
    'off',
    '--task-timeout',
    'off',
    'app.js',
    path.join(packageRoot, 'dist/host/wrap.js'),
  ];
  const classes = readClasses();
  const functions = Object.entries(printed(await stanchion(args, { cwd, input: '' }))).flatMap(([owner, members]) =>
    Object.entries(members).map(([key, isWrapped]) => ({ name: `${ALIASES[owner] ?? owner} ${key}`, isWrapped })),
  );
  assert.ok(functions.length > 1000);
  const names = (test) => functions.filter(test).map(({ name }) => name);
  assert.deepEqual(
    names(({ name }) => !classes.has(name)),
    [],
    'Guard these, or add them to fixtures/builtins.txt',
  );
  assert.deepEqual(
    names(({ name, isWrapped }) => classes.get(name) === 'guarded' && !isWrapped),
    [],
  );
});
