// A busy program's callbacks are sampled and not marked one by one. Each stall here begins while that is so.
import assert from 'node:assert/strict';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { cli, node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { HELPERS, serve } from './support.mjs';

const BUDGET_MS = 200;
const SAMPLING_SLOT = 12;

/**
 * `whenSampling` keeps the loop busy until the hooks have come off. A log would keep them on, so there is none.
 * The watchdog can put them back at any moment, so `work` is given the reading of the flag that let it start.
 */
const PRELUDE = `${HELPERS}
  const { remainingTime, runWithTimeout } = require('stanchion');
  const { state } = require(${JSON.stringify(`${packageRoot}/dist/host/interrupt.js`)}).interrupt();
  const whenSampling = (work) => new Promise((resolve) => {
    const turn = () => {
      const sampled = state[${SAMPLING_SLOT}];
      if (sampled) resolve(work?.(sampled));
      else setImmediate(turn);
    };
    // A loop that has never been idle is not sampled.
    const rest = () => (performance.eventLoopUtilization().idle > 0 ? setImmediate(turn) : setTimeout(rest, 20));
    setTimeout(rest, 20);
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
      ([name, stall]) => `await whenSampling(async (sampled) => {
          const start = performance.now();
          try { ${stall}; } catch (error) { say([${JSON.stringify(name)}, sampled, error.name, performance.now() - start >= ${BUDGET_MS - 1}]); }
        });`,
    );
    const { said } = await results(attempts.join('\n'), ['--watchdog', watchdog]);
    const expected = Object.keys(STALLS).map((name) => [name, 1, 'TimeoutError', true]);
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

test('continuations that one busy callback sets off have a budget each', async () => {
  const body = `
    await whenSampling();
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    const each = Array.from({ length: 8 }, async () => (await gate, outcome(() => burn(60))));
    await inCallback(open);
    say((await Promise.all(each)).includes('TimeoutError'));`;
  assert.deepEqual((await results(body)).said, [false]);
  assert.deepEqual((await results(body, ['--watchdog', 'precise'])).said, [false]);
});

for (const before of [0, 1200]) {
  test(`after ${before} requests, a stall in a handler gets 503, and with --crashes exit any other error ends the server`, async (t) => {
    const source = `require('http').createServer((request, response) => {
      if (request.url === '/stall') spin();
      if (request.url === '/bug') throw new RangeError('a bug');
      response.end();
    }).listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;
    const server = await serve(t, source, { flags: ['--timeout', `${BUDGET_MS}ms`, '--crashes', 'exit'] });
    const client = net.connect(server.port, '127.0.0.1');
    client.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n'.repeat(before));
    client.write('GET /stall HTTP/1.1\r\nHost: a\r\n\r\nGET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n');
    const statuses = (await text(client)).match(/(?<=HTTP\/1.1 )\d+/g);
    assert.deepEqual(statuses, [...Array(before).fill('200'), '503', '200']);

    await assert.rejects(server.get('/bug'));
    const { code, stderr } = await server.done;
    assert.equal(code, 1);
    assert.match(stderr, /RangeError: a bug\n +at .*app\.cjs:\d+/);
    assert.equal(stderr.includes("throw new RangeError('a bug')"), before === 0);
    assert.doesNotMatch(stderr, /throw error/);
  });
}
