import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { start } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { TIMEOUT, preload, resultOf, runProgram, startProgram } from './program.mjs';

describe('slow files', { concurrency: 3 }, () => {
  test('one that blocked for a whole budget is refused under any name, but can be removed and replaced', async () => {
    const { result, events } = await runProgram(async () => {
      fifo('slow', 'other');
      fs.linkSync('slow', 'alias');
      const read = (name) => outcome(() => fs.promises.readFile(name, 'utf8'));
      const seen = [
        await read('slow'),
        await read('slow'),
        await read('alias'),
        await outcome(() => fs.readFileSync('slow')),
      ];
      seen.push(await read('other'));
      await fs.promises.unlink('slow');
      await fs.promises.unlink('alias');
      fs.writeFileSync('slow', 'healthy');
      return [...seen, await read('slow')];
    });
    assert.deepEqual(result, [TIMEOUT, 'slow-file', 'slow-file', 'slow-file', TIMEOUT, 'healthy']);
    const { type, kind, operation, path } = events[0];
    assert.deepEqual(
      { type, kind, operation, path },
      { type: 'timeout', kind: 'task', operation: 'fs.open', path: 'slow' },
    );
  });

  test('a ban covers open descriptors, allows close, and ends', async () => {
    const result = await resultOf(
      async () => {
        const fd = fs.openSync(fifo('slow'), 'r+');
        const read = () => outcome(() => promisify(fs.read)(fd, Buffer.alloc(1), 0, 1, null));
        const seen = [await read(), await read(), await outcome(() => fs.closeSync(fd))];
        await until(async () => typeof (await outcome(() => fs.openSync('slow', 'r+'))) === 'number');
        return seen;
      },
      { timeouts: { slowFileBan: '1s' } },
    );
    assert.deepEqual(result, [TIMEOUT, 'slow-file', null]);
  });

  test("a Sync call bans only if it had a whole budget, and not its callback's last milliseconds", async () => {
    const result = await resultOf(
      async () => {
        fifo('slow');
        const read = () => outcome(() => fs.readFileSync('slow'));
        while (stanchion.remainingTime() > 150);
        const seen = [await read()];
        for (let round = 0; round < 2; round++) seen.push(await sleep(1).then(read));
        return seen;
      },
      { timeouts: { callback: '500ms', task: '400ms' } },
    );
    assert.deepEqual(result, [TIMEOUT, TIMEOUT, 'slow-file']);
  });

  test('listed paths, and calls inside withoutTimeout, may wait', async () => {
    const result = await resultOf(
      async () => {
        fs.mkdirSync('pipes');
        const names = ['pipes/a', 'pipes/b', 'lifted', 'lifted-too', 'unlisted'];
        fifo(...names);
        const slowly = (name) => spawn('sh', ['-c', `sleep 0.3; (printf a; sleep 0.3; printf b) > ${name}`]);
        stanchion.withoutTimeout(() => names.slice(0, 4).forEach(slowly));
        const reads = [
          () => fs.promises.readFile('pipes/a', 'utf8'),
          () => stanchion.withoutTimeout(() => fs.promises.readFile('lifted', 'utf8')),
          () => stanchion.withoutTimeout(() => promisify(fs.readFile)('lifted-too', 'utf8')),
          () => fs.promises.readFile('pipes/../unlisted', 'utf8'),
          () => sleep(30).then(() => fs.readFileSync('pipes/b', 'utf8')),
        ];
        return Promise.all(reads.map(outcome));
      },
      { timeouts: { callback: '150ms', waitForever: ['pipes'] } },
    );
    assert.deepEqual(result, ['ab', 'ab', 'ab', TIMEOUT, 'ab']);
  });

  for (const read of [
    'fs.readFileSync(0, "utf8")',
    'fs.readFileSync("/dev/stdin", "utf8")',
    'await fs.promises.readFile("/dev/stdin", "utf8")',
  ]) {
    test(`stdin may wait: ${read}`, async () => {
      const cwd = project({ 'main.mjs': `import fs from 'node:fs'; setImmediate(async () => console.log(${read}))` });
      const script = '(sleep 0.5; printf a; sleep 0.3; printf b) | "$@" main.mjs';
      const env = { STANCHION_TIMEOUT: '100ms', STANCHION_TASK_TIMEOUT: '100ms' };
      const { stdout, stderr } = await start('sh', ['-c', script, 'sh', process.execPath, ...preload], { cwd, env })
        .done;
      assert.equal(stdout, 'ab\n', stderr);
    });
  }

  test("a FIFO that takes over a regular file's descriptor number is still timed", async () => {
    const result = await resultOf(async () => {
      const read = (fd) => outcome(() => promisify(fs.read)(fd, Buffer.alloc(1), 0, 1, null));
      fifo('slow');
      const regular = fs.openSync(__filename);
      await read(regular);
      fs.closeSync(regular);
      const slow = fs.openSync('slow', 'r+');
      return [slow === regular, await read(slow)];
    });
    assert.deepEqual(result, [true, TIMEOUT]);
  });

  test('a terminal may wait', async () => {
    const run = startProgram(async () => {
      fs.read(fs.openSync('/dev/ptmx', 'r+'), (error) => console.log(error));
      await sleep(400);
      console.log('still waiting');
      process.exit();
    });
    assert.equal((await run.done).stdout, 'still waiting\n');
  });

  test('audit mode reports a slow task, and neither stops nor bans it', async () => {
    const { result, events } = await runProgram(
      async () => {
        fifo('slow');
        const read = async () => {
          const reading = fs.promises.readFile('slow', 'utf8');
          await sleep(300);
          fs.writeFileSync('slow', 'late');
          return reading;
        };
        return [await read(), await read()];
      },
      { config: { mode: 'audit' } },
    );
    assert.deepEqual(result, ['late', 'late']);
    assert.deepEqual([events[0].operation, events[0].enforced], ['fs.open', false]);
  });

  test('audit mode reports a slow Sync call, and a long hash, and stops neither', async () => {
    const { result, events } = await runProgram(
      async () => {
        const key = await promisify(require('node:crypto').pbkdf2)('p', 's', 1e6, 8, 'sha512');
        const output = execFileSync('sh', ['-c', 'sleep 0.5; echo late'], { encoding: 'utf8' });
        await sleep(100);
        return [key.length, output];
      },
      { config: { mode: 'audit' }, timeouts: { callback: '200ms', task: '20ms' } },
    );
    assert.deepEqual(result, [8, 'late\n']);
    assert.deepEqual(
      [
        ...new Set(events.filter(({ type }) => type === 'timeout').map(({ kind, enforced }) => `${kind} ${enforced}`)),
      ].sort(),
      ['callback false', 'task false'],
    );
  });

  test('a Blob of a FIFO is refused, where plain Node blocks its event loop', async () => {
    const read = async () => outcome(async () => (await fs.openAsBlob(fifo('slow'))).text());
    const [code, plain] = await Promise.all([
      resultOf(read),
      startProgram(read, { guarded: false, deadlineMs: 1000 }).done,
    ]);
    assert.deepEqual([code, plain.hung], ['ERR_STANCHION_SPECIAL_FILE', true]);
  });

  test('"off" leaves tasks alone', async () => {
    const result = await resultOf(
      async () => {
        const reading = fs.promises.readFile(fifo('slow'), 'utf8');
        await sleep(100);
        const pooled = threads('stanchion-fs');
        fs.writeFileSync('slow', 'late');
        return [await reading, pooled];
      },
      { timeouts: { task: 'off' } },
    );
    assert.deepEqual(result, ['late', 0]);
  });
});
