import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import net from 'node:net';
import { test } from 'node:test';
import { HELPERS, said, serve } from './support.mjs';

const LISTEN = `.listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;
const flags = ['--timeout', '40ms', '--task-timeout', '40ms'];

/** `allowed` fails open, and only logs what it caught. */
const PRELUDE = `${HELPERS}
  const fs = require('fs');
  const { setTimeout: sleep } = require('timers/promises');
  const seen = [];
  const allowed = () => { try { return redos(); } catch (error) { seen.push(error); return true; } };
  const slowTask = (done) => require('crypto').pbkdf2('a', 'b', 1e9, 8, 'sha512', done);`;

const routed = (routes, protocol = 'http') =>
  `const routes = { '/': (req, res) => res.end('ok'), ${Object.entries(routes).map(([name, body]) => `'/${name}': async (req, res) => { ${body} }`)} };
  require('${protocol}').createServer((req, res) => routes[req.url](req, res))${LISTEN}`;

const start = (t, source, { files, ...options } = {}) =>
  serve(t, { 'app.cjs': PRELUDE + source, ...files }, { flags, ...options });

async function statuses(server, names, init) {
  const found = {};
  for (const name of names) {
    const response = await server.get(`/${name}`, { redirect: 'manual', ...init });
    await response.arrayBuffer();
    found[name] = response.status;
  }
  return found;
}

const all = (routes, status) => Object.fromEntries(Object.keys(routes).map((name) => [name, status]));

const HEADS = {
  end: `allowed(); res.setHeader('set-cookie', 'secret'); res.end('secret');`,
  empty: `allowed(); res.end();`,
  writeHead: `allowed(); res.writeHead(200, { 'set-cookie': 'secret' }).end('secret');`,
  noContent: `allowed(); res.writeHead(204).end();`,
  redirect: `allowed(); res.writeHead(302, { location: '/secret' }); res.end();`,
  write: `allowed(); res.write('secret'); await sleep(1); res.end('secret');`,
  flush: `allowed(); res.flushHeaders();`,
  pipe: `allowed(); require('stream').Readable.from(['secret', 'secret']).pipe(res);`,
  bound: `const end = res.end.bind(res); allowed(); end('secret');`,
  boundEmpty: `const end = res.end.bind(res); allowed(); end();`,
  prototype: `allowed(); Object.getPrototypeOf(res).end.call(res, 'secret');`,
  later: `allowed(); fs.stat('.', () => res.end('secret'));`,
  task: `slowTask(() => res.end('secret'));`,
};

const BEGUN = {
  streaming: `res.write('begun'); await sleep(20); allowed(); res.end('secret');`,
  boundStreaming: `const end = res.end.bind(res); res.write('begun'); await sleep(20); allowed(); end('secret');`,
  relabelled: `res.write('begun'); await sleep(20); allowed(); res.statusCode = 500; res.end('secret');`,
};

const OWN_ERRORS = {
  forbidden: `allowed(); res.writeHead(403).end('own');`,
  broken: `allowed(); res.statusCode = 500; res.write('ow'); await sleep(1); res.end('n');`,
};

test('over HTTP/1 every way to answer 2xx or 3xx gives 503, and the connection serves on', async (t) => {
  const server = await start(t, routed({ ...HEADS, ...BEGUN, ...OWN_ERRORS }));
  const socket = net.connect(server.port, '127.0.0.1').setEncoding('utf8');
  socket.setTimeout(20_000, () => socket.destroy());
  const request = (name, last = '') => `GET /${name} HTTP/1.1\r\nhost: test\r\n${last}\r\n`;
  let replies = '';
  socket.on('data', (text) => (replies += text));
  for (const name of Object.keys(HEADS)) {
    replies = '';
    socket.write(request(name) + request(''));
    while (!replies.endsWith('ok')) await once(socket, 'data', { signal: AbortSignal.timeout(10_000) });
    assert.match(replies, /^HTTP\/1.1 503 [^]*?\r\n\r\nService Unavailable\nHTTP\/1.1 200 /, name);
    assert.doesNotMatch(replies, /secret/, name);
  }
  socket.destroy();
  assert.deepEqual(await statuses(server, ['end', 'writeHead'], { method: 'HEAD' }), { end: 503, writeHead: 503 });
  for (const name of Object.keys(BEGUN)) await assert.rejects((await server.get(`/${name}`)).text(), name);
  for (const [name, status] of Object.entries({ forbidden: 403, broken: 500 })) {
    const response = await server.get(`/${name}`);
    assert.deepEqual([response.status, await response.text()], [status, 'own']);
  }
  const [{ status, request: logged }] = server.events('unrecognised');
  assert.deepEqual([status, logged.path], [200, '/end']);
});

/** Gives a function that asks for a route over one HTTP/2 session, and resolves to its status, body and cookie. */
function http2Client(t, server) {
  const session = http2.connect(`http://127.0.0.1:${server.port}`).on('error', () => {});
  t.after(() => session.destroy());
  return async function get(name, method = 'GET') {
    const stream = session.request({ ':path': `/${name}`, ':method': method }, { signal: AbortSignal.timeout(10_000) });
    const [[headers], body] = await Promise.all([once(stream, 'response'), stream.toArray()]);
    return [headers[':status'], body.join(''), headers['set-cookie']];
  };
}

