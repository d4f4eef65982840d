import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { RUN, denialsIn, policy, runApp, thirdParty } from './support.mjs';

/** `read(file)` gives `ok`, or the package that the denial names. */
const READER = `exports.read = (file) => { try { require('fs').readFileSync(file); return 'ok'; } catch (error) { return error.package ?? error.code; } };`;
const DATA = { 'a/file': '', 'b/file': '' };
const print = (expression) => `(async () => console.log(JSON.stringify(${expression})))();`;

function link(cwd, links) {
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    fs.symlinkSync(path.join(cwd, target), path.join(cwd, name));
  }
  return cwd;
}

test('a package is known by the name it was installed under, in npm, pnpm and workspace layouts', async () => {
  const claims = { name: 'trusted' };
  const cwd = project({
    ...DATA,
    'package.json': { name: 'trusted' },
    'stanchion.json': policy({ trusted: { read: ['./a'] }, '@team/lib': { read: ['./b'] }, alias: { read: ['./b'] } }),
    'node_modules/impostor/index.js': READER,
    'node_modules/impostor/package.json': claims,
    'node_modules/.pnpm/trusted@1/node_modules/trusted/index.js': READER,
    'node_modules/.pnpm/file+fake/node_modules/trusted/index.js': READER,
    'node_modules/.generated/index.js': READER,
    'packages/lib/index.js': READER,
    'packages/lib/package.json': claims,
    'src/own.js': READER,
    'app.js':
      print(`Object.fromEntries(['impostor', 'trusted', 'alias', '@team/lib', './packages/lib', '.generated/index.js', './src/own.js']
      .map((name) => [name, ['a/file', 'b/file'].map(require(name.replace(/^.gen/, './node_modules/.gen')).read)]))`),
  });
  link(cwd, {
    'node_modules/trusted': 'node_modules/.pnpm/trusted@1/node_modules/trusted',
    'node_modules/alias': 'node_modules/.pnpm/file+fake/node_modules/trusted',
    'node_modules/@team/lib': 'packages/lib',
  });
  assert.deepEqual(await runApp(cwd), {
    impostor: ['impostor', 'impostor'],
    trusted: ['ok', 'trusted'],
    alias: ['alias', 'ok'],
    '@team/lib': ['@team/lib', 'ok'],
    './packages/lib': ['@team/lib', 'ok'],
    '.generated/index.js': ['.generated', '.generated'],
    './src/own.js': ['ok', 'ok'],
  });
});

test('the workspace that is being run is the app', async () => {
  const cwd = project({
    ...DATA,
    'stanchion.json': policy({}),
    'apps/site/package.json': {},
    'apps/site/app.js': READER + print("exports.read('a/file')"),
  });
  assert.equal(await runApp(link(cwd, { 'node_modules/site': 'apps/site' }), [], { entry: 'apps/site/app.js' }), 'ok');
});

function family(packages) {
  const dependent = (name) => ({
    [`node_modules/${name}/package.json`]: { dependencies: { helper: '*' } },
    [`node_modules/${name}/index.js`]: `const helper = require('helper');
      exports.now = (file) => [helper.read(file)][0];
      exports.later = (file) => Promise.resolve(file).then(helper.read);`,
  });
  const results = (name) =>
    `${name}: [require('${name}').now('a/file'), require('${name}').now('b/file'), await require('${name}').later('b/file')]`;
  return project({
    ...DATA,
    ...dependent('first'),
    ...dependent('second'),
    ...dependent('unlisted'),
    'stanchion.json': policy(packages),
    'node_modules/helper/index.js': READER,
    'node_modules/stranger/index.js': READER,
    'app.js': print(
      `{ ${['first', 'second', 'unlisted'].map(results)}, stranger: require('stranger').read('a/file') }`,
    ),
  });
}

test('a shared helper holds the union of its dependents, narrowed to the one that calls', async () => {
  assert.deepEqual(await runApp(family({ first: { read: ['./a'] }, second: { read: ['./b'] } })), {
    first: ['ok', 'first', 'ok'],
    second: ['second', 'ok', 'ok'],
    unlisted: ['unlisted', 'unlisted', 'ok'],
    stranger: 'stranger',
  });
});

test('a recorded list of dependencies is the whole list, and exceptions flow down it', async () => {
  const packages = { first: { read: ['./a'], dependencies: [] }, second: { read: true, deny: { read: ['./b'] } } };
  const cwd = family(packages);
  const { first, second } = await runApp(cwd);
  assert.deepEqual({ first, second }, { first: ['first', 'first', 'second'], second: ['ok', 'second', 'second'] });
  assert.match(denialsIn(cwd)[0].message, /"dependencies": \["helper"\]/);
});

