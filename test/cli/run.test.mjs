import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { cli, node, stanchion, startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';

const BUDGET = `setTimeout(() => { try { for (;;); } catch (error) { console.log(error.budgetMs); } });`;

for (const [entry, isMain] of [
  ['app.cjs', 'require.main === module'],
  ['app.mjs', 'import.meta.main'],
]) {
  test(`arguments, stdio and the exit code of ${entry} are those of plain Node`, async () => {
    const source = `process.stdin.pipe(process.stdout); console.error(process.argv.slice(1), ${isMain}); process.exitCode = 7;`;
    const options = { cwd: project({ [entry]: source }), input: 'piped' };
    const args = [entry, '--timeout', 'theirs', '--help', ''];
    const expected = await node(args, options);
    assert.deepEqual([expected.code, expected.stdout], [7, 'piped']);
    assert.deepEqual(await stanchion(['run', ...args], options), expected);
    assert.deepEqual(await stanchion(['run', '--no-warnings', ...args], options), expected);
  });
}

test('signals reach the program, with or without flags for Node', async () => {
  const cwd = project({
    'app.js': `process.on('SIGINT', () => process.exit(3)); setInterval(() => console.log('up'), 20);`,
  });
  for (const flags of [[], ['--max-old-space-size=200']]) {
    const ending = async (signal) => {
      const program = startStanchion(['run', ...flags, 'app.js'], { cwd });
      await program.waitFor(/up/);
      const { code, signal: received } = await program.stop(signal);
      return code ?? received;
    };
    assert.deepEqual(await Promise.all([ending('SIGINT'), ending('SIGTERM')]), [3, 'SIGTERM']);
  }
});

test('a process manager keeps its IPC channel', async () => {
  const cwd = project({ 'app.js': `process.send('ready', () => process.exit());` });
  const child = fork(cli, ['run', '--no-warnings', 'app.js'], { cwd, timeout: 20_000 });
  assert.equal((await once(child, 'message'))[0], 'ready');
});

test('the preload works through --import, --require and NODE_OPTIONS', async () => {
  const cwd = project({ 'app.js': BUDGET, 'stanchion.json': { timeouts: { callback: '30ms' } } });
  const runs = await Promise.all([
    node(['--import', 'stanchion/register', 'app.js'], { cwd }),
    node(['--require', 'stanchion/register', 'app.js'], { cwd }),
    node(['app.js'], { cwd, env: { NODE_OPTIONS: '--import stanchion/register' } }),
  ]);
  assert.deepEqual(
    runs.map(({ stdout }) => stdout),
    Array(3).fill('30\n'),
  );
});

test('a flag beats its variable, which beats the nearest config file', async () => {
  const root = project({
    'src/app.js': BUDGET,
    'stanchion.json': { timeouts: { callback: '30ms' } },
    'other.json': { timeouts: { callback: '35ms' } },
  });
  const budget = async (flags, env) =>
    Number((await stanchion(['run', ...flags, 'app.js'], { cwd: `${root}/src`, env })).stdout);
  const variable = { STANCHION_TIMEOUT: '40ms' };
  const budgets = [
    budget([]),
    budget(['--config', '../other.json']),
    budget([], variable),
    budget(['--timeout=0.05s'], variable),
  ];
  assert.deepEqual(await Promise.all(budgets), [30, 35, 40, 50]);
});

test('Workers start under flags that only a process can take', async () => {
  const cwd = project({ 'app.js': `new (require('worker_threads').Worker)('console.log(1)', { eval: true });` });
  const { stdout, stderr } = await stanchion(
    ['run', '--max-old-space-size=200', '--title=named', '--expose-gc', 'app.js'],
    { cwd },
  );
  assert.equal(stdout, '1\n', stderr);
});

test("Node's flags take their values after a space too, and a switch takes none", async () => {
  const cwd = project({
    'first.js': 'globalThis.first = true;',
    'app.js': `console.log(first, process.title, require('http').maxHeaderSize, process.argv.slice(2));`,
  });
  const args = '-r ./first.js --title named --max-http-header-size 999 --no-warnings app.js theirs'.split(' ');
  const expected = await node(args, { cwd });
  assert.equal(expected.stdout, "true named 999 [ 'theirs' ]\n");
  assert.deepEqual(await stanchion(['run', ...args], { cwd }), expected);
});
