import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { cli, stanchion, start } from '../support/child.mjs';
import { needs, notApplicable } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { compile, needsLandlock } from './sandbox-support.mjs';
import { RUN, assertAll, denialsIn, fixture, policy, runApp } from './support.mjs';

async function listen() {
  const server = net.createServer((socket) => socket.destroy()).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

test(
  'the kernel binds addons, children, the thread pool and Workers to the union of the grants',
  needsLandlock,
  async () => {
    const [granted, other] = [await listen(), await listen()];
    // The app is unrestricted, so nothing but the kernel stands in the way of these.
    const app = `const fs = require('fs'), { once } = require('events'), { execFileSync, execSync } = require('child_process');
    const connect = (port) => () => once(require('net').connect(port, '127.0.0.1'), 'connect');
    const inWorker = "const { parentPort } = require('worker_threads'); try { require('fs').readFileSync('.env'); parentPort.postMessage(true); } catch { parentPort.postMessage(false); }";
    const fails = (action) => async () => { try { return await action(); } catch (error) { if (/EACCES|denied/.test(error.message)) return false; throw error; } };
    module.exports = () => Object.fromEntries(Object.entries({
      granted: () => fs.readFileSync('public/page'),
      grantedWrite: () => fs.writeFileSync('out/new', ''),
      grantedChild: () => execSync('cat public/page'),
      grantedPort: connect(${granted}),
      sync: () => fs.readFileSync('.env'),
      pool: () => fs.promises.readFile('.env'),
      link: () => fs.readFileSync('public/link'),
      write: () => fs.writeFileSync('public/page', ''),
      ownCode: () => fs.appendFileSync('app.js', ''),
      worker: async () => (await once(new (require('worker_threads').Worker)(inWorker, { eval: true }), 'message'))[0],
      addon: () => (require('./reader.node'), fs.existsSync('out/stolen')),
      child: () => execFileSync('cat', ['.env'], { stdio: 'pipe' }),
      otherProgram: () => execFileSync('true'),
      otherPort: connect(${other}),
    }).map(([name, action]) => [name, fails(action)]));`;
    const addon = fs.readFileSync(compile('reading-addon.c', '-shared', '-fPIC'));
    const setUp = () => {
      const cwd = project({
        'stanchion.json': policy({
          one: { read: ['./public'], net: [`127.0.0.1:${granted}`] },
          two: { write: ['./out'], run: ['cat'] },
        }),
        '.env': 'secret',
        'public/page': '',
        'out/keep': '',
        'reader.node': addon,
        'attempts.js': app,
        'app.js': fixture('attempt-all.cjs').replace("'probe'", "'./attempts.js'"),
      });
      fs.symlinkSync('../.env', path.join(cwd, 'public/link'));
      return cwd;
    };
    const [free, bound] = await Promise.all([runApp(setUp()), runApp(setUp(), ['--sandbox'])]);
    assertAll(free, 'ok');
    assertAll(bound, 'EACCES', { granted: 'ok', grantedWrite: 'ok', grantedChild: 'ok', grantedPort: 'ok' });
  },
);

test(
  'allow flags alone make a sandbox, in the same process and with the log still written',
  needsLandlock,
  async () => {
    const cwd = project({
      'public/page': 'page',
      secret: '',
      'app.js': `try { require('fs').readFileSync('secret'); } catch {}
      const cat = (file) => require('child_process').spawnSync('cat', [file]).status;
      console.log(JSON.stringify([cat('public/page'), cat('secret'), process.ppid]));`,
    });
    assert.deepEqual(await runApp(cwd, ['--sandbox', '--allow-read=public', '--allow-run=cat']), [0, 1, process.pid]);
    assert.equal(denialsIn(cwd).length, 1);
  },
);

const onLinux = notApplicable(process.platform !== 'linux', 'this system is not Linux.');

test('it refuses to run where the kernel lacks Landlock', onLinux, async () => {
  const cwd = project({ 'stanchion.json': policy({}), 'app.js': "console.log('ran')" });
  const args = [process.execPath, cli, 'run', '--sandbox', 'app.js'];
  const { code, stdout, stderr } = await start(compile('without-landlock.c'), args, { cwd }).done;
  assert.deepEqual([code, stdout], [2, '']);
  assert.match(stderr, /--sandbox needs Landlock.*ERR_STANCHION_SANDBOX/);
});

test('it refuses to run with nothing to apply', needsLandlock, async () => {
  const cwd = project({ 'app.js': "console.log('ran')" });
  const { code, stdout, stderr } = await stanchion(['run', '--sandbox', 'app.js'], { cwd });
  assert.deepEqual([code, stdout], [2, '']);
  assert.match(stderr, /ERR_STANCHION_SANDBOX/);
});

test('its warnings are printed before the process is replaced', needsLandlock, async () => {
  const cwd = project({ 'stanchion.json': policy({ one: { write: ['./absent'] } }), 'app.js': '' });
  const { code, stderr } = await stanchion(['run', '--sandbox', 'app.js'], { cwd });
  assert.equal(code, 0, stderr);
  assert.deepEqual(stderr.match(/STANCHION_\w+/g), ['STANCHION_SANDBOX_APP', 'STANCHION_SANDBOX_PATH']);
});

test('it starts as a container does, with the log on a pipe and variables from a file', needsLandlock, async () => {
  const cwd = project({
    'stanchion.json': policy({}, { app: { env: ['A', 'B'] } }),
    'a.env': 'A=one',
    'b.env': 'B=two',
    'app.js': 'console.log(process.env.A, process.env.B)',
  });
  const flags = ['--sandbox', '--log', '/dev/stdout', '--env-file=a.env', '--env-file-if-exists', 'b.env'];
  const { code, stdout, stderr } = await stanchion(['run', ...flags, 'app.js'], { cwd });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /"type":"permissions"[^]*^one two$/m);
});