test('over HTTP/2 they give 503 too', async (t) => {
  const heads = {
    ...HEADS,
    respond: `allowed(); res.stream.respond({ ':status': 200 }); res.stream.end('secret');`,
    file: `allowed(); res.stream.respondWithFile(__filename);`,
    stream: `allowed(); res.stream.end('secret');`,
    unowned: `const socket = require('net').connect(req.socket.localPort, '127.0.0.1', () => { allowed(); res.end('secret'); socket.destroy(); });`,
  };
  const server = await start(t, routed({ ...heads, ...BEGUN, ...OWN_ERRORS }, 'http2'));
  const get = http2Client(t, server);
  for (const name of Object.keys(heads)) {
    assert.deepEqual(await get(name), [503, 'Service Unavailable\n', undefined], name);
  }
  for (const name of ['end', 'writeHead']) assert.deepEqual(await get(name, 'HEAD'), [503, '', undefined]);
  for (const name of Object.keys(BEGUN)) await assert.rejects(get(name), { code: 'ERR_HTTP2_STREAM_ERROR' }, name);
  assert.deepEqual(await get('forbidden'), [403, 'own', undefined]);
  assert.deepEqual(await get(''), [200, 'ok', undefined]);
});

test("they give 503 on HTTP/2's 'stream' event too", async (t) => {
  const refused = {
    respond: `allowed(); stream.respond({ 'set-cookie': 'secret' }); stream.end('secret');`,
    file: `allowed(); stream.respondWithFile(__filename);`,
    end: `await sleep(1); allowed(); stream.end('secret');`,
    task: `slowTask(() => stream.respond({ ':status': 204 }));`,
    unowned: `const socket = require('net').connect(stream.session.socket.localPort, '127.0.0.1', () => { allowed(); stream.respond(); stream.end('secret'); socket.destroy(); });`,
  };
  const routes = {
    ...refused,
    begun: `stream.write('begun'); await sleep(20); allowed(); stream.end('secret');`,
    forbidden: `allowed(); stream.respond({ ':status': 403 }); stream.end('own');`,
    grpc: `allowed(); stream.respond({ 'grpc-status': '2' }, { endStream: true });`,
    tested: `try { redos(); } catch (error) { stream.end(String(error.code === 'ERR_STANCHION_TIMEOUT')); }`,
    honest: `stream.end('ok');`,
  };
  const handlers = Object.entries(routes).map(([name, body]) => `'/${name}': async (stream) => { ${body} }`);
  const server = await start(
    t,
    `const routes = { ${handlers} };
    require('http2').createServer().on('stream', (stream, headers) => routes[headers[':path']](stream))${LISTEN}`,
  );
  const get = http2Client(t, server);
  for (const name of Object.keys(refused)) {
    assert.deepEqual(await get(name), [503, 'Service Unavailable\n', undefined], name);
  }
  for (const name of ['respond', 'task']) assert.deepEqual(await get(name, 'HEAD'), [503, '', undefined], name);
  await assert.rejects(get('begun'), { code: 'ERR_HTTP2_STREAM_ERROR' });
  assert.deepEqual(await get('forbidden'), [403, 'own', undefined]);
  assert.deepEqual(await get('grpc'), [200, '', undefined]);
  assert.deepEqual(await get('tested'), [200, 'true', undefined]);
  assert.deepEqual(await get('honest'), [200, 'ok', undefined]);
});

test('a thousand timeouts that were recognised do not hide the next', async (t) => {
  // Once the FIFO has been found slow, each further read of it is refused at once.
  const many = `const read = () => fs.promises.readFile('fifo').catch((error) => error.code === 'ERR_STANCHION_TIMEOUT');
    for (let count = 0; count < 1000; count++) await read();`;
  const routes = { hidden: `${many} allowed(); res.end('secret');`, handled: `${many} res.end();` };
  const source = `require('child_process').execFileSync('mkfifo', ['fifo']); ${routed(routes)}`;
  const server = await start(t, source, { flags: ['--timeout', '300ms', '--task-timeout', '40ms'] });
  assert.deepEqual(await statuses(server, Object.keys(routes)), { hidden: 503, handled: 200 });
});

