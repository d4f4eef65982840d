import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { test } from 'node:test';
import { start } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { HELPERS, run, serve } from './support.mjs';

const LISTEN = `.listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;
const flags = ['--timeout', '150ms'];
const tracked = (source, trackRequests = true) => ({
  'app.cjs': HELPERS + source,
  'stanchion.json': { timeouts: { trackRequests } },
});
const status = async (server, route, init) => (await server.get(route, init)).status;

const FRAMEWORKS = {
  'plain http': `require('http').createServer((req, res) => { work(req.url); res.end('ok'); })${LISTEN}`,
  'Express 4': `require('express4')().use((req, res) => { work(req.url); res.send('ok'); })${LISTEN}`,
  'Express 5': `require('express')().use(async (req, res) => { await null; work(req.url); res.send('ok'); })${LISTEN}`,
  Koa: `new (require('koa'))().use((context) => { work(context.url); context.body = 'ok'; })${LISTEN}`,
  Fastify: `const app = require('fastify')().get('/*', async (req) => (work(req.url), 'ok'));
    app.listen({ port: 0, host: '127.0.0.1' }).then(() => console.log('port', app.server.address().port));`,
};

for (const [name, source] of Object.entries(FRAMEWORKS)) {
  test(`${name} answers a stall with 503 and serves everyone else`, async (t) => {
    const server = await serve(t, `const work = (url) => ({ '/redos': redos, '/loop': spin })[url]?.(); ${source}`, {
      flags: ['--timeout', '250ms'],
    });
    const routes = ['/', '/redos', '/', '/loop', '/'];
    assert.deepEqual(await Promise.all(routes.map((route) => status(server, route))), [200, 503, 200, 503, 200]);
  });
}

const ROUTES = `const routes = {
    '/': (req, res) => res.end('ok'),
    '/sync': (req, res) => { res.setHeader('set-cookie', 'half=made'); spin(); },
    '/timer': () => setTimeout(redos, 1),
    '/await': async () => { await require('timers/promises').setTimeout(1); spin(); },
    '/body': (req) => req.resume().on('end', spin),
    '/streaming': (req, res) => { res.write('begun'); setTimeout(spin, 20); },
    '/answers-later': (req, res) => { setTimeout(() => { res.setHeader('a', 'b'); res.writeHead(200).end('late', () => say('replied')); }, 1); spin(); },
    '/after-reply': (req, res) => { res.end('ok'); spin(); },
  };
  const handler = (req, res) => routes[req.url.split('?')[0]](req, res);
  process.on('uncaughtException', () => process.exit(9)).on('unhandledRejection', () => process.exit(9));`;
const SERVER = `${ROUTES} require('http').createServer(handler)${LISTEN}`;

test('on plain Node one stall holds up every client', async (t) => {
  const server = await serve(t, SERVER.replace('spin(); },', `say('stalling'); spin(); },`), { plain: true });
  server.get('/sync').catch(() => {});
  await server.waitFor(/stalling/);
  await assert.rejects(server.get('/', { signal: AbortSignal.timeout(300) }), { name: 'TimeoutError' });
});

test('with tracking, the owner of an uncaught timeout gets 503 wherever it stalled', async (t) => {
  const server = await serve(t, tracked(SERVER), { flags });
  const sync = await server.get('/sync?token=secret');
  assert.deepEqual(
    [sync.status, sync.headers.get('set-cookie'), await sync.text()],
    [503, null, 'Service Unavailable\n'],
  );
  assert.equal(await status(server, '/timer'), 503);
  assert.equal(await status(server, '/await'), 503);
  assert.equal(await status(server, '/body', { method: 'POST', body: 'x'.repeat(2e5) }), 503);
  await assert.rejects((await server.get('/streaming')).text());
  assert.equal(await status(server, '/answers-later'), 503);
  await server.waitFor(/replied/);
  assert.equal(await status(server, '/'), 200);
  assert.deepEqual(server.events('timeout')[0].request, { method: 'GET', path: '/sync', address: '127.0.0.1' });
});

test('a connection stays usable after a stall in one of its requests', async (t) => {
  const server = await serve(t, SERVER, { flags });
  const socket = net.connect(server.port, '127.0.0.1').setEncoding('utf8');
  const request = (route, last = '') => `GET ${route} HTTP/1.1\r\nhost: test\r\n${last}\r\n`;
  socket.write(request('/after-reply') + request('/sync') + request('/', 'connection: close\r\n'));
  const replies = (await socket.toArray()).join('');
  assert.deepEqual(replies.match(/(?<=HTTP\/1.1 )\d+/g), ['200', '503', '200']);
});

test('with default settings the very first timeout gets 503 after a timer, a tick or an await', async (t) => {
  const more = `routes['/mixed'] = async () => {
      await require('fs/promises').stat('.');
      require('timers').setImmediate(() => process.nextTick(() => queueMicrotask(spin)));
    };
    routes['/parsed'] = (req) => req.resume().on('end', async () => { await null; setTimeout(spin); });`;
  const server = await serve(t, SERVER + more, { flags });
  for (const route of ['/mixed', '/parsed', '/timer', '/await']) {
    assert.equal(await status(server, route, { method: 'POST', body: 'x' }), 503);
  }
});

test('a request is freed once answered, though a timer that it started lives on', async (t) => {
  const source = `require('v8').setFlagsFromString('--expose-gc'); const gc = require('vm').runInNewContext('gc'); let first;
    routes['/cached'] = async (req, res) => { first = new WeakRef(req); await null; setTimeout(() => {}, 1e6); res.end(); };
    routes['/freed'] = (req, res) => { gc(); res.end(String(first.deref() === undefined)); };`;
  const server = await serve(t, SERVER + source, { flags: [] });
  await (await server.get('/cached')).text();
  assert.equal(await (await server.get('/freed')).text(), 'true');
});

test('an error that wraps a timeout is contained like one', async (t) => {
  const source = `const { Liquid } = require('liquidjs');
    const wrap = (wrapper) => () => { try { spin(); } catch (error) { throw wrapper(error); } };
    const trap = () => process.exit(8);
    routes['/liquid'] = (req, res) => res.end(new Liquid().parseAndRenderSync('{% for a in (1..9999) %}{% for b in (1..9999) %}{% endfor %}{% endfor %}'));
    routes['/cause'] = () => setTimeout(wrap((cause) => new Error('outer', { cause: new Error('inner', { cause }) })));
    routes['/any'] = () => Promise.any([Promise.reject(new Error('other')), Promise.resolve().then(spin)]);
    routes['/tangled'] = wrap((parent) => {
      const error = Object.defineProperty(new Error('outer'), 'getter', { get: trap });
      return Object.assign(error, { proxy: new Proxy(new Error(), { ownKeys: trap, getPrototypeOf: trap }), self: error, again: error, parent });
    });
    routes['/ordinary'] = () => { throw new Error('outer', { cause: new Error('inner') }); };`;
  const server = await serve(t, SERVER + source, { flags });
  for (const route of ['/liquid', '/cause', '/any', '/tangled']) assert.equal(await status(server, route), 503, route);
  assert.equal(await status(server, '/'), 200);
  assert.equal(await status(server, '/ordinary'), 500);
});

test("an I/O callback's timeout has an owner from the first on, unless tracking is off", async (t) => {
  const source = `${SERVER} routes['/file'] = () => require('fs').stat('.', spin);`;
  for (const [setting, answered] of [
    ['auto', [true, true]],
    [false, [false, false]],
  ]) {
    const server = await serve(t, tracked(source, setting), { flags });
    server.get('/file').catch(() => {});
    await server.waitFor(/contained/, 'stderr');
    await server.get('/');
    server.get('/file').catch(() => {});
    await server.waitFor(/contained[^]*contained/, 'stderr');
    await server.get('/');
    assert.deepEqual(
      server.events('contained').map((event) => event.answered),
      answered,
    );
  }
});

test('a wrapper of process.emit that exits on uncaught errors, as source-map-support has, sees no timeout', async (t) => {
  const wrapper = `const { emit } = process;
    process.emit = function (...args) { return args[0] === 'uncaughtException' ? process.exit(7) : emit.apply(this, args); };
    const crash = () => { throw new Error('ordinary'); };
    let isDue; setInterval(() => isDue && crash(), 5);
    routes['/owned'] = () => setTimeout(crash);
    routes['/ordinary'] = () => (isDue = true);`;
  const server = await serve(t, tracked(SERVER + wrapper), { flags });
  assert.deepEqual([await status(server, '/timer'), await status(server, '/timer')], [503, 503]);
  assert.equal(await status(server, '/owned'), 500);
  await assert.rejects(server.get('/ordinary'));
  assert.equal((await server.done).code, 7);
});

/** A shared key needs no certificate. */
const TLS = { ciphers: 'PSK+HIGH', maxVersion: 'TLSv1.2' };
const HTTPS_SERVER = `${ROUTES}
  require('https').createServer({ ...${JSON.stringify(TLS)}, pskCallback: () => Buffer.from('key') }, handler)${LISTEN}`;

async function post(client, { port }, path, options) {
  const request = client.request({
    host: '127.0.0.1',
    port,
    path,
    method: 'POST',
    signal: AbortSignal.timeout(10_000),
    ...TLS,
    pskCallback: () => ({ psk: Buffer.from('key'), identity: 'test' }),
    checkServerIdentity() {},
    ...options,
  });
  const [response] = await once(request.end('body'), 'response');
  return response.resume().statusCode;
}

test('a body listener has an owner in a program that loads https and not http', async (t) => {
  assert.equal(await post(https, await serve(t, HTTPS_SERVER, { flags }), '/body'), 503);
});

for (const [name, client, source] of [
  ['http', http, SERVER],
  ['https', https, HTTPS_SERVER],
]) {
  test(`${name} requests are owned and refused behind a tracer that was preloaded first`, async (t) => {
    const files = {
      'app.cjs': HELPERS + source,
      'stanchion.json': { offenders: { strikes: 2 } },
      'tracer.cjs': `const { prototype } = require('${name}').Server, { emit } = prototype;
        prototype.emit = function (...args) { if (args[0] === 'request') console.log('traced'); return emit.apply(this, args); };`,
    };
    const server = await serve(t, files, { flags, env: { NODE_OPTIONS: '--require ./tracer.cjs' } });
    const statuses = [];
    for (const route of ['/', '/sync', '/timer', '/']) statuses.push(await post(client, server, route));
    assert.deepEqual(statuses, [200, 503, 503, 429]);
    await server.waitFor(/traced/);
  });
}

const UPLOADS = `${ROUTES}
  const { Writable, pipeline } = require('stream');
  routes['/chunks'] = (req) => req.on('data', spin).on('end', () => say('whole'));
  routes['/accepted'] = (req, res) => req.on('data', () => (res.writableEnded || res.writeHead(202).end(), spin()));
  routes['/piped'] = (req) => pipeline(req, new Writable({ write: () => setImmediate(spin) }), (error) => say(error.code));`;

test('the rest of an upload that stalled cannot stall again, or block the next request', async (t) => {
  const server = await serve(t, tracked(`${UPLOADS} require('http').createServer(handler)${LISTEN}`), { flags });
  for (const [route, expected] of [
    ['/chunks', /^HTTP\/1.1 503 [^]*connection: close/i],
    ['/piped', /^HTTP\/1.1 503 [^]*connection: close/i],
    ['/accepted', /^HTTP\/1.1 202 /],
  ]) {
    const socket = net.connect(server.port, '127.0.0.1').setEncoding('utf8');
    const headers = `POST ${route} HTTP/1.1\r\nhost: test\r\ntransfer-encoding: chunked\r\n\r\n`;
    socket.write(headers + '1\r\nx\r\n'.repeat(3));
    // The upload never ends, so it is the server that closes.
    assert.match((await socket.toArray()).join(''), expected);
  }
  await server.waitFor(/ERR_STREAM_PREMATURE_CLOSE/);
  assert.equal(await status(server, '/'), 200);
  assert.equal(server.events('timeout').length, 3);
});

test('over HTTP/2 the rest of such an upload is discarded, and a reply that is cut off ends in an error', async (t) => {
  const server = await serve(t, tracked(`${UPLOADS} require('http2').createServer(handler)${LISTEN}`), { flags });
  const session = http2.connect(`http://127.0.0.1:${server.port}`).on('error', () => {});
  const signal = AbortSignal.timeout(10_000);
  t.after(() => session.destroy());
  for (const route of ['/chunks', '/piped']) {
    const stream = session.request({ ':path': route, ':method': 'POST' }, { signal }).end(Buffer.alloc(2e6)).resume();
    const [[headers]] = await Promise.all(['response', 'close'].map((event) => once(stream, event, { signal })));
    assert.equal(headers[':status'], 503);
  }
  await assert.rejects(session.request({ ':path': '/streaming' }).toArray(), { code: 'ERR_HTTP2_STREAM_ERROR' });
  assert.equal(server.events('timeout').length, 3);
  assert.doesNotMatch(server.output.stdout, /whole/);
});

