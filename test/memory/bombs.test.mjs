// Each shape of memory bomb gets a MemoryError, the memory returns, and the next client is served.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { describe, test } from 'node:test';
import { run } from '../timeouts/support.mjs';
import { FLAGS, LIMIT_MB, logged, serveRoutes, statusMb, statusOf, textOf } from './support.mjs';

const CATCHABLE = {
  'small objects': `() => { for (let head; ;) head = { head }; }`,
  'a growing array': `() => { for (const list = []; ;) list.push(list.length); }`,
  'a Map': `() => { for (const map = new Map(); ;) map.set('key' + map.size, [map.size]); }`,
  recursion: `() => (function tree(depth) { return depth && [tree(depth - 1), tree(depth - 1)]; })(40)`,
  'a parse of many values': `() => JSON.parse('[' + '{"a":[]},'.repeat(3e6) + '0]')`,
  Buffers: `() => { for (const list = []; ;) list.push(Buffer.alloc(65536, 1)); }`,
  'typed arrays': `() => { for (const list = []; ;) list.push(new Float64Array(1e5).fill(1)); }`,
  'a loop over one huge typed array': `() => { const bytes = new Uint8Array(2e9); for (let at = 0; at < 2e9; at += 512) bytes[at] = 1; }`,
  'one huge Buffer': `() => Buffer.alloc(1000 * MB, 1)`,
  'one huge typed array': `() => new Uint32Array(250 * MB).fill(1)`,
  'a concatenation': `() => Buffer.concat(Array(1000).fill(Buffer.alloc(MB)))`,
  'fill of a huge array': `() => new Array(2e8).fill(0)`,
  'Array.from a huge length': `() => Array.from({ length: 2e8 })`,
  'a split into many pieces': `() => 'x'.repeat(4e7).split('')`,
  'an await loop': `async () => { for (const list = []; ;) list.push(await Array(1000).fill(0)); }`,
  'objects over many callbacks': `async () => { for (const list = []; ; await turn()) list.push(Array.from({ length: 2000 }, (_, id) => ({ id }))); }`,
  'Buffers over many callbacks': `async () => { for (const list = []; ; await turn()) list.push(Buffer.from('x'.repeat(5e5))); }`,
  gunzipSync: `() => zlib.gunzipSync(zeros(2000))`,
  gunzip: `() => require('util').promisify(zlib.gunzip)(zeros(2000))`,
  'a gunzip stream': `() => zlib.createGunzip().end(zeros(2000)).toArray()`,
  'a gzip bomb through fetch': `async (req) => (await fetch('http://127.0.0.1:' + req.socket.localPort + '/upstream')).arrayBuffer()`,
};
const UNCAUGHT = {
  'a loop': CATCHABLE['small objects'],
  'a loop that swallows the error': `() => { for (const list = []; ;) try { for (;;) list.push(Array(1000).fill(0)); } catch (error) { list.error = error; } }`,
  'a chain of immediates': `() => { const list = []; (function grow() { list.push(Array(20000).fill(0)); setImmediate(grow); })(); }`,
  'an interval': `() => { const list = []; setInterval(() => list.push(Buffer.alloc(900000, 1)), 1); }`,
  'a stream with no error listener': `() => { const list = []; zlib.createGunzip().end(zeros(2000)).on('data', (chunk) => list.push(chunk)); }`,
};
const UPSTREAM = `'/upstream': (req, res) => res.setHeader('content-encoding', 'gzip').end(zeros(2000))`;