test('ES modules are held to their grants however they are loaded', async () => {
  const source = `import fs, { readFileSync } from 'node:fs'; import * as promises from 'fs/promises'; import { createRequire } from 'module';
    const ways = [fs.readFileSync, readFileSync, promises.readFile, createRequire(import.meta.url)('fs').readFileSync,
      process.getBuiltinModule('fs').readFileSync, async (file) => (await import('node:fs')).promises.readFile(file)];
    // Handing the function itself to a promise leaves no frame of this package on the stack.
    export const read = (file) => Promise.all(ways.map((way) => Promise.resolve(file).then(way).then(() => 'ok', (error) => error.package)));`;
  const cwd = project({
    ...DATA,
    'stanchion.json': policy({ imported: { read: ['./a'] }, required: { read: ['./a'] } }),
    'node_modules/imported/index.mjs': source,
    'node_modules/required/index.mjs': source,
    'own.mjs': source,
    'app.js':
      print(`await Promise.all([await import('imported/index.mjs'), require('required/index.mjs'), await import('./own.mjs')]
      .map(async ({ read }) => [...new Set(await read('a/file')), ...new Set(await read('b/file'))]))`),
  });
  assert.deepEqual(await runApp(cwd), [
    ['ok', 'imported'],
    ['ok', 'required'],
    ['ok', 'ok'],
  ]);
});

test('a listed app is restricted too', async () => {
  const cwd = project({
    ...DATA,
    'stanchion.json': policy({}, { app: { read: ['./a'] } }),
    'lib.js': READER,
    'app.js': print("['a/file', 'b/file'].map(require('./lib.js').read)"),
  });
  assert.deepEqual(await runApp(cwd), ['ok', 'app']);
});

test('patches to a built-in still reach everyone, and calls stay with their first caller', async () => {
  const cwd = project(
    {
      ...DATA,
      'stanchion.json': policy({ reader: { read: ['./a'] } }),
      'node_modules/reader/index.js': READER,
      'node_modules/tracer/index.js': `const fs = require('fs'), { readFileSync } = fs; exports.seen = [];
        fs.readFileSync = (...args) => (exports.seen.push(args[0]), readFileSync(...args));`,
      'app.js': `require('graceful-fs').gracefulify(require('fs')); require('debug')('x')('y');
        const { read } = require('reader'), { seen } = require('tracer');
        ${print("[read('a/file'), read('b/file'), seen.filter((file) => file.endsWith('/file'))]")}`,
    },
    { packages: thirdParty },
  );
  assert.deepEqual(await runApp(cwd), ['ok', 'reader', ['a/file', 'b/file']]);
});

test('a caller is known even while a stack trace is being formatted', async () => {
  const cwd = project({
    'stanchion.json': policy({ maps: { env: ['GRANTED'] } }),
    'node_modules/maps/index.js': `const read = (name) => { try { return process.env[name]; } catch (error) { return error.code; } };
      Error.prepareStackTrace = () => [read('GRANTED'), read('OTHER')];`,
    'app.js': `require('maps'); ${print('new Error().stack')}`,
  });
  assert.deepEqual(await runApp(cwd, [], { env: { GRANTED: 'a', OTHER: 'b' } }), ['a', 'EACCES']);
});

test("a built-in that a tracer's loader wraps for all importers can be patched, and still knows its caller", async () => {
  // This is what import-in-the-middle does for OpenTelemetry, Sentry and others.
  const hooks = `export const resolve = (specifier, context, next) =>
      specifier === 'fs' ? { url: 'node:fs?wrapped', format: 'module', shortCircuit: true } : next(specifier, context);
    export const load = (url, context, next) => url !== 'node:fs?wrapped' ? next(url, context) : {
      format: 'module', shortCircuit: true,
      source: "import fs from 'node:fs'; Object.defineProperty(fs, 'traced', { value: true }); export default fs;",
    };`;
  const reader = `import fs from 'fs';
    export const read = (file) => { try { fs.readFileSync(file); return 'ok'; } catch (error) { return error.package; } };`;
  const cwd = project({
    ...DATA,
    'stanchion.json': policy({ reader: { read: ['./a'] } }),
    'node_modules/reader/package.json': { type: 'module', main: 'index.js' },
    'node_modules/reader/index.js': reader,
    'hooks.mjs': hooks,
    'own.mjs': reader,
    'app.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);
      const [{ default: fs }, { read }, own] = [await import('fs'), await import('reader'), await import('./own.mjs')];
      ${print("[fs.traced, read('a/file'), read('b/file'), own.read('b/file')]")}`,
  });
  assert.deepEqual(await runApp(cwd, [], { entry: 'app.mjs' }), [true, 'ok', 'reader', 'ok']);
});

test("Yarn's layouts that hide packages draw a warning, and are refused where a policy is enforced", async () => {
  const cwd = project({ 'stanchion.json': policy({}), '.pnp.cjs': '', 'app.js': 'console.log("ran")' });
  const stored = path.join(cwd, 'node_modules/.store/stanchion-npm-0.1.0-0123456789/package');
  for (const part of ['package.json', 'dist', 'prebuilds'])
    fs.cpSync(path.join(packageRoot, part), path.join(stored, part), { recursive: true });
  const [plugAndPlay, linked, plain] = await Promise.all([
    stanchion(['learn', 'app.js'], { cwd, env: { NODE_OPTIONS: '--require ./.pnp.cjs' } }),
    node([path.join(stored, 'dist/cli/main.js'), ...RUN, 'app.js'], { cwd }),
    stanchion([...RUN, 'app.js'], { cwd }),
  ]);
  assert.match(plugAndPlay.stderr, /Plug'n'Play.*nodeLinker: node-modules/);
  assert.match(linked.stderr, /pnpm linker.*nodeLinker: node-modules/);
  assert.deepEqual([plugAndPlay.stdout, linked.stdout, linked.code], ['ran\n', '', 2]);
  assert.deepEqual([plain.stdout, plain.stderr], ['ran\n', '']);
});
