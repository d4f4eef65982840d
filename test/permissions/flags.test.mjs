import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { policy, printed, runApp } from './support.mjs';

const TRY_ALL = `const fs = require('fs');
  const attempts = {
    readA: () => fs.readFileSync('a/file'), readKey: () => fs.readFileSync('a/key'), readComma: () => fs.readFileSync('b,c/file'),
    write: () => fs.writeFileSync('a/new', ''), env: () => process.env.APP_SECRET.length, sys: () => require('os').hostname(),
    run: () => require('child_process').execFileSync('true'), net: () => require('net')._createServerHandle('127.0.0.1', 0, 4).close(),
    ffi: () => process.binding('fs'), eval: () => eval('1'),
  };
  module.exports = Object.keys(attempts).filter((name) => { try { attempts[name](); return true; } catch { return false; } }).join(' ');`;

const allowed = (flags, config) =>
  runApp(
    project({
      'a/file': '',
      'a/key': '',
      'b,c/file': '',
      ...(config && { 'stanchion.json': config }),
      'own.js': TRY_ALL,
      'node_modules/probe/index.js': TRY_ALL,
      'app.js': "console.log(JSON.stringify([require('./own.js'), require('probe')]))",
    }),
    flags,
    { env: { APP_SECRET: 'x' } },
  );
const both = (names) => [names, names];

test('one allow flag closes all eight, and a narrower deny beats it', async () => {
  assert.deepEqual(await allowed(['--allow-read=a,b,,c', '--deny-read=a/key']), both('readA readComma eval'));
  const flags = [
    '--allow-env=APP_*',
    '--allow-sys=hostname',
    '--allow-run=true',
    '--allow-net=127.0.0.1',
    '--allow-write',
    '--allow-ffi',
  ];
  assert.deepEqual(await allowed(flags), both('write env sys run net ffi eval'));
});

test('deny flags alone leave the rest open', async () => {
  assert.deepEqual(
    await allowed(['--deny-read=a', '--deny-env', '--deny-net=:0']),
    both('readComma write sys run ffi eval'),
  );
});

test("flags are intersected with each package's grants", async () => {
  const config = policy({ probe: { read: ['./a/file', './b,c'], env: true } });
  assert.deepEqual(await allowed(['--allow-read=a'], config), ['readA readKey eval', 'readA']);
});

test('a mistaken flag is refused with its remedy', async () => {
  const mistakes = {
    '--allow-reed': /Did you mean "--allow-read"/,
    '--allow-read=': /empty list/,
    '--allow-net=https://example.com': /Did you mean "example.com:443"/,
    '--allow-sys=hostnam': /Did you mean "hostname"/,
    '--deny-hrtime=x': /takes no list/,
    '--ignore-read=a': /Use --deny-read/,
  };
  for (const [flag, advice] of Object.entries(mistakes)) {
    const { code, stderr } = await stanchion(['run', flag, 'app.js'], { cwd: project() });
    assert.equal(code, 2);
    assert.match(stderr, advice);
  }
});

test("beside Node's --permission, a flag that both have is Node's", async () => {
  const app = `const tried = (attempt) => { try { attempt(); return 'ok'; } catch (error) { return error.code; } };
    const { readFileSync, writeFileSync } = require('fs');
    console.log(JSON.stringify([tried(() => readFileSync('data/file')), tried(() => writeFileSync('data/new', '')), process.permission.has('net')]));`;
  const folder = project({ 'app.js': app, 'data/file': '' });
  const known = (flag) => process.allowedNodeEnvironmentFlags.has(flag);
  const ofNode = [known('--permission') ? '--permission' : '--experimental-permission', '--allow-fs-read', '*'];
  ofNode.push('--allow-addons', ...['--allow-net'].filter(known));
  const run = async (...flags) => printed(await stanchion(['run', ...flags, ...ofNode, 'app.js'], { cwd: folder }));
  const [alone, withDenos] = await Promise.all([run(), run('-W')]);
  assert.deepEqual(alone, ['ok', 'ERR_ACCESS_DENIED', known('--allow-net')]);
  assert.deepEqual(withDenos, ['EACCES', 'ERR_ACCESS_DENIED', known('--allow-net')]);
});
