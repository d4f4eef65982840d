// Nothing fails that plain Node would have served, and nobody is blamed for memory that is not theirs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { said } from '../timeouts/support.mjs';
import { FLAGS, logged, serveRoutes, statusOf, textOf } from './support.mjs';

const STREAM = `caught(async () => { for await (const chunk of zlib.createGunzip().end(zeros(400))) chunk.at(0); })`;

test('requests that come near a limit, or make much garbage, are served', async (t) => {
  const routes = {
    '/heap': `caught(() => Array.from({ length: 48 }, () => Array(MB / 8).fill(0)))`,
    '/resident': `caught(() => Buffer.alloc(240 * MB, 1).fill(2))`,
    '/garbage': `caught(() => { for (let round = 0; round < 30; round++) Buffer.alloc(50 * MB, 1), Array(MB).fill(round); })`,
    '/sparse': `caught(() => [new Uint8Array(2e9).fill(1, 0, 2 * MB), Object.assign(new Array(2e8), { 5: 1 })])`,
    '/stream': STREAM,
  };
  const server = await serveRoutes(
    t,
    Object.entries(routes).map(([route, work]) => `'${route}': ${work}`),
  );
  for (const route of [...Object.keys(routes), '/resident', '/heap'])
    assert.equal(await textOf(server, route), 'served', route);
  assert.deepEqual(server.events('memory'), []);
});

test('a stream that holds nothing is not blamed for a bomb beside it', async (t) => {
  const server = await serveRoutes(
    t,
    `'/stream': caught(async () => { while (!globalThis.isOver) for await (const chunk of zlib.createGunzip().end(zeros(40))) chunk.at(0); }),
    '/bomb': caught(() => zlib.createGunzip().end(zeros(2000)).toArray().finally(() => (globalThis.isOver = true)))`,
  );
  assert.deepEqual(await Promise.all([textOf(server, '/stream'), textOf(server, '/bomb')]), ['served', 'MemoryError']);
});

test('many bombs at once are all stopped, though none holds much', async (t) => {
  const server = await serveRoutes(t, `'/bomb': caught(() => zlib.createGunzip().end(zeros(2000)).toArray())`);
  const outcomes = await Promise.all(Array.from({ length: 12 }, () => textOf(server, '/bomb')));
  assert.deepEqual(outcomes, Array(12).fill('MemoryError'));
});

for (const [name, item] of Object.entries({
  'small objects': 'Array.from({ length: 10000 }, (_, id) => ({ id }))',
  'large arrays': 'Array(MB / 8).fill(0)',
})) {
  test(`a leak of ${name} is reported, fails no passer-by, and ends the process as on plain Node`, async (t) => {
    const server = await serveRoutes(
      t,
      `'/leak': (req, res) => { (globalThis.kept ??= []).push(${item}); res.end(); }`,
    );
    const statuses = new Set();
    for (let count = 0; count < 2000 && !statuses.has('cut off'); count++)
      statuses.add(await statusOf(server, '/leak'));
    assert.deepEqual([...statuses], [200, 'cut off']);
    assert.match((await server.done).stderr, /looks like a leak[^]*heap out of memory/);
    assert.deepEqual(
      server.events('memory').map(({ leak, request }) => [leak, request]),
      [[true, undefined]],
    );
  });
}

test('a leak of Buffers past the limit is reported once, and fails no passer-by', async (t) => {
  const server = await serveRoutes(
    t,
    `'/leak': (req, res) => { (globalThis.kept ??= []).push(Buffer.alloc(4 * MB, 1)); res.end(); }`,
  );
  for (let count = 0; count < 100; count++) assert.equal(await statusOf(server, '/leak'), 200);
  assert.deepEqual(
    (await logged(server, 'memory')).map(({ leak, kind }) => [leak, kind]),
    [[true, 'resident']],
  );
});

test('memory.request stops what holds more, and not what only passes through', async (t) => {
  const routes = `'/stream': ${STREAM},
    '/small': caught(() => Buffer.alloc(20 * MB, 1)),
    '/garbage': caught(() => { for (let round = 0; round < 20; round++) Buffer.alloc(20 * MB, 1), Array(MB).fill(round); }),
    '/buffer': caught(() => Buffer.alloc(60 * MB)),
    '/gathered': caught(() => zlib.createGunzip().end(zeros(120)).toArray()),
    '/objects': caught(() => Array.from({ length: 200 }, () => Array(MB / 8).fill(0)))`;
  const server = await serveRoutes(t, routes, { flags: FLAGS.slice(3), config: { memory: { request: '50MB' } } });
  for (const route of ['/stream', '/small', '/garbage']) assert.equal(await textOf(server, route), 'served', route);
  for (const route of ['/buffer', '/gathered', '/objects'])
    assert.equal(await textOf(server, route), 'MemoryError', route);
  assert.deepEqual(
    new Set(server.events('memory').map(({ kind, limitBytes }) => `${kind} ${limitBytes}`)),
    new Set([`request ${50 * 2 ** 20}`]),
  );
});

test('the built-ins that read a size first behave as on plain Node', async () => {
  const source = `let reads = 0;
    const big = 2 ** 21, show = (work) => { try { const value = work(); return [value.length, String(value.slice(0, 6)), value.at?.(-1)]; } catch (error) { return [error.name, error.code, error.message]; } };
    say([
      () => Buffer.alloc(4, 'ab', 'hex'), () => Buffer.alloc(big, 'ab'), () => Buffer.alloc(-1), () => Buffer.alloc(2 ** 60), () => Buffer.alloc(String(big)),
      () => new Buffer.alloc(2), () => Buffer.allocUnsafe(big).fill('ab', 'hex'), () => Buffer.alloc(big).fill(1, big + 1, -1), () => Buffer.allocUnsafeSlow(3).fill(7, 0, 3),
      () => new Uint16Array(big).fill(9, -2), () => Uint8Array.prototype.fill.call({ length: big }, 1), () => Uint8Array.prototype.fill.call(undefined),
      () => { const bytes = new Uint8Array(big + 1); bytes.set(new Uint8Array(big).fill(3), 1); return bytes; }, () => new Uint8Array(2).set(new Uint8Array(big)),
      () => Array(big).fill(1), () => Array(4).fill(1, 1, -1), () => Array.from(Array.prototype.fill.call({ length: 2 }, 5)),
      () => Array.from({ get length() { return ++reads; } }, (_, at) => at + reads), () => Array.from({ length: 2 ** 32 }), () => Array.from(null), () => Array.from('abc', function () { return this.x; }, { x: 1 }),
      () => [class extends Array {}.from([1]) instanceof Array, ...[[1], [2]].map((each) => Array.from.call(undefined, each))],
      () => 'a,b,c'.split(',', 2), () => 'a1b'.split(/\\d/), () => 'ab'.split(), () => String.prototype.split.call(null), () => 'ab,'.repeat(3e6).split(',', 3),
      () => [Array.from, Array.prototype.fill, ''.split, Uint8Array.prototype.set, Buffer.alloc].map(({ name, length }) => name + length),
      () => Object.keys(Array.prototype).concat(Object.keys(Buffer).includes('alloc')),
    ].map(show));`;
  assert.deepEqual(await said(source, { flags: [] }), await said(source, { plain: true }));
});

test('a regexp that stalls inside split is still stopped', async () => {
  assert.deepEqual(await said(`setTimeout(() => say(outcome(() => ('x'.repeat(50) + '?').split(/^(x+)+$/))));`), [
    'TimeoutError',
  ]);
});
