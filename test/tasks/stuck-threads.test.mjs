// Threads that no signal frees: on a FUSE mount, and in the resolver.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, describe, test } from 'node:test';
import { TIMEOUT, resultOf, runProgram } from './program.mjs';
import { noStage, openStage } from './stage/stage.mjs';

const stage = noStage ? undefined : await openStage();

// One at a time, since a release frees every stalled call.
describe('stuck threads', { skip: noStage }, () => {
  after(() => stage.close());

  test('are counted, reported and capped, and the capacity returns with them', async () => {
    const { result, events } = await runProgram(
      async () => {
        const names = Array.from({ length: 6 }, (_, index) => `cap-${index}-stall-read.x`);
        [...names, 'healthy'].forEach((name) => fs.writeFileSync(`${backing}/${name}`, 'text'));
        const read = (name) => outcome(() => fs.promises.readFile(name, 'utf8'));
        const before = openFds();
        const codes = [];
        for (const name of names) codes.push(await read(`${mount}/${name}`));
        const local = await read(`${backing}/healthy`);
        await until(async () => (release(), (await read(`${mount}/healthy`)) === 'text'));
        await until(() => openFds() === before);
        return { codes, local, again: await read(`${mount}/${names[0]}`) };
      },
      { stage, timeouts: { maxStuckThreads: 3, task: '200ms' } },
    );
    const codes = [...Array(3).fill(TIMEOUT), ...Array(3).fill('stuck-threads')];
    assert.deepEqual(result, { codes, local: 'text', again: 'slow-file' });
    assert.deepEqual(
      events.filter(({ type }) => type === 'stuck-thread').map(({ count }) => count),
      [1, 2, 3],
    );
  });

  test('a late read touches no buffer, a late open leaks nothing, and a late write reaches no other file', async () => {
    const result = await resultOf(
      async () => {
        for (const operation of ['read', 'open', 'write'])
          fs.writeFileSync(`${backing}/late-stall-${operation}.x`, 'text');
        const before = openFds();
        const [reader, writer] = ['read', 'write'].map((name) => fs.openSync(`${mount}/late-stall-${name}.x`, 'r+'));
        const buffer = Buffer.alloc(4);
        const errors = await Promise.all(
          [
            promisify(fs.read)(reader, buffer, 0, 4, 0),
            fs.promises.open(`${mount}/late-stall-open.x`),
            promisify(fs.write)(writer, Buffer.alloc(3 << 20, 'w')),
          ].map((call) => call.catch(({ message }) => message)),
        );
        [reader, writer].forEach((fd) => fs.closeSync(fd));
        const others = ['a', 'b', 'c'].map((name) => fs.openSync(name, 'w'));
        await until(() => (release(), openFds() === before + others.length));
        return { errors, buffer: [...buffer], sizes: others.map((fd) => fs.fstatSync(fd).size) };
      },
      { stage, timeouts: { task: '200ms' } },
    );
    const errors = ['read', 'open', 'write'].map((name) => `fs.${name} ran over its budget of 200 ms`);
    errors[2] += ', and may still take effect';
    assert.deepEqual(result, { errors, buffer: [0, 0, 0, 0], sizes: [0, 0, 0] });
  });

  test('after a read that was left running, no transfer skips the bytes that it took', async () => {
    const result = await resultOf(
      async () => {
        fs.writeFileSync(`${backing}/place-stall-read.x`, 'abcdefgh');
        const name = `${mount}/place-stall-read.x`;
        const read = (fd, position) =>
          outcome(async () => String((await promisify(fs.read)(fd, Buffer.alloc(4), 0, 4, position)).buffer));
        const fd = fs.openSync(name, 'r+');
        const first = await read(fd, null);
        await until(() => (release(), /^pos:\s+4$/m.test(fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'))));
        // The file stalls no more under its new name.
        fs.renameSync(name, `${mount}/place.x`);
        const later = [
          await read(fd, null),
          await outcome(() => stanchion.withoutTimeout(() => fs.readFileSync(fd, 'utf8'))),
          await outcome(() => fs.writeSync(fd, 'x')),
        ];
        const positioned = await read(fd, 0);
        fs.closeSync(fd);
        return { first, later, positioned, reopened: await read(fs.openSync(`${mount}/place.x`), null) };
      },
      { stage, timeouts: { task: '500ms', slowFileBan: 'off' } },
    );
    const later = Array(3).fill('lost-position');
    assert.deepEqual(result, { first: TIMEOUT, later, positioned: 'abcd', reopened: 'abcd' });
  });

  test('exists and glob fail with the timeout, and do not say that a file is missing', async () => {
    const result = await resultOf(
      async () => {
        for (const folder of ['search/a', 'search/stall-readdir.x', 'found/a', 'found/b']) {
          fs.mkdirSync(`${backing}/${folder}`, { recursive: true });
          fs.writeFileSync(`${backing}/${folder}/file`, '');
        }
        fs.writeFileSync(`${backing}/is-stall-access.x`, '');
        const exists = (name) =>
          new Promise((resolve) => {
            const uncaught = ({ code }) => resolve(`uncaught ${code}`);
            process.removeAllListeners('uncaughtException').once('uncaughtException', uncaught);
            fs.exists(name, resolve);
          });
        const globs = [
          promisify(fs.glob ?? Boolean),
          (...args) => Array.fromAsync(fs.promises.glob(...args)),
          (...args) => stanchion.runWithTimeout(() => fs.globSync(...args), 500),
        ].filter(() => fs.glob);
        const search = (folder) => (glob) => outcome(async () => (await glob('**/file', { cwd: folder })).sort());
        const ask = async (folder, file) => [
          await exists(file),
          await outcome(() => promisify(fs.exists)(file)),
          ...(await Promise.all(globs.map(search(folder)))),
        ];
        const before = openFds();
        const stalled = await ask(`${mount}/search`, `${mount}/is-stall-access.x`);
        const healthy = await ask(`${mount}/found`, `${mount}/found/a/file`);
        const missing = await exists(`${mount}/missing`);
        // The kernel lets the stuck calls at the folder one after another, and the process cannot exit before them.
        await until(() => (release(), openFds() === before));
        return { stalled, healthy, missing };
      },
      { stage, flags: ['--no-warnings'], timeouts: { task: '500ms', slowFileBan: 'off' } },
    );
    const forEachGlob = (value) => Array(fs.glob ? 3 : 0).fill(value);
    assert.deepEqual(result, {
      stalled: [`uncaught ${TIMEOUT}`, TIMEOUT, ...forEachGlob(TIMEOUT)],
      healthy: [true, true, ...forEachGlob(['a/file', 'b/file'])],
      missing: false,
    });
  });

  test('lookups in a tarpit hold up no other, and leave no thread or socket', async () => {
    const result = await resultOf(
      async () => {
        const { lookup } = require('node:dns/promises');
        await lookup('localhost');
        const before = openFds();
        let failed = 0;
        const tarpitted = Array.from({ length: 20 }, (_, index) => lookup(`${index}.test`).catch(() => failed++));
        const { address } = await lookup('localhost');
        const failedFirst = failed;
        await Promise.all(tarpitted);
        const started = Date.now();
        await until(() => openFds() === before && threads('stanchion-dns') <= 1);
        // The resolver by itself gives up after ten seconds.
        return { address, failedFirst, failed, soon: Date.now() - started < 5000 };
      },
      { stage, timeouts: { task: '500ms' } },
    );
    assert.deepEqual(result, { address: '127.0.0.1', failedFirst: 0, failed: 20, soon: true });
  });

  test('lookups answer as on plain Node', async () => {
    async function lookups() {
      const dns = require('node:dns');
      const answers = [];
      for (const host of ['localhost', 'both.test', 'BOTH.test', 'bücher.test', '127.1', 'a..b', 'x'.repeat(300)]) {
        for (const options of [
          {},
          { family: 4 },
          { all: true },
          { all: true, order: 'ipv4first' },
          { all: true, order: 'ipv6first' },
        ]) {
          answers.push(
            await dns.promises.lookup(host, options).catch((error) => ({ ...error, message: error.message })),
          );
        }
      }
      answers.push(await new Promise((resolve) => dns.lookup('localhost', (...all) => resolve(all))));
      answers.push(await promisify(dns.lookupService)('127.0.0.1', 22), await dns.promises.lookupService('::1', 65000));
      await dns.promises.lookup('localhost');
      return answers;
    }
    const [plain, guarded] = await Promise.all(
      [false, true].map((guarded) => resultOf(lookups, { stage, guarded, timeouts: { task: '9s' } })),
    );
    assert.deepEqual(guarded, plain);
    assert.ok(plain.some(({ code }) => code === 'ENOTFOUND') && plain.some(({ address }) => address === '127.0.0.3'));
  });
});