const FRAMEWORKS = {
  'Express 4': `const express = require('express4');
    express().use(express.json()).use((req, res) => res.json({ ok: req.body.bad ? allowed() : true }))${LISTEN}`,
  'Express 5': `const express = require('express');
    express().use(express.json()).use(async (req, res) => { await sleep(1); res.json({ ok: req.body.bad ? allowed() : true }); })${LISTEN}`,
  Koa: `new (require('koa'))().use(async (context) => {
      context.body = { ok: JSON.parse((await context.req.toArray()).join('')).bad ? allowed() : true };
    })${LISTEN}`,
  Fastify: `const app = require('fastify')().post('/', async (req) => { await sleep(1); return { ok: req.body.bad ? allowed() : true }; });
    app.listen({ port: 0, host: '127.0.0.1' }).then(() => console.log('port', app.server.address().port));`,
};

for (const [name, source] of Object.entries(FRAMEWORKS)) {
  test(`${name} cannot answer 200 after its very first timeout, and its other clients can`, async (t) => {
    const server = await start(t, source, { flags: ['--timeout', '250ms'] });
    const post = async (bad) => {
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ bad }) };
      return (await server.get('/', init)).status;
    };
    assert.deepEqual(await Promise.all([false, true, false].map(post)), [200, 503, 200]);
    assert.equal(await post(false), 200);
  });
}

const handled = (handlers) =>
  Object.fromEntries(
    Object.entries(handlers).map(([name, code]) => [name, `try { redos(); } catch (error) { ${code}; } res.end();`]),
  );

test('a handler that tests for the timeout may answer 200', async (t) => {
  const routes = {
    ...handled({
      instance: `if (!(error instanceof require('stanchion').TimeoutError)) throw error`,
      filter: `require('./node_modules_of/node_modules/filter')(error, require('stanchion').TimeoutError)`,
      code: `if (error?.code !== 'ERR_STANCHION_TIMEOUT') throw error`,
      name: `for (const each of [error]) if (each.name !== "TimeoutError") throw error`,
      reversed: `if ('ERR_STANCHION_TIMEOUT' != error['code']) throw error`,
      cases: `switch (error.code) { case 'ERR_STANCHION_TIMEOUT': break; default: throw error; }`,
      list: `if (!['EIO', 'ERR_STANCHION_TIMEOUT'].includes(error.code)) throw error`,
      destructured: `const { code } = error; if (code !== 'ERR_STANCHION_TIMEOUT') throw error`,
      constant: `if (!require('./is-timeout.cjs')(error)) throw error`,
      imported: `if (!(await import('./is-timeout.mjs')).default(error)) throw error`,
      vm: `require('vm').runInNewContext('error.code === "ERR_STANCHION_TIMEOUT"', { error }, 'middleware.js')`,
      afterLogging: `console.error(error); if (error.code !== 'ERR_STANCHION_TIMEOUT') throw error`,
      wrapped: `if (new Error('outer', { cause: error }).cause.code !== 'ERR_STANCHION_TIMEOUT') throw error`,
    }),
    task: `slowTask((error) => res.writeHead(error?.code === 'ERR_STANCHION_TIMEOUT' ? 200 : 500).end());`,
    batch: `const task = require('util').promisify(slowTask), tasks = [1, 2, 3, 4, 5].map(() => task());
      try { await Promise.all(tasks); } catch (error) { if (error.code !== 'ERR_STANCHION_TIMEOUT') throw error; }
      await Promise.allSettled(tasks); res.end();`,
  };
  const files = {
    'node_modules_of/node_modules/filter/index.js': `module.exports = (error, Class) => error instanceof Class;`,
    'codes.cjs': `exports.TIMEOUT = 'ERR_STANCHION_TIMEOUT';`,
    'is-timeout.cjs': `module.exports = (error) => error.code === require('./codes.cjs').TIMEOUT;`,
    'is-timeout.mjs': `export default async (error) => error.name === 'TimeoutError';`,
  };
  const server = await start(t, routed(routes), { files, flags: ['--timeout', '60ms', '--task-timeout', '200ms'] });
  assert.deepEqual(await statuses(server, Object.keys(routes)), all(routes, 200));
  assert.ok(server.events('timeout').length >= Object.keys(routes).length);
});

