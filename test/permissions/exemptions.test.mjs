// Node and Stanchion need no grants for their own work, and a package cannot pass its calls off as that work.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, node } from '../support/child.mjs';
import { notApplicable } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { assertAll, denialsIn, policy, probeProject, runApp, runPlain } from './support.mjs';

const env = { SECRET: 'hunter2' };
const lentFrames = () =>
  probeProject('lent-frames.cjs', {
    'stanchion.json': policy({ probe: { write: ['./scratch'] } }),
    'context.js': `module.exports = () => ({ exists: require('fs').existsSync, variable: (name) => process.env[name] });`,
    'scratch/file': '',
    secret: 'hunter2',
  });

test('a guarded function that Node or Stanchion calls for a package gets none of their freedom', async () => {
  assertAll(await runPlain(lentFrames(), { env }), 'ok');
  assertAll(await runApp(lentFrames(), [], { env }), 'EACCES');
});

const NODES_PERMISSION = ['--permission', '--allow-addons', '--allow-fs-read=*'];
const hasFlag = notApplicable(
  !process.allowedNodeEnvironmentFlags.has('--permission'),
  'this Node has no --permission.',
);

test("under Node's --permission, where they cannot be told apart, start-up says so", hasFlag, async () => {
  const cwd = project({ 'app.js': '', 'stanchion.json': policy({}) });
  const start = async (flags) => (await node([...flags, cli, 'run', 'app.js'], { cwd })).stderr;
  assert.match(await start(NODES_PERMISSION), /STANCHION_WEAK_EXEMPTIONS/);
  assert.equal(await start([]), '');
});

const NODES_OWN_WORK = `
  const assert = require('assert'), cluster = require('cluster'), dgram = require('dgram'), fs = require('fs');
  const { once } = require('events');
  const serve = () => Promise.all([
    once(require('net').createServer().listen(0, '127.0.0.1'), 'listening'),
    once(dgram.createSocket('udp4').bind(0, '127.0.0.1'), 'listening'),
  ]);
  if (cluster.isWorker) serve().then(() => process.exit(7));
  else (async () => {
    const seen = {};
    await fs.promises.cp('data/tree', 'data/copy', { recursive: true, preserveTimestamps: true });
    fs.cpSync('data/tree', 'data/second', { recursive: true, filter: () => true });
    await new Promise((resolve) => fs.rm('data/tree', { recursive: true }, resolve));
    seen.files = fs.readdirSync('data', { recursive: true }).sort();
    try { assert.ok(seen.files.length < 0); } catch ({ message }) { seen.source = message.includes('length < 0'); }
    console.time('work'), console.timeEnd('work'), performance.eventLoopUtilization();
    seen.colours = require('tty').WriteStream.prototype.getColorDepth();
    process.emitWarning('redirected');
    const receiver = dgram.createSocket('udp4').bind(0, '127.0.0.1');
    await once(receiver, 'listening');
    dgram.createSocket('udp4').send('queued', receiver.address().port, '127.0.0.1');
    seen.datagram = String((await once(receiver, 'message'))[0]);
    [seen.worker] = await once(cluster.fork(), 'exit');
    console.log(JSON.stringify(seen));
    process.exit();
  })();`;

test("what Node does for itself needs no grant, even where the app's are narrow", async () => {
  const app = { read: ['./data'], write: ['./data'], net: ['127.0.0.1', 'listen:127.0.0.1'], run: [process.execPath] };
  const files = { 'app.js': NODES_OWN_WORK, 'data/tree/inner/file': '', 'stanchion.json': policy({}, { app }) };
  const options = { env: { FORCE_COLOR: '2', NODE_OPTIONS: '--redirect-warnings=warnings --pending-deprecation' } };
  const [plain, guarded] = [project(files), project(files)];
  const expected = await runPlain(plain, options);
  assert.deepEqual([expected.source, expected.colours, expected.worker], [true, 8, 7]);
  assert.deepEqual(await runApp(guarded, [], options), expected);
  assert.deepEqual(denialsIn(guarded), []);
  assert.doesNotMatch(fs.readFileSync(path.join(guarded, 'warnings'), 'utf8'), /process\.binding/);
});
