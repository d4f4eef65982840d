// Corners of Node's API, which must behave under a policy as they do on plain Node.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { RUN, denialsIn, policy, runApp, runPlain } from '../permissions/support.mjs';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';

const CORNERS = `const fs = require('fs'), net = require('net'), dns = require('dns'), { once } = require('events');
const outcome = async (action) => { try { return await action(); } catch ({ code, syscall }) { return [code, syscall]; } };
module.exports = async () => ({
  sparseServers: await outcome(() => (dns.setServers(['127.0.0.1', , '127.0.0.2']), dns.getServers())),
  copyOptions: [
    await outcome(() => fs.cp('a', 'b', 'text', () => {})),
    await outcome(() => fs.cpSync('a', 'b', () => {})),
    await outcome(() => fs.promises.cp('a', 'b', null)),
  ],
  closeListeners: await outcome(async () => {
    const server = net.createServer((socket) => socket.end()).listen(0, 'localhost');
    await once(server, 'listening');
    const socket = net.connect(server.address().port, 'localhost').resume();
    await once(socket, 'connect');
    server.close();
    return socket.listenerCount('close');
  }),
  onlyCallback: await outcome(() => new Promise((resolve, reject) => {
    const server = net.createServer().on('error', reject).listen(() => server.close(() => resolve('listened')));
  })),
  badPort: await outcome(() => void net.createServer().listen({ port: 'http', host: 'localhost' })),
  removedFolder: await outcome(() => {
    fs.mkdirSync('gone');
    process.chdir('gone');
    fs.rmdirSync('../gone');
    return new Promise((resolve) => fs.mkdir('inner', ({ code, syscall }) => resolve([code, syscall])));
  }),
});`;

test('odd arguments and states give the results of plain Node', async () => {
  const cwd = project({
    'node_modules/corners/index.js': CORNERS,
    'app.js': "require('corners')().then((results) => console.log(JSON.stringify(results)));",
    'stanchion.json': policy({
      corners: { read: true, write: true, net: ['localhost', '127.0.0.0/8', 'listen:0.0.0.0'] },
    }),
  });
  const expected = await runPlain(cwd);
  assert.deepEqual(expected.removedFolder, ['ENOENT', 'mkdir']);
  assert.deepEqual(await runApp(cwd), expected);
});

test('a built-in whose lazy getters load other built-ins can be imported first', async () => {
  const cwd = project({
    'util.mjs': "import 'node:util'; console.log('started');",
    'process.mjs': "import 'node:process'; console.log('started');",
    'policy.json': policy({}),
  });
  // Only a file as its input makes Node load the streams of `fs`.
  const stdio = [fs.openSync(`${cwd}/policy.json`), 'pipe', 'pipe'];
  for (const args of [['util.mjs'], ['--config', 'policy.json', 'process.mjs']]) {
    const { stdout, stderr } = await stanchion([...RUN, ...args], { cwd, stdio });
    assert.equal(stdout, 'started\n', stderr);
  }
});

test('a path with thousands of missing names is judged by where it leads', async () => {
  const cwd = project({
    'public/page': '',
    'node_modules/site/index.js': `const deep = 'public/' + 'x/'.repeat(20000);
      const code = (file) => { try { require('fs').readFileSync(file); } catch (error) { return error.code; } };
      module.exports = [code(deep), code('public/x/y/../../link/absent')];`,
    'app.js': "console.log(JSON.stringify(require('site')));",
    'stanchion.json': policy({ site: { read: ['./public'] } }),
  });
  fs.symlinkSync('..', `${cwd}/public/link`);
  assert.deepEqual(await runPlain(cwd), ['ENAMETOOLONG', 'ENOENT']);
  assert.deepEqual(await runApp(cwd), ['ENAMETOOLONG', 'EACCES']);
});

test("an open inspector's address is hidden from a package with no grant", async () => {
  const cwd = project({
    'node_modules/curious/index.js': "module.exports = () => typeof require('inspector').url();",
    'app.js': `const inspector = require('inspector');
      inspector.open(0, '127.0.0.1');
      console.log(JSON.stringify([typeof inspector.url(), require('curious')()]));
      inspector.close();`,
    'stanchion.json': policy({}),
  });
  assert.deepEqual(await runPlain(cwd), ['string', 'string']);
  assert.deepEqual(await runApp(cwd), ['string', 'undefined']);
  assert.deepEqual(
    denialsIn(cwd).map(({ resource }) => resource),
    ['inspector.url'],
  );
});

test("a domain needs no grant, though Node changes a report's settings for it", async () => {
  const cwd = project({
    'node_modules/catcher/index.js': `const domain = require('domain').create();
      const turnOn = () => { try { return (process.report.reportOnUncaughtException = true); } catch ({ code }) { return code; } };
      domain.on('error', ({ message }) => setImmediate(() => console.log(JSON.stringify([message, turnOn()]))));
      domain.run(() => setImmediate(() => { throw new Error('caught'); }));`,
    'app.js': "require('catcher');",
    'stanchion.json': policy({}),
  });
  assert.deepEqual(await runPlain(cwd), ['caught', true]);
  assert.deepEqual(await runApp(cwd), ['caught', 'EACCES']);
  assert.deepEqual(await runApp(cwd, ['--report-uncaught-exception']), ['caught', true]);
});

test('looking at a standard stream needs no grant, and looking at another device does', async () => {
  const cwd = project({
    'node_modules/logger/index.js': `const fs = require('fs'), { promisify } = require('util');
      const looks = [fs.statSync, fs.accessSync, fs.realpathSync, promisify(fs.realpath), fs.promises.stat];
      const outcome = async (look, file) => { try { await look(file); return 'ok'; } catch ({ code }) { return code; } };
      const outcomes = async (file) => [...new Set(await Promise.all(looks.map((look) => outcome(look, file))))];
      module.exports = Promise.all(['/dev/stdout', '/dev/stderr', '/dev/null', '/dev/full'].map(outcomes));`,
    'app.js': "require('logger').then((results) => console.log(JSON.stringify(results.flat())));",
    'stanchion.json': policy({}),
  });
  assert.deepEqual(await runPlain(cwd), ['ok', 'ok', 'ok', 'ok']);
  assert.deepEqual(await runApp(cwd), ['ok', 'ok', 'ok', 'EACCES']);
});
