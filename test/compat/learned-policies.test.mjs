// What differs from one run to the next must not end up in a policy.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { denialsIn, learn, learned, policy, runApp } from '../permissions/support.mjs';
import { project } from '../support/project.mjs';

/** Learns from the package `user`, and checks that a second run is denied nothing. */
async function learnAndRun(source, env = {}, files = {}) {
  const cwd = project({
    'node_modules/user/index.js': `const fs = require('fs'); module.exports = async () => { ${source} };`,
    'app.js': "require('user')().then(() => console.log(1));",
    ...files,
  });
  await learn(cwd, ['app.js'], env);
  await runApp(cwd, [], { env });
  assert.deepEqual(denialsIn(cwd), []);
  return learned(cwd).user;
}

test('a port that the kernel chose is left out, and a fixed one is kept', async () => {
  const { net } = await learnAndRun(`const net = require('net'), dgram = require('dgram'), { once } = require('events');
    const server = net.createServer((socket) => socket.end()).listen(0, '127.0.0.1');
    const receiver = dgram.createSocket('udp4').bind({ address: '127.0.0.2' });
    await Promise.all([once(server, 'listening'), once(receiver, 'listening')]);
    await once(net.connect(server.address().port, '127.0.0.1').resume(), 'close');
    receiver.send('', receiver.address().port, '127.0.0.2');
    await once(receiver, 'message');
    server.close();
    receiver.close();
    // Connecting a UDP socket sends nothing.
    const idle = dgram.createSocket('udp4');
    await new Promise((resolve) => idle.connect(9, '127.0.0.3', resolve));
    idle.close();`);
  assert.deepEqual(net, ['127.0.0.1', '127.0.0.2', '127.0.0.3:9']);
});

test('made-up names of files, folders and sockets are covered by what is fixed in them', async () => {
  const grants = await learnAndRun(
    `const { randomUUID } = require('crypto'), temp = require('os').tmpdir(), id = randomUUID();
    fs.writeFileSync(temp + '/upload-' + id.slice(0, 8) + '.bin', '');
    fs.writeFileSync(temp + '/utf8.txt', '');
    fs.mkdirSync('cache/' + id + '/pages', { recursive: true });
    fs.writeFileSync('cache/' + id + '/pages/index.html', '');
    const inFolders = ['run/worker-' + process.pid + '.sock', 'run/fixed.sock', 'sockets/' + process.pid + '.sock'];
    for (const socket of [temp + '/rpc.' + process.pid, 'control-' + Date.now() + '.sock', ...inFolders])
      await new Promise((resolve) => require('net').createServer().listen(socket, resolve).unref());`,
    { TMPDIR: project() },
    { 'run/.keep': '', 'sockets/.keep': '' },
  );
  assert.deepEqual(grants.write, ['$TMPDIR/upload-*', '$TMPDIR/utf8.txt', './cache']);
  assert.deepEqual(grants.net, [
    'unix:$TMPDIR/rpc.*',
    'unix:./control-*',
    'unix:./run/fixed.sock',
    'unix:./run/worker-*',
    'unix:./sockets',
  ]);
});

test('a made-up name never opens the temp folder, or the project within it', async () => {
  const temp = project({
    'site-1/node_modules/user/index.js': `const fs = require('fs'), temp = require('os').tmpdir();
      for (const file of [temp + '/4f1c09aa77', temp + '/site-2', '0123456789abcdef0123']) fs.writeFileSync(file, '');`,
    'site-1/app.js': "require('user');",
  });
  const { stderr } = await learn(`${temp}/site-1`, ['app.js'], { TMPDIR: temp });
  assert.match(stderr, /user seems to name files in the temp folder at random/);
  assert.deepEqual(learned(`${temp}/site-1`).user.write, [
    '$TMPDIR/4f1c09aa77',
    '$TMPDIR/site-2',
    './0123456789abcdef0123',
  ]);
});

test("reading Node's own file is portable, and asking for a closed inspector needs no grant", async () => {
  const grants = await learnAndRun("fs.closeSync(fs.openSync('/proc/self/exe')); require('inspector').url();");
  assert.deepEqual(grants, { read: ['/proc/self/exe'], dependencies: [] });
});

test('a folder that the app made with mkdtemp is covered for the package that uses it', async () => {
  const app = `const fs = require('fs'), temp = require('os').tmpdir();
    fs.promises.mkdtemp(temp + '/later').then(async (later) => {
      globalThis.folders = [later, fs.mkdtempSync(temp + '/now')];
      await require('user')();
      console.log(1);
    });`;
  const source = "for (const folder of folders) fs.writeFileSync(folder + '/part', '');";
  const { write } = await learnAndRun(source, { TMPDIR: project() }, { 'app.js': app });
  assert.deepEqual(write, ['$TMPDIR/later*', '$TMPDIR/now*']);
});

