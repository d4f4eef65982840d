// The work really stops, and the capacity really returns.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { notApplicable } from '../support/needs.mjs';
import { TIMEOUT, resultOf, runProgram, startProgram } from './program.mjs';

const isRunning = (pid) =>
  /^State:\s+[^ZX\s]/m.test(fs.existsSync(`/proc/${pid}`) ? fs.readFileSync(`/proc/${pid}/status`, 'utf8') : '');

describe('recovery', { concurrency: 3 }, () => {
  async function readBehindFifos() {
    const names = Array.from({ length: 40 }, (_, index) => `fifo-${index}`);
    fifo(...names);
    let failed = 0;
    names.forEach((name) => fs.readFile(name, () => failed++));
    await fs.promises.readFile(__filename);
    console.log(`read with ${failed} failed`);
    process.exit(7);
  }

  test('a healthy read does not wait for blocked ones, and process.exit() works meanwhile', async () => {
    const { code, stdout } = await startProgram(readBehindFifos, { timeouts: { task: '1h' } }).done;
    assert.deepEqual({ code, stdout }, { code: 7, stdout: 'read with 0 failed\n' });
  });

  test('on plain Node it waits for ever', async () => {
    const { hung, stdout } = await startProgram(readBehindFifos, { guarded: false, deadlineMs: 1000 }).done;
    assert.deepEqual({ hung, stdout }, { hung: true, stdout: '' });
  });

  test('process.exit() works at once after blocking opens were queued', async () => {
    const run = startProgram(async () => {
      fifo('fifo');
      for (let count = 0; count < 20; count++) fs.readFile('fifo', () => {});
      process.exit(7);
    });
    assert.equal((await run.done).code, 7);
  });

  test('no descriptor or thread is left, and a late writer reaches no buffer', async () => {
    const result = await resultOf(
      async () => {
        fifo('a', 'b', 'c');
        const before = openFds();
        const fd = fs.openSync('a', 'r+');
        const holder = fs.openSync('b', 'r+');
        const buffer = Buffer.alloc(4);
        const calls = [
          () => promisify(fs.read)(fd, buffer, 0, 4, null),
          () => fs.promises.readFile('b'),
          () => promisify(fs.readFile)('b'),
          () => fs.promises.open('c'),
        ];
        const codes = await Promise.all(calls.map(outcome));
        await until(() => threads('stanchion-fs') < calls.length);
        fs.writeSync(fd, 'late');
        await sleep(30);
        const rest = Buffer.alloc(4);
        fs.readSync(fd, rest);
        [fd, holder].forEach((it) => fs.closeSync(it));
        return { codes, buffer: [...buffer], rest: String(rest), leaked: openFds() - before };
      },
      { timeouts: { slowFileBan: 'off' } },
    );
    assert.deepEqual(result, { codes: Array(4).fill(TIMEOUT), buffer: [0, 0, 0, 0], rest: 'late', leaked: 0 });
  });

  test('time in the queue does not count', async () => {
    const result = await resultOf(
      async () => {
        const { pbkdf2 } = require('node:crypto');
        // These fill the helpers' pool for a whole budget.
        const hogs = Array.from({ length: 4 }, () => outcome(() => promisify(pbkdf2)('p', 's', 2e9, 32, 'sha256')));
        const started = Date.now();
        const bytes = await promisify(require('node:zlib').brotliCompress)(Buffer.alloc(100_000));
        return {
          hogs: [...new Set(await Promise.all(hogs))],
          done: bytes.length > 0,
          waited: Date.now() - started > 1000,
        };
      },
      { timeouts: { task: '1s' } },
    );
    assert.deepEqual(result, { hogs: [TIMEOUT], done: true, waited: true });
  });

  const helpers = `fs.readdirSync('/proc').filter((pid) => {
    try { return fs.readFileSync('/proc/' + pid + '/status', 'utf8').includes('PPid:\\t' + process.pid + '\\n'); } catch { return false; }
  })`;

  test('a helper that ran over is gone, and the next call gets a new one', async () => {
    const result = await resultOf(`async () => {
      const { pbkdf2 } = require('node:crypto');
      const attack = () => outcome(() => promisify(pbkdf2)('p', 's', 2e9, 32, 'sha256'));
      const codes = [await attack(), await attack()];
      await until(() => ${helpers}.length === 0);
      return codes;
    }`);
    assert.deepEqual(result, [TIMEOUT, TIMEOUT]);
  });

  test('a helper sees no secret in its arguments or environment, and dies with its server', async () => {
    const run = startProgram(
      `async () => {
        require('node:crypto').pbkdf2('hunter2', 's', 2e9, 32, 'sha256', () => {});
        await sleep(100);
        return ${helpers};
      }`,
      { timeouts: { task: '20s' }, env: { API_TOKEN: 'hunter2' } },
    );
    const [, pid] = await run.waitFor(/\["(\d+)"\]/);
    const visible = ['cmdline', 'environ'].map((name) => fs.readFileSync(`/proc/${pid}/${name}`, 'utf8')).join();
    assert.doesNotMatch(visible, /hunter2|register/);
    assert.ok(isRunning(pid));
    await run.stop('SIGKILL');
    for (let tries = 0; tries < 500 && isRunning(pid); tries++) await sleep(10);
    assert.equal(isRunning(pid), false);
  });

  test("execSync's grandchildren are killed, and an earlier child is spared", async () => {
    const result = await resultOf(async () => {
      const bystander = spawn('sleep', ['20']);
      let pid;
      try {
        stanchion.runWithTimeout(() => require('node:child_process').execSync('sleep 20 & echo $!; wait'), 800);
      } catch (error) {
        pid = Number(error.stdout);
      }
      await sleep(20);
      return { pid, spared: bystander.signalCode === null && bystander.kill() };
    });
    assert.ok(result.pid > 0 && result.spared);
    assert.equal(isRunning(result.pid), false);
  });

  test(
    'a database still works after a query was stopped',
    notApplicable(!process.getBuiltinModule('node:sqlite'), 'this Node has no node:sqlite.'),
    async () => {
      const result = await resultOf(async () => {
        const database = new (require('node:sqlite').DatabaseSync)(':memory:');
        const count = database.prepare(
          'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) SELECT count(*) c FROM n',
        );
        return [await outcome(() => stanchion.runWithTimeout(() => count.get(1e15), 30)), count.get(5000).c];
      });
      assert.deepEqual(result, [TIMEOUT, 5000]);
    },
  );

  test('the program, its Workers and Stanchion itself may all lie on a remote mount', async () => {
    const { result, stderr } = await runProgram(
      async () => {
        fs.writeFileSync(
          'worker.cjs',
          "require('fs').readFile(__filename, () => require('fs').readFileSync(__filename))",
        );
        const worker = new (require('node:worker_threads').Worker)('./worker.cjs');
        await require('node:events').once(worker, 'online');
        // These take numbers that the Worker has used, and must outlive it.
        const fds = [];
        const opening = setInterval(() => fds.length < 200 && fds.push(fs.openSync(__filename)), 1);
        const [code] = await require('node:events').once(worker, 'exit');
        clearInterval(opening);
        return [code, fds.every((fd) => fs.fstatSync(fd).isFile()), require('node:zlib').gzipSync('a').length];
      },
      { timeouts: { task: '5s', remotePaths: ['/'] } },
    );
    assert.deepEqual([result, stderr], [[0, true, 21], '']);
  });

  test('an error says where a long call was made', async () => {
    const stack = await resultOf(
      () =>
        new Promise(function hashPassword(resolve) {
          require('node:crypto').pbkdf2('p', 's', 2e9, 32, 'sha256', (error) => resolve(error.stack));
        }),
    );
    assert.match(stack, /^TimeoutError: crypto.pbkdf2 ran over its budget of 100 ms\n +at hashPassword/);
  });

  test('a Worker has task timeouts, and can be terminated while a task is blocked', async () => {
    const result = await resultOf(async () => {
      const { Worker } = require('node:worker_threads');
      fifo('a', 'b');
      fs.writeFileSync(
        'worker.cjs',
        `const fs = require('node:fs');
         fs.readFile('a', (error) => {
           fs.readFile('b', () => {});
           require('node:worker_threads').parentPort.postMessage(error.code);
         });`,
      );
      const worker = new Worker('./worker.cjs');
      const [code] = await require('node:events').once(worker, 'message');
      await worker.terminate();
      await sleep(150);
      return code;
    });
    assert.equal(result, TIMEOUT);
  });
});