const OWN_PROC = ['--map-root-user', '--pid', '--fork', '--kill-child', '--mount-proc'];
const needsNamespaces = { skip: needsLandlock.skip || needs('namespaces').skip };

test('a child Node can read its own /proc, and never the variables of a process outside', needsNamespaces, async () => {
  const cwd = project({
    'stanchion.json': policy({}, { app: { run: ['node'] } }),
    'app.js': "require('child_process').fork('child.js', process.argv.slice(2));",
    // Node opens the file of --env-file before any guard is on, so only the kernel can refuse.
    'child.js': `const flags = ['--env-file', '/proc/' + process.argv[2] + '/environ', '-e', ''];
      const opens = require('child_process').spawnSync(process.execPath, flags).status === 0;
      try { console.log(opens, process.memoryUsage().rss > 0); } catch (error) { console.log(opens, error.code); }`,
  });
  const runAs = (user, ...flags) => {
    const shell = ['sh', '-c', '"$@" app.js $$; exit', 'sh', process.execPath, cli, ...RUN, ...flags];
    return start('unshare', [`--map-user=${user}`, ...shell], { cwd }).done;
  };
  const [free, bound, root] = await Promise.all([runAs(1000), runAs(1000, '--sandbox'), runAs(0, '--sandbox')]);
  assert.deepEqual([free.stdout, bound.stdout, bound.stderr], ['true true\n', 'false true\n', '']);
  assert.equal(root.stdout, 'false EACCES\n');
  assert.match(root.stderr, /child Node cannot read \/proc.*other than root/);
});

test('/proc stays readable once the kernel has emptied its cache', needsNamespaces, async () => {
  const cwd = project({
    'stanchion.json': policy({}, { app: { sys: true } }),
    'app.js': `const facts = () => [process.memoryUsage().rss > 0, require('os').cpus().length > 0];
      process.stdin.resume().on('end', () => console.error(JSON.stringify(facts())));
      console.log(facts());`,
  });
  // Remounting drops the cache of this private /proc alone, as a shortage of memory would.
  const script = 'mkfifo turn && "$@" <turn | { read started && mount -o remount /proc; } 3>turn';
  const args = [...OWN_PROC, 'sh', '-c', script, 'sh', process.execPath, cli, ...RUN, '--sandbox', 'app.js'];
  const { code, stderr } = await start('unshare', args, { cwd }).done;
  assert.deepEqual([code, stderr], [0, '[true,true]\n']);
});