test('a request is answered when its error handling is stopped too, as in a GraphQL query with many aliases', async (t) => {
  const route = `routes['/aliases'] = async (req, res) => {
    try {
      for (let alias = 0; alias < 9; alias++) outcome(redos);
    } catch {
      outcome(() => { for (const text of ['sorry']) res.end(text); });
    }
  };`;
  assert.equal(await status(await serve(t, SERVER + route, { flags }), '/aliases'), 503);
});

test('HEAD gets 503 and then 429 from a server that rejects a body for it', async (t) => {
  const source = SERVER.replace('(handler)', '({ rejectNonStandardBodyWrites: true }, handler)');
  const files = { 'app.cjs': HELPERS + source, 'stanchion.json': { offenders: { strikes: 1 } } };
  const server = await serve(t, files, { flags });
  for (const expected of [503, 429]) assert.equal(await status(server, '/timer', { method: 'HEAD' }), expected);
});

test('HTTP/2 requests are answered too', async (t) => {
  const server = await serve(t, tracked(`${ROUTES} require('http2').createServer(handler)${LISTEN}`), { flags });
  const session = http2.connect(`http://127.0.0.1:${server.port}`).on('error', () => {});
  const statuses = ['/sync', '/await', '/'].map(
    async (route) => (await once(session.request({ ':path': route }).resume(), 'response'))[0][':status'],
  );
  assert.deepEqual(await Promise.all(statuses), [503, 503, 200]);
  session.destroy();
});