async function assertRecovered(server) {
  assert.equal(await statusOf(server, '/'), 200);
  assert.ok(statusMb(server, 'VmHWM') < LIMIT_MB, `${statusMb(server, 'VmHWM')} MB at the peak`);
  for (let waited = 0; statusMb(server, 'VmRSS') > LIMIT_MB * 0.6; waited += 50) {
    assert.ok(waited < 10_000, `${statusMb(server, 'VmRSS')} MB stay resident`);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  assert.deepEqual(
    server.events('memory').filter(({ leak }) => leak),
    [],
  );
}

describe('memory bombs', () => {
  for (const [name, work] of Object.entries(CATCHABLE)) {
    test(`${name}: the program catches a MemoryError`, async (t) => {
      const server = await serveRoutes(t, `'/bomb': caught(${work}), ${UPSTREAM}`);
      for (let round = 0; round < 2; round++)
        assert.equal(await textOf(server, '/bomb'), 'MemoryError', server.output.stderr);
      await assertRecovered(server);
    });
  }

  for (const [name, work] of Object.entries(UNCAUGHT)) {
    test(`${name}: with no handler its request gets 503`, async (t) => {
      const server = await serveRoutes(t, `'/bomb': ${work}`);
      for (let round = 0; round < 2; round++) assert.equal(await statusOf(server, '/bomb'), 503, server.output.stderr);
      await assertRecovered(server);
      assert.deepEqual(new Set(server.events('memory').map(({ request }) => request?.path)), new Set(['/bomb']));
    });
  }
});

for (const [name, work] of Object.entries(UNCAUGHT)) {
  test(`${name}: what it held can be collected before the next request`, async (t) => {
    const routes = `'/bomb': ${work},
      '/left': async (req, res) => { await turn(); gc(); gc(); const { heapUsed, external } = process.memoryUsage(); res.end(String((heapUsed + external) / MB)); }`;
    const server = await serveRoutes(t, routes, { flags: ['--expose-gc', ...FLAGS] });
    assert.equal(await statusOf(server, '/bomb'), 503);
    const left = Number(await textOf(server, '/left'));
    assert.ok(left < 30, `${left} MB are still alive`);
  });
}

test('a bomb over many callbacks is stopped in a process that was nearly full', async (t) => {
  const routes = `'/bomb': ${UNCAUGHT['a stream with no error listener']},
    '/leak': (req, res) => { (globalThis.kept ??= []).push(Buffer.alloc(4 * MB, 1)); res.end(); }`;
  const server = await serveRoutes(t, routes);
  while (statusMb(server, 'VmRSS') < LIMIT_MB - 50) assert.equal(await statusOf(server, '/leak'), 200);
  assert.equal(await statusOf(server, '/bomb'), 503);
  assert.ok(statusMb(server, 'VmHWM') < LIMIT_MB, `${statusMb(server, 'VmHWM')} MB at the peak`);
  assert.equal(await statusOf(server, '/'), 200);
});

test('plain Node dies of the heap, and with --memory-limit off so does a protected server', async (t) => {
  for (const options of [{ plain: true }, { flags: [FLAGS[0], '--memory-limit', 'off', '--timeout', '30s'] }]) {
    const server = await serveRoutes(t, `'/bomb': caught(${CATCHABLE['small objects']})`, options);
    assert.equal(await statusOf(server, '/bomb'), 'cut off');
    assert.match((await server.done).stderr, /heap out of memory/);
  }
});

test('a bomb is told from a leak in a heap that is smaller than the young generation', async (t) => {
  const bomb = `caught(() => { for (const list = []; ; ) list.push(Array(1000).fill(0.5)); })`;
  const config = { timeouts: { hotSpots: false } };
  const server = await serveRoutes(t, `'/bomb': ${bomb}`, {
    config,
    flags: ['--max-old-space-size=32', ...FLAGS.slice(1)],
  });
  for (let round = 0; round < 4; round++)
    assert.equal(await textOf(server, '/bomb'), 'MemoryError', server.output.stderr);
  await assertRecovered(server);
});

test('catch and finally run, though the code has been in one built-in since before memory ran short', async (t) => {
  const routes = `'/bomb': (req, res) => {
    const steps = [];
    try { Array.from({ length: 400 }, () => Array(MB / 8).fill(0)); } catch (error) { steps.push(error.code === 'ERR_STANCHION_MEMORY'); } finally { res.end(steps + ' finally'); }
  }`;
  const config = { memory: { request: '50MB' }, timeouts: { hotSpots: false } };
  const server = await serveRoutes(t, routes, { flags: FLAGS.slice(3), config });
  for (let round = 0; round < 12; round++) assert.equal(await textOf(server, '/bomb'), 'true finally');
});

for (const name of ['Buffers', 'small objects']) {
  test(`a bomb of ${name} is stopped while another request holds more`, async (t) => {
    const routes = `'/bomb': caught(${CATCHABLE[name]}),
      '/hold': (req, res) => { res.held = Array.from({ length: 27 }, () => Buffer.alloc(10 * MB, 1)); console.log('holding'); }`;
    const server = await serveRoutes(t, routes, { flags: FLAGS.slice(1) });
    const held = statusOf(server, '/hold');
    await server.waitFor(/holding/);
    assert.deepEqual([await textOf(server, '/bomb'), await held], ['MemoryError', 503]);
    assert.ok(statusMb(server, 'VmHWM') < LIMIT_MB, `${statusMb(server, 'VmHWM')} MB at the peak`);
    assert.equal(await statusOf(server, '/'), 200);
  });
}

test('an endless upload that is gathered is cut off', async (t) => {
  const server = await serveRoutes(
    t,
    `'/upload': (req) => { const chunks = []; req.on('data', (chunk) => chunks.push(chunk)); }`,
  );
  const socket = net
    .connect(server.port, '127.0.0.1')
    .on('error', () => {})
    .resume();
  socket.write('POST /upload HTTP/1.1\r\nhost: test\r\ncontent-length: 2000000000\r\n\r\n');
  const chunk = Buffer.alloc(2 ** 20);
  const closed = new Promise((resolve) => socket.on('close', resolve));
  for (let sent = 0; sent < 1500 && !socket.destroyed; sent++) {
    if (!socket.write(chunk)) await Promise.race([closed, once(socket, 'drain').catch(() => {})]);
  }
  assert.equal((await logged(server, 'memory'))[0].request.path, '/upload');
  await assertRecovered(server);
});

test('the error says what ran out and where, and swallowing it gives no success', async (t) => {
  const server = await serveRoutes(
    t,
    `'/facts': (req, res) => {
      try { (function hoard() { for (let head; ;) head = { head }; })(); } catch (error) {
        res.end(JSON.stringify({ ...error, is: error instanceof require('stanchion').MemoryError, name: error.name, statusCode: error.statusCode, top: error.stack.split('\\n')[1] }));
      }
    },
    '/swallowed': (req, res) => { try { Buffer.alloc(1000 * MB); } catch (error) { console.log(error.message); } res.end('fine'); }`,
  );
  const { usedBytes, limitBytes, top, ...facts } = JSON.parse(await textOf(server, '/facts'));
  assert.deepEqual(facts, { is: true, name: 'MemoryError', code: 'ERR_STANCHION_MEMORY', statusCode: 503 });
  assert.deepEqual([limitBytes, usedBytes > 0.8 * limitBytes, /at hoard /.test(top)], [64 * 2 ** 20, true, true]);
  assert.equal(await statusOf(server, '/swallowed'), 503);
  assert.deepEqual(
    server.events('memory').map(({ kind }) => kind),
    ['heap', 'resident'],
  );
});

test('in a job it is an uncaught error that names the remedy', async () => {
  const { code, stderr } = await run(`for (let head; ;) head = { head };`, { flags: FLAGS });
  assert.equal(code, 1);
  assert.match(stderr, /MemoryError: out of memory.*--max-old-space-size/);
});

test('audit mode reports a bomb, and lets it take its course', async (t) => {
  const routes = `'/heap': caught(${CATCHABLE['small objects']}), '/buffer': caught(() => Buffer.alloc(1000 * MB))`;
  const server = await serveRoutes(t, routes, { flags: [...FLAGS, '--mode', 'audit'] });
  assert.equal(await textOf(server, '/buffer'), 'served');
  assert.equal(await statusOf(server, '/heap'), 'cut off');
  assert.match((await server.done).stderr, /heap out of memory/);
  assert.deepEqual(
    server.events('memory').map(({ enforced, request }) => [enforced, request?.path]),
    [
      [false, '/buffer'],
      [false, '/heap'],
    ],
  );
});