test("a plugin loader may list a scope's folder, which opens no package in it", async () => {
  const source = "fs.statSync('node_modules/@scope'); fs.readdirSync('node_modules/@scope');";
  const { read } = await learnAndRun(source, {}, { 'node_modules/@scope/plugin/index.js': '' });
  assert.deepEqual(read, ['only:./node_modules/@scope']);
});

test('a search for files in the folders above the project holds wherever the project lies', async () => {
  const files = {
    'node_modules/user/index.js': `const fs = require('fs'), path = require('path');
      const code = (look, file) => { try { look(file); } catch (error) { return error.code; } };
      module.exports = (name) => [fs.statSync, fs.readFileSync].map((look) => code(look, path.resolve('..', name)));`,
    'app.js': "console.log(JSON.stringify(require('user')(process.env.SOUGHT ?? 'absent.lock')));",
  };
  const first = project(files);
  await learn(first, ['app.js'], { TMPDIR: project() });
  assert.deepEqual(learned(first), {});

  const nested = Object.entries(files).map(([name, source]) => [`site/${name}`, source]);
  const cwd = `${project({ ...Object.fromEntries(nested), secret: '', 'site/stanchion.json': policy({}) })}/site`;
  assert.deepEqual(await runApp(cwd), ['ENOENT', 'ENOENT']);
  for (const SOUGHT of ['secret', 'other/absent'])
    assert.deepEqual(await runApp(cwd, [], { env: { SOUGHT } }), ['EACCES', 'EACCES']);
});

test('a policy that was learned in a project under home or the temp folder holds outside them', async () => {
  const files = {
    'site/node_modules/user/index.js': `const fs = require('fs'), path = require('path'), { HOME, TMPDIR } = process.env;
      const read = (file) => { try { fs.readFileSync(file); } catch (error) { if (error.code !== 'ENOENT') throw error; } };
      read(HOME + '/.userrc');
      fs.closeSync(fs.openSync(TMPDIR + '/user-' + process.pid, 'wx+'));
      for (let folder = process.cwd(); folder !== '/'; ) read((folder = path.dirname(folder)) + '/sought.json');`,
    'site/app.js': "require('user'); console.log(1);",
  };
  for (const above of ['HOME', 'TMPDIR']) {
    const machine = () => ({ HOME: project(), TMPDIR: project() });
    const folder = project(files);
    const cwd = `${folder}/site`;
    await learn(cwd, ['app.js'], { ...machine(), [above]: folder });
    assert.deepEqual(learned(cwd).user.read, ['$TMPDIR/user-*', '~/.userrc']);
    await runApp(cwd, [], { env: machine() });
    assert.deepEqual(denialsIn(cwd), []);
  }
});

test("tests of the file system's case, and looks for a folder beside Node, need no grant", async () => {
  const source = `const path = require('path');
    fs.existsSync(process.cwd().toUpperCase());
    fs.existsSync(__filename.toUpperCase());
    try { fs.readdirSync(path.join(process.execPath, '../prebuilds')); } catch {}`;
  assert.equal(await learnAndRun(source), undefined);
  const { read } = await learnAndRun("fs.readdirSync(require('path').dirname(process.execPath));");
  assert.equal(read.length, 1);
});

test('a look at a path is not left out for the sake of an entry that is left out itself', async () => {
  const grants = await learnAndRun(
    `for (const file of ['out/part', 'logs/a', 'logs/b']) fs.statSync(file, { throwIfNoEntry: false });
    fs.mkdirSync('out/part', { recursive: true });
    fs.rmSync('out', { recursive: true });
    fs.mkdirSync('logs/b', { recursive: true });
    fs.rmdirSync('logs/b');`,
  );
  assert.deepEqual(grants.read, ['./logs', './out']);
});

test('folders that are named by date or number hold for the next, and a dated file draws a notice', async () => {
  const cwd = project({
    'node_modules/user/index.js': `const fs = require('fs'), year = new Date().getFullYear();
      for (const folder of ['uploads/' + year + '/06', 'logs/' + year + '-06-30', 'users/42/photos']) {
        fs.mkdirSync(folder, { recursive: true });
        fs.writeFileSync(folder + '/a', '');
      }
      fs.writeFileSync('app-' + year + '-06-30.log', '');`,
    'app.js': "require('user');",
  });
  const { stderr } = await learn(cwd);
  const daily = `./app-${new Date().getFullYear()}-06-30.log`;
  assert.deepEqual(learned(cwd).user.write, [daily, './logs', './uploads', './users']);
  assert.deepEqual(stderr.match(/\S+(?=, but will be denied a later date)/g), [daily]);
});

test('putting back a copy of the environment, as Next.js does, draws no denial while learning', async () => {
  const cwd = project({
    'node_modules/user/index.js': 'Object.assign(process.env, { ...process.env });',
    'app.js': "require('user'); console.log(1);",
  });
  const { stderr } = await learn(cwd);
  assert.doesNotMatch(stderr, /denial/);
  await runApp(cwd, [], { env: { STANCHION_CRASHES: 'exit' } });
  assert.deepEqual(denialsIn(cwd), []);
});
