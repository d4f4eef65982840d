// With no attack, every file call gives what plain Node gives, whether it stays with Node or runs on the pool.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isLineBefore } from '../support/node-version.mjs';
import { resultOf } from './program.mjs';

async function exercise() {
  const { AsyncLocalStorage } = require('node:async_hooks');
  const storage = new AsyncLocalStorage();
  const log = [];
  const shown = (value) => {
    if (value instanceof Error) return [value.name, value.message, Object.entries(value).sort()];
    if (value?.isFile && value.mode)
      return [
        typeof value.size,
        ...['mode', 'size', 'nlink', 'uid', 'blksize'].map((key) => String(value[key])),
        value.mtimeMs < 1e6 && String(value.mtimeMs),
      ];
    if (value?.isFile) return [String(value.name), value.isFile(), value.isSymbolicLink()];
    if (value?.bsize)
      return [Object.keys(value), ...['type', 'bsize', 'frsize', 'blocks', 'files'].map((key) => String(value[key]))];
    if (Array.isArray(value)) return value.map(shown);

    return value === undefined ? 'undefined' : value;
  };
  const forms = {
    sync: (name, args) => [fs[`${name}Sync`](...args)],
    promise: async (name, args) => [await (fs.promises[name] ?? promisify(fs[name]))(...args)],
    callback: (name, args) =>
      new Promise((resolve) => fs[name](...args, (...all) => resolve([...all, storage.getStore()]))),
  };
  fs.mkdirSync('data');
  for (const [form, invoke] of Object.entries(forms)) {
    const at = (name) => `data/${form}/${name}`;
    const call = async (name, ...args) => {
      const results = await storage.run(name, async () => invoke(name, args)).catch((error) => ['threw', error]);
      log.push([
        form,
        name,
        JSON.stringify(shown(results))
          .replaceAll(process.cwd(), '')
          .replace(/tmp-\w{6}/g, 'tmp-'),
      ]);
    };
    await call('mkdir', at('a/b'), { recursive: true });
    await call('mkdir', at('a/b'), { recursive: true });
    await call('mkdir', at('c'), 0o700);
    await call('writeFile', at('f'), 'héllo wörld');
    await call('writeFile', at('hex'), '6869', { encoding: 'hex', mode: '600', flag: 'wx' });
    await call('writeFile', at('big'), new Uint16Array(400_000).fill(0x6162));
    await call('writeFile', at('empty'), '');
    await call('appendFile', at('f'), Buffer.from('!'));
    await call('symlink', 'f', at('link'));
    await call('link', at('f'), at('hard'));
    await call('copyFile', at('f'), at('copy'));
    await call('copyFile', at('f'), at('copy'), fs.constants.COPYFILE_EXCL);
    await call('copyFile', at('f'), at('copy'), 'bad');
    await call('cp', at('a'), at('a2'), { recursive: true });
    await call('mkdtemp', at('c/tmp-'));
    await call('mkdtemp', at('missing/tmp-'));
    for (const name of ['f', 'hex', 'empty', 'link', 'a', 'missing', 'f/under', 'nul\0']) {
      const path = at(name);
      for (const args of [[], ['utf8']]) await call('readFile', path, ...args);
      for (const mode of [0, fs.constants.X_OK, 99, 'bad']) await call('access', path, mode);
      await call('utimes', path, 1.5, 2.25);
      await call('lutimes', path, 3, 4);
      await call('chmod', path, 0o750);
      await call('chown', path, -1, -1);
      await call('lchown', path, process.getuid(), -1);
      for (const options of [{}, { bigint: true }, { throwIfNoEntry: false }]) {
        for (const stat of ['stat', 'lstat', 'statfs']) await call(stat, Buffer.from(path), options);
      }
      for (const options of [{}, { withFileTypes: true }, { recursive: true }, 'buffer'])
        await call('readdir', path, options);
      await call('readlink', path, 'hex');
      await call('realpath', path);
      await call('mkdir', path, { recursive: true });
      await call('writeFile', path, 'x', { flag: 'wx' });
      log.push(fs.existsSync(path));
    }
    log.push(fs.readFileSync(at('big'), 'utf8').length, (await fs.promises.readFile(at('big'))).length);

    const fd = fs.openSync(at('f'), 'r+');
    const [buffer, words] = [Buffer.alloc(8), new Uint16Array(3)];
    await call('read', fd, buffer, 2, 4, 1);
    await call('read', fd, words, 1, 4, 2n);
    await call('readv', fd, [buffer, words], 5);
    await call('write', fd, 'ü', 3, 'latin1');
    await call('write', fd, 'tail');
    await call('write', fd, buffer, 1, 3, 20);
    await call('write', fd, Buffer.alloc(0));
    await call('writev', fd, [buffer, words]);
    await call('ftruncate', fd, 22);
    await call('fchmod', fd, 0o640);
    await call('fchown', fd, -1, -1);
    await call('futimes', fd, 5, 6);
    for (const name of ['fsync', 'fdatasync', 'fstat', 'readFile', 'close', 'close', 'fstat'])
      await call(name, name === 'readFile' ? at('f') : fd);
    for (const bad of [-1, 1.5, '3', 2 ** 31, null])
      for (const name of ['fstat', 'fsync', 'close']) await call(name, bad);
    const readOnly = fs.openSync(at('f'));
    await call('write', readOnly, 'x');
    await call('writeFile', form === 'promise' ? at('a') : readOnly, 'x');
    fs.closeSync(readOnly);

    await call('truncate', at('copy'), 3);
    await call('rename', at('copy'), at('moved'));
    await call('rename', at('copy'), at('moved'));
    for (const name of ['unlink', 'rmdir', 'unlink']) await call(name, at('moved'));
    await call('rmdir', at('a'));
    await call('rm', at('a'), { recursive: true });
    await call('readdir', at(''));
  }

  const handle = await fs.promises.open('data/handle', 'w+');
  await handle.writeFile('through a handle');
  log.push(await handle.read(Buffer.alloc(7), 0, 7, 0), shown(await handle.stat()), await handle.close(), handle.fd);
  for await (const entry of await fs.promises.opendir('data')) log.push(entry.isFile());
  await require('node:stream/promises').pipeline(
    fs.createReadStream('data/sync/big'),
    fs.createWriteStream('data/piped'),
  );
  log.push(fs.readFileSync('data/piped').equals(fs.readFileSync('data/sync/big')));

  // A slow but healthy FIFO, with more than it can hold at once.
  fifo('fifo');
  const reading = promisify(fs.readFile)('fifo');
  await sleep(40);
  await fs.promises.writeFile('fifo', Buffer.alloc(300_000, 'z'));
  log.push(
    (await reading).length,
    fs.readFileSync('/dev/null', 'utf8'),
    (await fs.promises.readFile('/proc/self/stat')).length > 0,
  );
  return { log, usedPool: threads('stanchion-fs') > 0 };
}

