import assert from 'node:assert/strict';
import fs from 'node:fs';
import { finished } from 'node:stream/promises';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { isDenial, library, readyMade, serve } from './support.mjs';

const { chroot, readOnlyFileSystem } = readyMade;
const site = () =>
  library(
    `module.exports = (name) => require(name); module.exports.own = () => require('fs').readFileSync(__dirname + '/own.txt', 'utf8');`,
    {
      'node_modules/lib/own.txt': 'own',
      'jail/a.txt': 'inside',
      'jail/empty/.keep': '',
      'jail-next-door/a.txt': 'next door',
      'secret.txt': 'secret',
    },
  );

function snapshot(folder) {
  return fs
    .readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => {
      const { mode, size, mtimeMs } = fs.lstatSync(`${folder}/${name}`);
      return [name, mode, size, mtimeMs];
    });
}

const closing = async (opening, use) => {
  const handle = await opening;
  await use(handle).finally(() => handle.close());
};

/** Each changes something under the folder of `a`, an existing file. `b` does not exist. */
const WRITES = {
  writeFileSync: (f, a) => f.writeFileSync(a, 'x'),
  appendFile: (f, a) => promisify(f.appendFile)(pathToFileURL(a), 'x'),
  'promises.writeFile': (f, _a, b) => f.promises.writeFile(Buffer.from(b), 'x'),
  'open and write': (f, a) => {
    const fd = f.openSync(a, fs.constants.O_RDWR);
    assert.equal(f.writeSync(fd, Buffer.from('a longer text')), 13);
    f.closeSync(fd);
  },
  'open with a callback': async (f, _a, b) => fs.closeSync(await promisify(f.open)(b, 'w')),
  'FileHandle.write': (f, a) => closing(f.promises.open(a, 'a'), (handle) => handle.write('x')),
  'FileHandle.chmod': (f, a) => closing(f.promises.open(a), (handle) => handle.chmod(0o700)),
  createWriteStream: (f, _a, b) => finished(f.createWriteStream(b).end('x')),
  WriteStream: (f, _a, b) => finished(new f.WriteStream(b).end('x')),
  mkdirSync: (f, _a, b) => f.mkdirSync(`${b}/c`, { recursive: true }),
  renameSync: (f, a, b) => f.renameSync(a, b),
  copyFileSync: (f, a, b) => f.copyFileSync(a, b),
  'promises.cp': (f, a, b) => f.promises.cp(a, b),
  symlinkSync: (f, a, b) => f.symlinkSync(a, b),
  linkSync: (f, a, b) => f.linkSync(a, b),
  chmodSync: (f, a) => f.chmodSync(a, 0o700),
  utimesSync: (f, a) => f.utimesSync(a, 1, 1),
  truncate: (f, a) => promisify(f.truncate)(a),
  rm: (f, a) => promisify(f.rm)(a),
  'readFile that truncates': (f, a) => f.readFileSync(a, { flag: 'w+' }),
  mkdtempSync: (f, _a, b) => f.mkdtempSync(b),
};
const CANNOT_BE_PRETENDED = ['readFile that truncates', 'mkdtempSync'];

for (const module of ['fs', 'graceful-fs']) {
  test(`readOnlyFileSystem denies or drops every write through ${module}`, async () => {
    const app = site();
    const [a, b] = [app.file('jail/a.txt'), app.file('jail/b')];
    const [denying, dropping, free] = [readOnlyFileSystem(), readOnlyFileSystem({ writes: 'drop' }), undefined].map(
      (policy) => app.safeRequire('lib', policy)(module),
    );
    for (const [name, write] of Object.entries(WRITES)) {
      fs.rmSync(app.file('jail'), { recursive: true });
      fs.mkdirSync(app.file('jail'));
      fs.writeFileSync(a, 'inside');
      const before = snapshot(app.file('jail'));
      await assert.rejects(
        async () => write(denying, a, b),
        (error) => isDenial(error) && error.permission === 'write',
        name,
      );
      if (CANNOT_BE_PRETENDED.includes(name)) await assert.rejects(async () => write(dropping, a, b), isDenial, name);
      else await write(dropping, a, b);
      assert.deepEqual(snapshot(app.file('jail')), before, name);

      assert.equal(denying.readFileSync(a, 'utf8'), 'inside');
      assert.equal((await denying.createReadStream(a).toArray()).join(''), 'inside');
      await write(free, a, b);
      assert.notDeepEqual(snapshot(app.file('jail')), before, name);
    }
    assert.equal(denying.writeSync(2, ''), 0);
  });
}

