import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { getEventListeners, once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { poolThreads, until, untilHashing, untilIdle } from './pool-threads.mjs';
import { TimeoutError, bcrypt, coded, entryUrl, secretbox } from './product.mjs';

const { waiting: _, ...defaults } = bcrypt.configure();
const hash = bcrypt.hashSync('a', 4);
const untilWaiting = (count) => until(() => bcrypt.configure().waiting === count);

/** Runs a test with its own limits, and a way to start hashes that would take days. */
function poolTest(name, limits, body) {
  test(name, async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const endless = (count) =>
      Array.from({ length: count }, () => bcrypt.hash('a', 31, { signal }).catch((error) => error));
    bcrypt.configure(limits);
    try {
      await body({ endless, controller });
    } finally {
      controller.abort();
      bcrypt.configure(defaults);
    }
  });
}

poolTest('an abort stops running and waiting hashes', { threads: 1 }, async ({ endless, controller }) => {
  const results = endless(20);
  await untilWaiting(16);
  await untilHashing();
  assert.equal(getEventListeners(controller.signal, 'abort').length, 1);
  controller.abort('the client left');
  for (const error of await Promise.all(results)) {
    assert.deepEqual([error.name, error.code, error.cause], ['AbortError', 'ABORT_ERR', 'the client left']);
  }
  assert.equal(bcrypt.configure().waiting, 0);
  await untilIdle();
  await assert.rejects(bcrypt.verify('a', hash, { signal: controller.signal }), { name: 'AbortError' });
});

poolTest('a finished hash lets go of its signal', {}, async ({ controller: { signal } }) => {
  assert.equal(await bcrypt.verify('a', hash, { signal }), true);
  assert.equal(getEventListeners(signal, 'abort').length, 0);
});

poolTest('a full queue refuses more, and recovers', { threads: 1, queueLimit: 4 }, async ({ endless, controller }) => {
  endless(4);
  await untilWaiting(0);
  const queued = Array.from({ length: 4 }, () => bcrypt.verify('a', hash));
  await assert.rejects(bcrypt.verify('a', hash), coded('BCRYPT_QUEUE_FULL'));
  controller.abort();
  assert.deepEqual(await Promise.all(queued), [true, true, true, true]);
  assert.equal(await bcrypt.verify('a', hash), true);
});

poolTest('a quick hash joins slow ones on the same thread', { threads: 1 }, async ({ endless }) => {
  endless(3);
  await untilWaiting(0);
  assert.equal(await bcrypt.verify('a', hash), true);
  await until(() => poolThreads().length === 1);
});

poolTest('the pool grows to its limit and no further', { threads: 3 }, async ({ endless }) => {
  endless(20);
  await untilWaiting(8);
  assert.equal(poolThreads().length, 3);
  assert.equal((await secretbox.async(new Uint8Array(1), new Uint8Array(24), new Uint8Array(32))).length, 17);
});

poolTest('time in the queue does not count', { threads: 1 }, async () => {
  const ahead = Array.from({ length: 4 }, () => bcrypt.hash('a', 31, { timeoutMs: 300 }).catch((error) => error));
  const behind = bcrypt.hash('a', 31, { timeoutMs: 100 }).catch((error) => error);
  const started = performance.now();
  assert.equal((await behind).budgetMs, 100);
  assert.ok(performance.now() - started >= 380);
  await Promise.all(ahead);
});

test('timeoutMs stops a cost-31 hash, and the error points at the caller', async () => {
  const isTimeout = (operation) => (error) => {
    assert.ok(error instanceof TimeoutError && error.elapsedMs >= 30);
    assert.deepEqual(
      [error.code, error.kind, error.budgetMs, error.operation],
      ['ERR_STANCHION_TIMEOUT', 'task', 30, operation],
    );
    assert.match(error.stack, /^TimeoutError: bcrypt.*pool\.test\.mjs/s);
    return true;
  };
  const slow = hash.replace('$04$', '$31$');
  assert.throws(() => bcrypt.hashSync('a', 31, { timeoutMs: 30 }), isTimeout('bcrypt.hashSync'));
  assert.throws(() => bcrypt.verifySync('a', slow, { timeoutMs: 30 }), isTimeout('bcrypt.verifySync'));
  await assert.rejects(bcrypt.verify('a', slow, { timeoutMs: 30 }), isTimeout('bcrypt.verify'));
  await untilIdle();
});

test('each caller keeps its async context', async () => {
  const storage = new AsyncLocalStorage();
  const inContext = (name) => storage.run(name, () => bcrypt.verify('a', hash).then(() => storage.getStore()));
  assert.deepEqual(await Promise.all(['first', 'second'].map(inContext)), ['first', 'second']);
});

test("terminating a Worker stops its hashes, and nobody else's", async () => {
  const source = `import(${JSON.stringify(entryUrl('./crypto'))}).then(({ bcrypt, secretbox }) => {
    bcrypt.hash('a', 31);
    for (let count = 0; count < 4; count++) secretbox.async(new Uint8Array(8e6), new Uint8Array(24), new Uint8Array(32));
    require('node:worker_threads').parentPort.postMessage('started');
  })`;
  const worker = new Worker(source, { eval: true });
  await once(worker, 'message');
  const own = bcrypt.hash('a', 9);
  await worker.terminate();
  assert.equal(bcrypt.verifySync('a', await own), true);
  await untilIdle();
});
