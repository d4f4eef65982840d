// What a whole Node process sees: start, exit, Workers and libuv's pool.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const packages = path.join(import.meta.dirname, 'packages');

async function output(source, name = 'main.mjs') {
  const { code, signal, stdout, stderr } = await node([name], { cwd: project({ [name]: source }, { packages }) });
  assert.deepEqual({ code, signal, stderr }, { code: 0, signal: null, stderr: '' });
  return stdout.trim();
}

test('the process waits for a hash, and for nothing once it is done or aborted', async () => {
  const source = `const { bcrypt } = require('stanchion/crypto');
    bcrypt.hash('a', 8).then((hash) => console.log(hash.length));
    bcrypt.hash('a', 31, { signal: AbortSignal.timeout(20) }).catch(() => {});`;
  assert.equal(await output(source, 'main.cjs'), '60');
});

test('process.exit does not wait for a hash', async () => {
  const source = `import { bcrypt } from 'stanchion/crypto';
    bcrypt.hash('a', 31);
    setTimeout(() => (console.log('leaving'), process.exit()), 20);`;
  assert.equal(await output(source), 'leaving');
});

test('fs and DNS go on during a burst of hashes, where the bcrypt package holds them up', async () => {
  const burst = (name, cost) => `import bcrypt from '${name}';
    import dns from 'node:dns/promises';
    import fs from 'node:fs/promises';
    const salt = bcrypt.genSaltSync(${cost});
    let finished = 0;
    for (let count = 0; count < 16; count++) bcrypt.hash('a', salt).then(() => finished++);
    await Promise.all([fs.stat('.'), dns.lookup('localhost')]);
    console.log(finished);
    process.exit();`;
  assert.ok(Number(await output(burst('bcrypt', 8))) >= 10);
  assert.equal(await output(burst('stanchion/crypto/bcrypt', 31)), '0');
});

test('Workers can be terminated in any hash, though only they loaded the library', async () => {
  const source = `import { once } from 'node:events';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
    if (isMainThread) {
      for (const kind of ['async', 'sync', 'busy', 'busy']) {
        const worker = new Worker(new URL(import.meta.url), { workerData: kind });
        await once(worker, 'message');
        await sleep(20);
        await worker.terminate();
        await sleep(20);
      }
      console.log('survived');
    } else {
      const { bcrypt } = await import('stanchion/crypto');
      parentPort.postMessage('starting');
      if (workerData === 'sync') bcrypt.hashSync('a', 31);
      await Promise.all(Array.from({ length: 500 }, () => bcrypt.hash('a', workerData === 'busy' ? 4 : 31)));
    }`;
  assert.equal(await output(source), 'survived');
});

test('the library can be loaded twice in one thread, as Jest does', async () => {
  const source = `const first = require('stanchion/crypto');
    for (const file of Object.keys(require.cache)) delete require.cache[file];
    const copies = [first, require('stanchion/crypto')];
    Promise.all(copies.map(({ bcrypt }, index) => bcrypt.hash('a', 4 + index)))
      .then((hashes) => console.log(copies[0] === copies[1], ...hashes.map(first.bcrypt.getRounds)));`;
  assert.equal(await output(source, 'main.cjs'), 'false 4 5');
});

test('the addon checks its arguments again, whatever the glue let through', async () => {
  const source = `const addon = require(${JSON.stringify(path.join(packageRoot, 'dist/host/native.js'))}).loadNative('crypto');
    const values = [undefined, null, 'x', -1, 0, NaN, {}, new Float64Array(4), new Uint8Array(new SharedArrayBuffer(32)),
      ...[0, 1, 12, 16, 24, 32, 56, 60, 76, 88].map((length) => new Uint8Array(length))];
    let seed = 1;
    const pick = () => values[(seed = (seed * 48271) % 2147483647) % values.length];
    const statuses = new Set();
    for (const name of Object.keys(addon).filter((name) => name !== 'openMailbox')) {
      for (let call = 0; call < 10000; call++) statuses.add(addon[name](pick(), pick(), pick(), pick(), pick(), pick()));
    }
    console.log(statuses.has(2), statuses.has(9));`;
  // Status 2 is a refused argument, and 9 a panic.
  assert.equal(await output(source, 'main.cjs'), 'true false');
});

test('the doctor exercises each part', async () => {
  const source = `require(${JSON.stringify(path.join(packageRoot, 'dist/crypto/self-test.js'))}).selfTest()
    .then((results) => console.log(results.map(({ status }) => status).join()));`;
  assert.equal(await output(source, 'main.cjs'), 'covered,covered,covered,covered');
});
