// A busy program's callbacks are sampled and not marked one by one. Each stall here begins while that is so.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cli, node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { HELPERS } from './support.mjs';

const BUDGET_MS = 200;
const SAMPLING_SLOT = 13;

/** `whenSampling` keeps the loop busy until the hooks have come off. A log would keep them on, so there is none. */
const PRELUDE = `${HELPERS}
  const { remainingTime, runWithTimeout } = require('stanchion');
  const { state } = require(${JSON.stringify(`${packageRoot}/dist/host/interrupt.js`)}).interrupt();
  const whenSampling = () => new Promise((resolve) => {
    const turn = () => (state[${SAMPLING_SLOT}] ? resolve() : setImmediate(turn));
    setTimeout(turn, 20);
  });
  const inCallback = (work) => new Promise((resolve) => setImmediate(() => resolve(work())));`;

async function results(body, flags = []) {
  const cwd = project({ 'app.cjs': `${PRELUDE}\nsetTimeout(async () => { ${body} });` });
  const { code, stdout, stderr } = await node([cli, 'run', '--timeout', `${BUDGET_MS}ms`, ...flags, 'app.cjs'], {
    cwd,
  });
  assert.equal(code, 0, stderr);
  return { said: stdout.trim().split('\n').map(JSON.parse), stderr };
}

const STALLS = {
  loop: 'spin()',
  regexp: 'redos()',
  'blocking wait': 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000)',
  'await loop': 'for (;;) await null',
  'chain of ticks and promises': 'for (;;) await new Promise(process.nextTick)',
  'loop after an await': 'await null; spin()',
  'large JSON.stringify': 'let tree = [1]; for (let n = 0; n < 27; n++) tree = [tree, tree]; JSON.stringify(tree)',
};

for (const watchdog of ['lazy', 'precise']) {
  test(`${watchdog}: every kind of stall is stopped, and none early`, async () => {
    const attempts = Object.entries(STALLS).map(
      ([name, stall]) => `await whenSampling();
        await inCallback(async () => {
          const [start, sampled] = [performance.now(), state[${SAMPLING_SLOT}]];
          try { ${stall}; } catch (error) { say([${JSON.stringify(name)}, sampled, error.name, performance.now() - start >= ${BUDGET_MS - 1}]); }
        });`,
    );
    // The precise watchdog marks callbacks again at the first promise, so it may have left off sampling.
    const { said } = await results(attempts.join('\n'), ['--watchdog', watchdog]);
    const expected = Object.keys(STALLS).map((name, index) => [
      name,
      watchdog === 'lazy' ? 1 : said[index][1],
      'TimeoutError',
      true,
    ]);
    assert.deepEqual(said, expected);
  });
}

test('many short callbacks in one long turn are not stopped', async () => {
  const { said, stderr } = await results(`
    for (const schedule of [setImmediate, setTimeout]) {
      await whenSampling();
      const each = Array.from({ length: 12 }, () => new Promise((done) => schedule(() => done(outcome(() => burn(40))))));
      say([...new Set(await Promise.all(each))]);
    }`);
  assert.deepEqual({ said, stderr }, { said: [['finished'], ['finished']], stderr: '' });
});

test('time spent idle or stopped is not charged, and a stall after it is stopped', async () => {
  const { said } = await results(`
    const pause = 'kill -STOP ' + process.pid + '; sleep 0.5; kill -CONT ' + process.pid;
    await whenSampling();
    setTimeout(async () => {
      say(outcome(() => burn(100)));
      require('child_process').exec('sleep 0.2; ' + pause, async () => {
        await whenSampling();
        setTimeout(() => say(outcome(spin)), 700);
      });
      await whenSampling();
      for (const end = Date.now() + 900; Date.now() < end; ) await inCallback(() => { for (let n = 0; n < 1e5; n++); });
    }, 700);`);
  assert.deepEqual(said, ['finished', 'TimeoutError']);
});

test('budgets in code are those of the running callback, not of an earlier one', async () => {
  const { said } = await results(`
    await inCallback(() => outcome(spin));
    await whenSampling();
    say(await inCallback(() => remainingTime() > ${BUDGET_MS / 2}));
    await whenSampling();
    say(await inCallback(() => [outcome(() => runWithTimeout(spin, 10)), outcome(() => burn(50))]));`);
  assert.deepEqual(said, [true, ['TimeoutError', 'finished']]);
});

test('a call that cannot be cut short is still reported', async () => {
  const { stderr } = await results(`
    const shuffled = (length) => { const list = new Float64Array(length); for (let n = 0; n < length; n++) list[n] = (n * 7919) % 1000003; return list; };
    const list = require('stanchion').withoutTimeout(() => shuffled(12e6));
    await whenSampling();
    say(await inCallback(() => outcome(() => (list.sort(), String(list[0])))));`);
  assert.match(stderr, /ran over its budget of 200 ms/);
});