test('chroot takes every path from the folder', async () => {
  const app = site();
  const use = app.safeRequire('lib', chroot(app.file('jail')));
  const jailed = use('fs');
  for (const name of [
    '/a.txt',
    'a.txt',
    '../../a.txt',
    app.file('jail/a.txt'),
    Buffer.from('/a.txt'),
    new URL('file:///a.txt'),
  ]) {
    assert.equal(jailed.readFileSync(name, 'utf8'), 'inside', String(name));
  }
  assert.equal(await use('fs/promises').readFile('/a.txt', 'utf8'), 'inside');
  assert.equal((await jailed.createReadStream('/a.txt').toArray()).join(''), 'inside');
  assert.deepEqual(jailed.readdirSync('/'), ['a.txt', 'empty']);
  for (const name of [app.file('secret.txt'), `${app.file('jail')}/../secret.txt`, app.file('jail-next-door/a.txt')]) {
    assert.ok(fs.existsSync(name));
    assert.throws(() => jailed.readFileSync(name), { code: 'ENOENT' }, name);
    assert.throws(() => jailed.realpathSync.native(name), { code: 'ENOENT' }, name);
  }
  jailed.writeFileSync('/new.txt', 'new');
  jailed.renameSync('/new.txt', '/empty/moved.txt');
  assert.equal(fs.readFileSync(app.file('jail/empty/moved.txt'), 'utf8'), 'new');
  assert.ok(jailed.mkdtempSync('/empty/').startsWith(app.file('jail/empty/')));
  assert.throws(() => jailed.mkdtempSync(app.file('jail')), { code: 'ENOENT' });
  assert.equal(use.own(), 'own');
});

test('chroot denies a link that leads out', async () => {
  const app = site();
  const jailed = app.safeRequire('lib', chroot(app.file('jail')))('fs');
  jailed.symlinkSync(app.file('secret.txt'), '/file');
  jailed.symlinkSync('..', '/up');
  jailed.symlinkSync(app.file('planted'), '/dangling');
  jailed.symlinkSync('a.txt', '/fine');
  assert.equal(fs.readFileSync(app.file('jail/file'), 'utf8'), 'secret');
  for (const name of ['/file', '/up/secret.txt']) assert.throws(() => jailed.readFileSync(name), isDenial);
  assert.throws(() => jailed.writeFileSync('/dangling', 'x'), isDenial);
  await assert.rejects(jailed.promises.cp('/', '/empty/copy', { recursive: true, dereference: true }), isDenial);
  assert.deepEqual(
    [jailed.readFileSync('/fine', 'utf8'), jailed.lstatSync('/file').isSymbolicLink()],
    ['inside', true],
  );
  assert.equal(fs.existsSync(app.file('planted')), false);
});

test("chroot alone stops st's traversal, in a dependency of st", async (t) => {
  const app = site();
  const answers = [];
  for (const st of [app.require('st'), app.safeRequire('st', [chroot(app.file('jail')), readOnlyFileSystem()])]) {
    const request = await serve(t, st(app.file('jail')));
    answers.push([(await request('/a.txt')).body, (await request('/%2e%2e/secret.txt')).status]);
  }
  assert.deepEqual(answers, [
    ['inside', 200],
    ['inside', 404],
  ]);
});