const timeouts = { callback: '20s', task: '20s' };
const plain = resultOf(exercise, { guarded: false });

/** Errors whose path only some earlier releases of Node give differently. The pool gives it as the others do. */
const QUIRKS = [
  (isLineBefore('22.22.3') || isLineBefore('24.13.1')) && /^promise,statfs,.*ENOENT.*nul/,
  isLineBefore('26.14') && /^(promise|callback),readFile,.*EISDIR/,
].filter(Boolean);
const withoutQuirks = (log) => log.filter((entry) => !QUIRKS.some((quirk) => quirk.test(entry)));

for (const [title, remotePaths] of [
  ["on Node's own path", []],
  ['on the pool', ['data']],
]) {
  test(`file calls ${title} match plain Node`, async () => {
    const guarded = await resultOf(exercise, { timeouts: { ...timeouts, remotePaths } });
    const [log, expected] = [guarded.log, (await plain).log].map(withoutQuirks);
    assert.ok(expected.length > 800 && guarded.usedPool);
    const differences = log.flatMap((entry, index) =>
      String(entry) === String(expected[index]) ? [] : [`${entry} IS NOT ${expected[index]}`],
    );
    assert.deepEqual(differences.slice(0, 8), []);
    assert.deepEqual(log, expected);
  });
}