test('a stall in a WebSocket message closes that socket only, and the program hears of it', async (t) => {
  const source = `const server = require('http').createServer()${LISTEN}
    const sockets = new (require('ws').Server)({ server }).on('connection', (socket) => {
      socket.on('message', (text) => socket.send(String(text) === 'stall' ? redos() : 'ok'));
      socket.on('close', (code) => console.log('closed with', code, 'leaving', sockets.clients.size));
    });`;
  const server = await serve(t, source, { flags });
  const { default: WebSocket } = await import('./packages/node_modules/ws/wrapper.mjs');
  const [offender, bystander] = [1, 2].map(() => new WebSocket(`ws://127.0.0.1:${server.port}`).on('error', () => {}));
  await Promise.all([once(offender, 'open'), once(bystander, 'open')]);
  offender.send('stall');
  await once(offender, 'close');
  await server.waitFor(/closed with 1006 leaving 1/);
  bystander.send('hello');
  assert.equal(String((await once(bystander, 'message'))[0]), 'ok');
});

test('requests that share a Redis connection are not blamed for one another', needs('redis'), async (t) => {
  const socket = `${project()}/redis.sock`;
  const redis = start('redis-server', ['--port', '0', '--unixsocket', socket, '--save', '']);
  t.after(() => redis.stop());
  await redis.waitFor(/ready to accept/i);
  const server = await serve(
    t,
    tracked(`const Redis = require('ioredis'); let commands, messages, waiting;
      const routes = {
        // This request opens both connections, and is still waiting when the others stall.
        async '/first'(res) {
          commands = new Redis(${JSON.stringify(socket)});
          messages = commands.duplicate();
          await messages.subscribe('jobs');
          waiting = res;
          say('connected');
        },
        '/listener'() { messages.once('message', spin); commands.publish('jobs', 'x'); },
        '/deferred'() { messages.once('message', () => setTimeout(spin)); commands.publish('jobs', 'x'); },
        async '/await'() { await commands.ping(); spin(); },
        async '/release'(res) { waiting.end('first'); res.end(await commands.ping()); },
      };
      require('http').createServer((req, res) => routes[req.url](res))${LISTEN}`),
    { flags },
  );
  const first = server.get('/first');
  await server.waitFor(/connected/);
  assert.equal(await status(server, '/await'), 503);
  server.get('/deferred').catch(() => {});
  await server.waitFor(/no request was answered/, 'stderr');
  server.get('/listener').catch(() => {});
  await server.waitFor(/no request was answered[^]*no request was answered/, 'stderr');
  assert.equal(await (await server.get('/release')).text(), 'PONG');
  assert.equal(await (await first).text(), 'first');
  assert.deepEqual(
    server.events('timeout').map(({ request }) => request?.path),
    ['/await', undefined, undefined],
  );
});

