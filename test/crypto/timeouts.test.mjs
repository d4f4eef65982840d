import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node, stanchion, startNode, startStanchion } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';
import { poolThreads, until, untilHashing, untilIdle } from './pool-threads.mjs';

const PRELUDE = `const { runWithTimeout, withoutTimeout } = require('stanchion');
  const { bcrypt } = require('stanchion/crypto');
  const show = ({ name, kind, budgetMs, operation }) => console.log(name, kind, budgetMs, operation);
`;
const app = (source) => project({ 'app.js': PRELUDE + source });
const timeouts = (cwd) => readEvents(path.join(cwd, 'events.jsonl')).filter(({ type }) => type === 'timeout');
const runArgs = (...flags) => ['run', '--log', 'events.jsonl', ...flags, 'app.js'];

async function run(flags, source) {
  const cwd = app(source);
  const { code, stdout, stderr } = await stanchion(runArgs(...flags), { cwd });
  assert.equal(code, 0, stderr);
  return { printed: stdout.trim(), events: timeouts(cwd) };
}

test('without a budget, a cost-31 hash runs on', async () => {
  const cwd = app(`bcrypt.hash('a', 31).catch(show); console.log('started'); bcrypt.hashSync('a', 31);`);
  const child = startNode(['app.js'], { cwd });
  await child.waitFor(/started/);
  await new Promise((resolve) => setTimeout(resolve, 400));
  await untilHashing(child.child.pid);
  const { stdout, signal } = await child.stop();
  assert.deepEqual([stdout, signal], ['started\n', 'SIGKILL']);
});

test("a Sync hash stops at the callback's budget, and is reported once", async () => {
  const source = `setTimeout(function login() { try { bcrypt.hashSync('a', 31); } catch (error) { show(error); } });`;
  const { printed, events } = await run(['--timeout', '200ms'], source);
  assert.equal(printed, 'TimeoutError callback 200 bcrypt.hashSync');
  assert.deepEqual(
    events.map(({ operation, enforced }) => [operation, enforced]),
    [['bcrypt.hashSync', true]],
  );
  assert.match(events[0].stack, /at .*login .*app\.js/);
  assert.ok(events[0].elapsedMs >= 199);
});

test('runWithTimeout stops a Sync hash without the preload', async () => {
  const cwd = app(`try { runWithTimeout(() => bcrypt.hashSync('a', 31), 200); } catch (error) { show(error); }`);
  assert.equal((await node(['app.js'], { cwd })).stdout, 'TimeoutError callback 200 bcrypt.hashSync\n');
});

test('an async hash stops at the task budget, and its thread goes idle', async () => {
  const cwd = app(`bcrypt.hash('a', 31).catch(show); console.log('pid', process.pid); setTimeout(() => {}, 30_000);`);
  const child = startStanchion(runArgs('--task-timeout', '100ms'), { cwd });
  try {
    await child.waitFor(/TimeoutError task 100 bcrypt.hash\n/);
    await until(() => timeouts(cwd).length === 1);
    const [, pid] = await child.waitFor(/pid (\d+)/);
    assert.equal(poolThreads(pid).length, 1);
    await untilIdle(pid);
  } finally {
    await child.stop('SIGTERM');
  }
});

test('withoutTimeout lifts both budgets, but not timeoutMs', async () => {
  const source = `setTimeout(() => withoutTimeout(() => {
    bcrypt.hash('a', 31, { timeoutMs: 500 }).catch(show);
    try { bcrypt.hashSync('a', 31, { timeoutMs: 400 }); } catch (error) { show(error); }
  }));`;
  const { printed } = await run(['--timeout', '200ms', '--task-timeout', '100ms'], source);
  assert.equal(printed, 'TimeoutError task 400 bcrypt.hashSync\nTimeoutError task 500 bcrypt.hash');
});

test('audit mode reports each hash once, and lets it finish', async () => {
  const source = `setTimeout(async () => {
    const hash = bcrypt.hashSync('a', 13);
    console.log(await bcrypt.verify('a', hash));
  });`;
  const { printed, events } = await run(['--mode', 'audit', '--timeout', '150ms', '--task-timeout', '50ms'], source);
  assert.equal(printed, 'true');
  assert.deepEqual(
    events.map(({ kind, enforced }) => [kind, enforced]),
    [
      ['callback', false],
      ['task', false],
    ],
  );
});

test('a timeout that nobody catches fails one request, and the server goes on', async () => {
  const cwd = app(`const slow = bcrypt.hashSync('a', 4).replace('$04$', '$31$');
    const routes = { '/sync': () => bcrypt.verifySync('a', slow), '/async': () => bcrypt.verify('a', slow), '/': () => 'up' };
    const server = require('node:http').createServer(async (request, response) => response.end(await routes[request.url]()));
    server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`);
  const child = startStanchion(runArgs('--timeout', '300ms', '--task-timeout', '100ms'), { cwd });
  try {
    const [, port] = await child.waitFor(/port (\d+)/);
    const status = async (route) => (await fetch(`http://127.0.0.1:${port}${route}`)).status;
    assert.deepEqual([await status('/sync'), await status('/async'), await status('/')], [503, 503, 200]);
    await until(() => timeouts(cwd).length === 2);
    assert.deepEqual(
      timeouts(cwd).map(({ request }) => request.path),
      ['/sync', '/async'],
    );
  } finally {
    await child.stop('SIGTERM');
  }
});

test('a package with no permissions may use it', async () => {
  const cwd = project({
    'stanchion.json': { version: 1, permissions: { packages: {} } },
    'node_modules/login/package.json': { name: 'login' },
    'node_modules/login/index.js': `const bcrypt = require('stanchion/crypto/bcrypt');
      module.exports = () => bcrypt.compare('a', bcrypt.hashSync('a', 4));`,
    'app.js': `require('login')().then(console.log);`,
  });
  const { stdout, stderr } = await stanchion(['run', 'app.js'], { cwd });
  assert.equal(stdout, 'true\n', stderr);
});