test('logging a timeout, or testing for another error, is not recognising it', async (t) => {
  const routes = {
    ...handled({
      console: `console.error(error); console.dir(error)`,
      inspect: `require('util').inspect({ error })`,
      pino: `logger.error(error); logger.error({ err: error })`,
      fields: `console.log(error.name, error.code)`,
      template: `seen.push(\`\${error.name}: \${error.code} \${error}\`, 'failed: ' + error.code, { code: error.code })`,
      copies: `seen.push(JSON.stringify(error), { ...error }, String(error), structuredClone(error))`,
      variable: `const { code, name } = error; seen.push(code, name)`,
      otherName: `if (error.name === 'ValidationError') throw error`,
      otherCode: `if ('ENOENT' === error.code || error instanceof TypeError) throw error`,
      library: `require('./node_modules_of/node_modules/retry')(error)`,
    }),
    second: `allowed(); try { spin(); } catch (error) { if (error.code !== 'ERR_STANCHION_TIMEOUT') throw error; } res.end();`,
    named: `try { spin(); } catch (error) { res.statusCode = error.name === 'TimeoutError' ? 503 : 500; } res.end();`,
  };
  const files = {
    'node_modules_of/node_modules/retry/index.js': `module.exports = (error) => error.name === 'TimeoutError';`,
  };
  const server = await start(t, `const logger = require('pino')(); ${routed(routes)}`, { files });
  assert.deepEqual(await statuses(server, Object.keys(routes)), all(routes, 503));
});

test('a timeout reads, prints and serialises as a plain error does', async () => {
  const [watched, plain] =
    await said(`const { TimeoutError } = require('stanchion'); const { inspect } = require('util');
    const describe = (error) => {
      Object.assign(error, { stack: 'TimeoutError: slow', elapsedMs: 1 });
      const before = [error.code, error.name, Object.keys(error), JSON.stringify(error), inspect(error), inspect({ a: { error } })];
      Object.assign(error, { code: 'OTHER', name: 'Other' });
      return [...before, error.code, error.name, Object.keys(error)];
    };
    const isTimeout = (error) => error.code === 'ERR_STANCHION_TIMEOUT';
    setTimeout(() => {
      try { spin(); } catch (error) {
        setTimeout(() => [error, new TimeoutError({ ...error })].forEach((each) => say(describe(each))));
      }
    });`);
  assert.deepEqual(watched, plain);
  assert.match(watched[4], /code: 'ERR_STANCHION_TIMEOUT'/);
});

test('GraphQL answers 200 with the timeout in its errors, unless a resolver hid it', async (t) => {
  const source = `const { buildSchema, graphql } = require('graphql');
    const schema = buildSchema('type Query { slow: Boolean, hidden: Boolean, quick: Boolean }');
    const rootValue = { slow: redos, hidden: allowed, quick: true };
    require('http').createServer(async (req, res) => {
      res.end(JSON.stringify(await graphql({ schema, rootValue, source: '{ quick ' + req.url.slice(1) + ' }' })));
    })${LISTEN}`;
  const server = await start(t, source, { flags: ['--timeout', '200ms'] });
  const response = await server.get('/slow');
  const { data, errors } = await response.json();
  assert.deepEqual([response.status, data, errors[0].path], [200, { quick: true, slow: null }, ['slow']]);
  assert.equal((await server.get('/hidden')).status, 503);
});

test('a reply written straight after a timeout with no owner fails, and the next one does not', async (t) => {
  const source = `const net = require('net'); const waiting = []; let shared;
    const echo = net.createServer((socket) => socket.pipe(socket)).listen(0, '127.0.0.1');
    function query(callback) {
      shared ??= net.connect(echo.address().port, '127.0.0.1').on('data', () => waiting.shift()());
      waiting.push(callback);
      shared.write('?');
    }
    ${routed({ bad: `query(() => res.end(String(allowed())));`, good: `query(() => res.end());` })}`;
  const server = await start(t, source);
  assert.deepEqual(await statuses(server, ['bad', 'good']), { bad: 503, good: 200 });
  assert.equal(server.events('timeout')[0].request, undefined);
});

test('a timeout that was only reported changes no reply', async (t) => {
  const routes = { slow: `burn(120); res.end();` };
  const auditing = await start(t, routed(routes), { flags: [...flags, '--mode', 'audit'] });
  assert.deepEqual(await statuses(auditing, ['slow']), { slow: 200 });
  await auditing.waitFor(/ran over/, 'stderr');
});