test('requests that resume in one drain after stalls each get a budget', async (t) => {
  const server = await serve(
    t,
    tracked(`let open, count = 0; const gate = new Promise((resolve) => (open = resolve));
      require('http').createServer(async (req, res) => {
        say(++count);
        if (count === 7) setTimeout(open);
        await gate;
        if (req.url === '/stall') spin();
        burn(5);
        res.end();
      })${LISTEN}`),
    { flags: ['--timeout', '60ms'] },
  );
  const stalls = Array.from({ length: 6 }, () => status(server, '/stall'));
  await server.waitFor(/^6$/m);
  assert.deepEqual(await Promise.all([...stalls, status(server, '/')]), [...Array(6).fill(503), 200]);
});

test('exit listeners have no budget, and a timeout in one does not leave the process half alive', async () => {
  const exitAfter = (listener) =>
    run(`process.on('exit', () => { ${listener}; say('flushed'); });
      setInterval(() => process.exit(3), 1);
      setTimeout(() => say('still running'), 100);`);
  const slow = await exitAfter('burn(200)');
  assert.deepEqual([slow.code, slow.stdout], [3, '"flushed"\n']);
  const stopped = await exitAfter(`require('stanchion').runWithTimeout(spin, 200)`);
  assert.deepEqual([stopped.code > 0, stopped.stdout], [true, '']);
  assert.match(stopped.stderr, /TimeoutError/);
});

for (const [name, source] of Object.entries({
  'an error in a handler, with --crashes exit': `const server = require('http').createServer(() => {\n  throw new Error('ordinary');\n}).listen(0, '127.0.0.1', () => fetch('http://127.0.0.1:' + server.address().port));`,
  'a rejection': `Promise.reject(new Error('ordinary'));`,
  'an error that only looks like a timeout': `setTimeout(() => { throw Object.assign(new Error('ordinary'), { code: 'ERR_STANCHION_TIMEOUT' }); });`,
  'an error with a listener': `process.on('uncaughtException', (error) => { console.error(error.message); process.exitCode = 4; }); throw new Error('ordinary');`,
})) {
  test(`${name} ends as it does on plain Node`, async () => {
    const ending = async (plain) => {
      const { code, stderr, cwd } = await run(
        { 'app.cjs': source },
        { plain, flags: name.endsWith('exit') ? ['--crashes', 'exit'] : [] },
      );
      return { code, text: stderr.replaceAll(cwd, '').split('\n').slice(0, 6) };
    };
    const expected = await ending(true);
    assert.notEqual(expected.code, 0);
    assert.deepEqual(await ending(false), expected);
  });
}
