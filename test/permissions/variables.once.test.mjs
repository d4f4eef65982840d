import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { project, readEvents } from '../support/project.mjs';
import { denialsIn, learn, learned, policy, runApp, thirdParty } from './support.mjs';

/** An app that prints what each function of the package `probe` gives, or the class of its error. */
const APP = `const outcomes = Object.entries(require('probe')).map(([name, attempt]) => {
    try { return [name, attempt() ?? null]; } catch (error) { return [name, error.name]; }
  });
  console.log(JSON.stringify(Object.fromEntries(outcomes)));`;
const DENIED = 'PermissionError';

test('a use by name works or throws, and only a deny entry hides a variable', async () => {
  const probe = `const { env } = process;
    module.exports = {
      granted: () => env.APP_PORT, unset: () => env.ABSENT, terminal: () => env.TERM,
      read: () => env.SECRET, again: () => env.SECRET, has: () => 'SECRET' in env, own: () => Object.hasOwn(env, 'SECRET'),
      write: () => (env.ABSENT = '1'), remove: () => delete env.SECRET, removeUnset: () => delete env.ABSENT,
      define: () => Object.defineProperty(env, 'ABSENT', { value: '1', writable: true, enumerable: true, configurable: true }),
      hidden: () => [env.APP_KEY ?? null, 'APP_KEY' in env, delete env.APP_KEY], writeHidden: () => (env.APP_KEY = '1'),
      writeStanchions: () => (env.STANCHION_MODE = 'off'),
      copy: () => Object.keys({ ...env }).filter((name) => /^(APP|SECRET)/.test(name)),
      debug: () => require('debug')('a').enabled,
    };`;
  const grants = {
    probe: { env: ['APP_PORT', 'STANCHION_MODE'], deny: { env: ['APP_KEY'] } },
    debug: { env: ['DEBUG'] },
  };
  const files = { 'app.js': APP, 'node_modules/probe/index.js': probe, 'stanchion.json': policy(grants) };
  const cwd = project(files, { packages: thirdParty });
  const env = { APP_PORT: '1', APP_KEY: 'k', APP_AUTH: 'on', SECRET: 's', TERM: 'dumb', DEBUG: 'a' };
  assert.deepEqual(await runApp(cwd, [], { env }), {
    ...Object.fromEntries(
      'read again has own write remove define writeHidden writeStanchions'.split(' ').map((name) => [name, DENIED]),
    ),
    granted: '1',
    unset: null,
    terminal: 'dumb',
    removeUnset: true,
    hidden: [null, false, true],
    copy: ['APP_PORT'],
    debug: true,
  });
  const warnings = readEvents(path.join(cwd, 'events.jsonl')).filter(
    ({ code }) => code === 'STANCHION_UNLISTED_VARIABLE',
  );
  assert.deepEqual(
    warnings.map(({ message }) => /^probe .* shown (.*)\. Add/.exec(message)?.[1]),
    ['APP_AUTH'],
  );
});

const LOADERS = {
  dotenv: ["require('dotenv').config()"],
  'dotenv-expand': ["require('dotenv-expand').expand(require('dotenv').config())"],
  'process.loadEnvFile': ["require('loader')"],
  '--env-file': ['', '--env-file=.env'],
};
for (const [name, [load, ...flags]] of Object.entries(LOADERS)) {
  test(`a line that is added to .env needs no new learning, with ${name}`, async () => {
    const files = {
      '.env': 'PORT=1\n',
      'node_modules/loader/index.js': 'process.loadEnvFile();',
      'node_modules/auth/index.js': 'module.exports = process.env.AUTH;',
      'app.js': `${load}; console.log(JSON.stringify([require('auth'), process.env.LATER]));`,
    };
    const cwd = project(files, { packages: thirdParty });
    await learn(cwd, [...flags, 'app.js']);
    assert.equal(learned(cwd).dotenv?.env.includes('PORT') ?? false, false);
    fs.writeFileSync(path.join(cwd, '.env'), 'PORT=1\r\n# A comment\r\nexport AUTH = on\r\nLATER="too"');
    assert.deepEqual(await runApp(cwd, flags), ['on', 'too']);
    assert.deepEqual(denialsIn(cwd), []);
  });
}

test("a file's variables go only to its reader, and not if that could have written it", async () => {
  const probe = `const fs = require('fs'), { env } = process;
    module.exports = {
      before: () => env.NAMED, after: () => (fs.readFileSync('.env'), env.NAMED), other: () => env.SECRET,
      denied: () => env.KEY, stranger: () => require('stranger'),
      forged: () => (fs.writeFileSync('data/.env', 'SECRET='), fs.readFileSync('data/.env'), env.SECRET),
    };`;
  const cwd = project({
    '.env': '\uFEFFNAMED=1\nKEY=1\n# SECRET=1',
    'data/.keep': '',
    'app.js': APP,
    'node_modules/probe/index.js': probe,
    'node_modules/stranger/index.js': 'process.env.NAMED',
    'stanchion.json': policy({ probe: { read: ['./.env', './data'], write: ['./data'], deny: { env: ['KEY'] } } }),
  });
  assert.deepEqual(await runApp(cwd, [], { env: { NAMED: 'n', KEY: 'k', SECRET: 's' } }), {
    before: DENIED,
    after: 'n',
    other: DENIED,
    denied: null,
    stranger: DENIED,
    forged: DENIED,
  });
});
