// What a task has taken from the kernel, bytes or a descriptor, must not go missing.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { project } from '../support/project.mjs';
import { TIMEOUT, resultOf, runProgram } from './program.mjs';

test('a read that has taken bytes from a FIFO gives them, even if its thread is held up past the deadline', async () => {
  const library = path.join(project(), 'late-read.so');
  execFileSync('cc', ['-shared', '-fPIC', path.join(import.meta.dirname, 'stage/late-read.c'), '-o', library]);
  const result = await resultOf(
    async () => {
      const fd = fs.openSync(fifo('pipe'), 'r+');
      const read = () =>
        outcome(async () => String((await promisify(fs.read)(fd, Buffer.alloc(4), 0, 4, null)).buffer));
      fs.writeSync(fd, 'abcdefgh');
      const started = Date.now();
      return [await read(), Date.now() - started > 500, await read(), await read()];
    },
    { env: { LD_PRELOAD: library }, timeouts: { task: '300ms', slowFileBan: 'off' } },
  );
  assert.deepEqual(result, ['abcd', true, 'efgh', TIMEOUT]);
});

test('where no signal can end a read of a FIFO, no later read skips the bytes that it takes', async () => {
  const result = await resultOf(
    async () => {
      for (const signal of ['SIGURG', 'SIGSTKFLT']) process.on(signal, () => {});
      const [fd, writer] = [fs.openSync(fifo('pipe'), 'r+'), fs.openSync('pipe', 'w')];
      const read = () =>
        outcome(async () => String((await promisify(fs.read)(fd, Buffer.alloc(4), 0, 4, null)).buffer));
      const first = await read();
      fs.writeSync(writer, 'abcdefgh');
      return [first, await read()];
    },
    { timeouts: { task: '300ms', slowFileBan: 'off' } },
  );
  assert.deepEqual(result, [TIMEOUT, 'lost-position']);
});

test('a Worker that ends closes the descriptors that it would close on plain Node, and no others', async () => {
  async function main() {
    const { Worker } = require('node:worker_threads');
    const { once } = require('node:events');
    const countOpen = (name) => openFiles().filter((file) => file.endsWith(`/${name}`)).length;
    fs.writeFileSync(
      'worker.cjs',
      `const fs = require('node:fs'), { parentPort, workerData: name } = require('node:worker_threads');
       fs.closeSync(fs.openSync(name, 'r+'));
       fs.openSync(name, 'r+');
       fs.open(name, 'r+', async () => {
         globalThis.handle = await fs.promises.open(name, 'r+');
         await handle.close();
         // These two are still on their way when the Worker is terminated.
         if (name === 'terminated') [fs.open, fs.promises.open].forEach((open) => open(name, 'r+', undefined, () => {}));
         parentPort.postMessage('open');
         if (name === 'terminated') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
       });`,
    );
    fifo('ended', 'terminated', 'untracked');
    await once(new Worker('./worker.cjs', { workerData: 'untracked', trackUnmanagedFds: false }), 'exit');
    await once(new Worker('./worker.cjs', { workerData: 'ended' }), 'exit');
    const worker = new Worker('./worker.cjs', { workerData: 'terminated' });
    await once(worker, 'message');
    await until(() => countOpen('terminated') === 4);
    await worker.terminate();
    await until(() => countOpen('ended') + countOpen('terminated') === 0);
    return countOpen('untracked');
  }
  const { result, stderr } = await runProgram(main, { timeouts: { task: '5s', workers: true } });
  assert.deepEqual([result, stderr], [2, '']);
});
