// The bundle of Stanchion's source, and the cache of its compiled code.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const isRoot = process.getuid() === 0;
const NOBODY = 65534;

/** It reports what came from the cache, and shows that a stall is stopped and that the next client is served. */
const SERVER = `const { compiled } = require('./dist/host/own-code.js');
  const wasCached = compiled.isAllFromCache;
  const server = require('http').createServer((request, response) => {
    if (request.url === '/stall') /^(a+)+$/.test('a'.repeat(40) + '!');
    response.end('fine');
  }).listen(0, '127.0.0.1', async () => {
    const get = (path) => new Promise((resolve) => {
      require('http').get({ port: server.address().port, host: '127.0.0.1', path }, (reply) => resolve(reply.statusCode));
    });
    const statuses = process.argv[2] ? [await get('/stall'), await get('/')] : undefined;
    console.log(JSON.stringify({ wasCached, statuses }));
    process.exit();
  });`;

/** A copy of the package that has never run. */
function freshCopy() {
  const root = project({ 'package.json': { type: 'commonjs' }, 'server.js': SERVER });
  const dist = path.join(root, 'dist');
  const filter = (file) => !/(\.(d\.ts|cache)|dist.addons)$/.test(file);
  fs.cpSync(path.join(packageRoot, 'dist'), dist, { recursive: true, filter });
  fs.symlinkSync(path.join(packageRoot, 'prebuilds'), path.join(root, 'prebuilds'));
  const caches = () => fs.readdirSync(dist).flatMap((name) => (name.endsWith('.cache') ? path.join(dist, name) : []));
  async function serve({ flags = [], stalls = false, ...options } = {}) {
    const args = [...flags, 'dist/cli/main.js', 'run', '--timeout', '200ms', 'server.js', ...(stalls ? ['stall'] : [])];
    const { stdout, stderr, code } = await node(args, { cwd: root, ...options });
    assert.equal(code, 0, stderr);
    if (!stalls) assert.equal(stderr, '');
    return JSON.parse(stdout);
  }
  return { root, dist, caches, serve };
}

test('the first start writes the cache, and the next uses it, is protected and writes nothing', async () => {
  const { caches, serve } = freshCopy();
  assert.equal((await serve()).wasCached, false);
  const [cache, ...others] = caches();
  assert.deepEqual(others, []);
  const written = fs.statSync(cache).ino;
  assert.deepEqual(await serve({ stalls: true }), { wasCached: true, statuses: [503, 200] });
  assert.equal(fs.statSync(cache).ino, written);

  // V8 refuses code that was made under other flags, so each set has a cache.
  const flags = ['--expose-gc'];
  assert.deepEqual([(await serve({ flags })).wasCached, (await serve({ flags })).wasCached], [false, true]);
  assert.equal((await serve()).wasCached, true);
});

test("a module's checkpoints come from the cache only while its text is the same", async () => {
  const { root, dist, caches } = freshCopy();
  const { openArchive } = createRequire(import.meta.url)(path.join(dist, 'host/archive.js'));
  const results = () =>
    Object.keys(openArchive(fs.readFileSync(caches()[0]).subarray(4)).places).filter((name) => name[0] === '=');
  // Only a checkpoint lets a timeout past a `catch` that ignores it.
  const STALL = 'exports.run = () => { try { for (;;); } catch {} return "swallowed"; };';
  const PADDING = `/*${'secret '.repeat(500)}*/`;
  const MAIN = `Array.prototype.toJSON = () => 'polluted';
    const { run } = require('./library.js');
    setTimeout(() => { try { console.log(run()); } catch (error) { console.log(error.name); } });`;
  async function start(source) {
    fs.writeFileSync(path.join(root, 'library.js'), source);
    const { stdout, stderr } = await node(['-r', './dist/register.js', '-e', MAIN], {
      cwd: root,
      env: { STANCHION_TIMEOUT: '100ms' },
    });
    assert.equal(stdout, 'TimeoutError\n', stderr);
    return results();
  }
  const first = await start(STALL + PADDING);
  assert.equal(first.length, 1);
  assert.deepEqual(await start(STALL + PADDING), first);
  assert.equal((await start(PADDING + STALL)).length, 2);
  assert.ok(!fs.readFileSync(caches()[0]).includes('secret secret'));
});

test('a cache that is damaged, of another release or open to others is not used, and is replaced', async () => {
  const { dist, caches, serve } = freshCopy();
  await serve();
  const [cache] = caches();
  const faults = {
    'changed bytes': () => fs.writeFileSync(cache, fs.readFileSync(cache).fill(7, 100_000, 100_100)),
    'cut short': () => fs.truncateSync(cache, 50_000),
    empty: () => fs.truncateSync(cache, 0),
    'another release': () => fs.appendFileSync(path.join(dist, 'bundle.txt'), '\n'),
    'writable by a group': () => fs.chmodSync(cache, 0o664),
    ...(isRoot && { "another user's": () => fs.chownSync(cache, NOBODY, NOBODY) }),
  };
  for (const [name, cause] of Object.entries(faults)) {
    cause();
    assert.equal((await serve()).wasCached, false, name);
  }
  assert.equal((await serve()).wasCached, true);
  assert.deepEqual(caches(), [cache]);
});

test('nothing is written where the package is read-only, or the cache is off', async (t) => {
  const { root, dist, caches, serve } = freshCopy();
  await serve({ env: { STANCHION_CODE_CACHE: 'off' } });
  assert.doesNotMatch(
    (await node(['--pending-deprecation', '-r', './dist/register.js', '-e', ''], { cwd: root })).stderr,
    /DEP/,
  );
  fs.chmodSync(root, 0o755);
  fs.chmodSync(dist, 0o555);
  t.after(() => fs.chmodSync(dist, 0o755));
  // Root may write anywhere, so it gives that up before it listens.
  if (isRoot) fs.writeFileSync(path.join(root, 'server.js'), `process.setuid(${NOBODY}); ${SERVER}`);
  assert.deepEqual(await serve({ stalls: true }), { wasCached: false, statuses: [503, 200] });
  assert.deepEqual(caches(), []);
});

test('the bundle holds the files of dist/ unchanged, and a server opens no other', async () => {
  const { root, dist, serve } = freshCopy();
  const { openArchive } = createRequire(import.meta.url)(path.join(dist, 'host/archive.js'));
  const bundle = openArchive(fs.readFileSync(path.join(dist, 'bundle.txt')));
  for (const name of Object.keys(bundle.places)) {
    assert.ok(bundle.bytesOf(name).equals(fs.readFileSync(path.join(dist, name))), name);
    if (name !== 'register.js') fs.rmSync(path.join(dist, name));
  }
  assert.deepEqual((await serve({ stalls: true })).statuses, [503, 200]);

  const everything = { log: 'events.jsonl', offenders: {}, permissions: {}, policies: { library: { membrane: true } } };
  fs.writeFileSync(path.join(root, 'stanchion.json'), JSON.stringify(everything));
  fs.writeFileSync(path.join(root, 'node_modules/library.js'), 'exports.answer = 42;');
  const { stdout, stderr } = await node(['-r', './dist/register.js', '-p', "require('library').answer"], { cwd: root });
  assert.equal(stdout, '42\n', stderr);
});
