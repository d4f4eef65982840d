// Node honours an option that a call inherits from Object.prototype, so the guards have to judge it too.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';

const LIBRARY = `const fs = require('fs'), net = require('net');
  const connect = (options) => new Promise((resolve, reject) => net.connect(options).on('data', resolve).on('error', reject));
  exports.path = (port) => connect({ host: '127.0.0.1', port });
  exports.host = (port) => connect({ port });
  exports.flag = () => fs.readFileSync('notes.txt', { encoding: 'utf8' });`;

/** It prints what each call gives with its option polluted, and then what an ordinary call gives. */
const app = (load) => `const fs = require('fs'), net = require('net');
  const library = ${load};
  const serve = (text, ...place) => new Promise((resolve) => {
    const server = net.createServer((socket) => socket.end(text)).listen(...place, () => resolve(server.address().port));
  });
  (async () => {
    const port = await serve('allowed', 0, '127.0.0.1');
    await serve('other host', port, '127.0.0.2');
    await serve('socket file', 'private.sock');
    const outcomes = {};
    for (const [key, value] of Object.entries({ path: 'private.sock', host: '127.0.0.2', flag: 'w+' })) {
      Object.prototype[key] = value;
      const outcome = (async () => library[key](port))();
      delete Object.prototype[key];
      outcomes[key] = await outcome.then(String, (error) => error.name);
    }
    console.log(JSON.stringify([outcomes, fs.readFileSync('notes.txt', 'utf8'), String(await library.path(port))]));
    process.exit();
  })();`;

async function outcomes(start, load, files) {
  const cwd = project({ 'node_modules/library/index.js': LIBRARY, 'notes.txt': 'kept', 'app.js': app(load), ...files });
  const { stdout, stderr } = await start(cwd);
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

const plainly = (cwd) => node(['app.js'], { cwd });
const REFUSED = [{ path: 'PermissionError', host: 'PermissionError', flag: 'PermissionError' }, 'kept', 'allowed'];

test('on plain Node, pollution sends a call elsewhere and turns a read into a write', async () => {
  assert.deepEqual(await outcomes(plainly, "require('library')"), [
    { path: 'socket file', host: 'other host', flag: '' },
    '',
    'allowed',
  ]);
});

test('permissions refuse each such call', async () => {
  const grants = { net: ['127.0.0.1', 'localhost'], read: ['./notes.txt'] };
  const files = { 'stanchion.json': { permissions: { packages: { library: grants } } } };
  const run = (cwd) => stanchion(['run', 'app.js'], { cwd });
  assert.deepEqual(await outcomes(run, "require('library')", files), REFUSED);
});

test('so do the ready-made policies', async () => {
  const load = `(({ Policy, safeRequire }, { hostAllowList, readOnlyFileSystem }) =>
    safeRequire('library', Policy.all(hostAllowList(['127.0.0.1', 'localhost']), readOnlyFileSystem()))
  )(require('stanchion'), require('stanchion/policies'))`;
  assert.deepEqual(await outcomes(plainly, load), REFUSED);
});
