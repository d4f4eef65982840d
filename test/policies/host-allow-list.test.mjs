import assert from 'node:assert/strict';
import dgram from 'node:dgram';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { test } from 'node:test';
import { notApplicable } from '../support/needs.mjs';
import { eventsOf, isDenial, library, program, readyMade } from './support.mjs';

const app = library(`
  const http = require('http'), net = require('net');
  const host = '127.0.0.1';
  const url = (port) => 'http://' + host + ':' + port + '/';
  /** Settles once the client has got through, or has failed. */
  const reach = (emitter, event) => new Promise((resolve, reject) =>
    emitter.on(event, resolve).on('error', reject)).finally(() => emitter.destroy());
  exports.clients = {
    'net.connect': (port) => reach(net.connect(port, host), 'connect'),
    'net.Socket': (port) => reach(new net.Socket().connect({ host, port }), 'connect'),
    'a subclass of net.Socket': (port) => reach(new (class extends net.Socket {})().connect(String(port), host), 'connect'),
    'tls.connect': (port) => reach(require('tls').connect(1, host, { port }), 'connect'),
    'http.get': (port) => reach(http.get(url(port)), 'response'),
    'http.request with overrides': (port) => reach(http.request(new URL(url(1)), { port }).end('body'), 'response'),
    'an agent with its own port': (port) => reach(http.get(url(1), { agent: new http.Agent({ port }) }), 'response'),
    'http.ClientRequest': (port) => reach(new http.ClientRequest({ host: '0x7f.1', port, lookup: (_n, o, done) => o.all ? done(null, [{ address: host, family: 4 }]) : done(null, host, 4) }).end(), 'response'),
    'http2.connect': (port) => reach(require('http2').connect(url(port)), 'connect'),
    fetch: (port) => fetch(url(port)).then((response) => response.text()),
    'fetch with a Request': (port) => globalThis.fetch(new Request(url(port), { method: 'POST', body: 'x' })).then((response) => response.text()),
  };
  exports.fetch = (target) => fetch(target).then((response) => response.text());
  exports.socketFile = (socketPath) => reach(http.get({ socketPath }), 'response');
  exports.secure = (port) => reach(require('https').get({ host, port }), 'response');
  exports.webSocket = (port) => new Promise((resolve) => (new WebSocket('ws://' + host + ':' + port).onerror = resolve));
  exports.send = (port) => new Promise((resolve) => {
    const socket = require('dgram').createSocket('udp4');
    socket.send('x', port, host, (error) => (socket.close(), resolve(error)));
  });`);

async function listener(t, ...where) {
  const server = http.createServer((req, res) =>
    res.writeHead(req.url === '/' ? 200 : 302, { location: req.url.slice(1) }).end('reached'),
  );
  const counted = { connections: 0 };
  server.on('connection', () => counted.connections++);
  await once(server.listen(...(where.length > 0 ? where : [0, '127.0.0.1'])), 'listening');
  t.after(() => (server.closeAllConnections(), server.close()));
  return Object.assign(counted, { port: server.address().port });
}

test('every client reaches an allowed host, and no other', async (t) => {
  const [allowed, other] = [await listener(t), await listener(t)];
  const lib = app.safeRequire('lib', readyMade.hostAllowList([`127.0.0.1:${allowed.port}`]));
  const facts = { name: 'PermissionError', package: 'lib', permission: 'net', resource: `127.0.0.1:${other.port}` };
  for (const [name, connect] of Object.entries(lib.clients)) {
    await connect(allowed.port);
    await assert.rejects(connect(other.port), facts, name);
  }
  await assert.rejects(lib.secure(other.port), facts);
  assert.equal(other.connections, 0);

  for (const connect of Object.values(app.require('lib').clients)) await connect(other.port);
  // The plain copy has left connections in the shared pools.
  for (const name of ['http.get', 'fetch']) await assert.rejects(lib.clients[name](other.port), facts);
  assert.equal((await fetch(`http://127.0.0.1:${other.port}/`)).status, 200);
});

test("Node 27's net.promises.connect is checked too", async (t) => {
  // Earlier lines get a stand-in that, like Node's, calls the module's own `connect` and not the library's view of it.
  if (!net.promises) {
    const connect = async (...args) => {
      const socket = net.connect(...args);
      return once(socket, 'connect').then(() => socket);
    };
    net.promises = { connect };
    t.after(() => delete net.promises);
  }
  const [allowed, other] = [await listener(t), await listener(t)];
  const source = `exports.reach = (port) => require('net').promises.connect(port, '127.0.0.1').then((socket) => socket.destroy());`;
  const lib = library(source).safeRequire('lib', readyMade.hostAllowList([`127.0.0.1:${allowed.port}`]));
  await lib.reach(allowed.port);
  await assert.rejects(lib.reach(other.port), isDenial);
  assert.equal(other.connections, 0);
});

test('a redirect is checked too', async (t) => {
  const [allowed, other] = [await listener(t), await listener(t)];
  const lib = app.safeRequire('lib', readyMade.hostAllowList([`127.0.0.1:${allowed.port}`]));
  const via = ({ port }) => `http://127.0.0.1:${allowed.port}/http://127.0.0.1:${port}/`;
  assert.equal(await lib.fetch(via(allowed)), 'reached');
  await assert.rejects(lib.fetch(via(other)), (error) => isDenial(error.cause));
  assert.equal(other.connections, 0);
  assert.equal(await app.require('lib').fetch(via(other)), 'reached');
});

test('Unix sockets and datagrams', async (t) => {
  const [open, closed] = [app.file('open.sock'), app.file('closed.sock')];
  await Promise.all([listener(t, open), listener(t, closed)]);
  const [heard, unheard] = [dgram.createSocket('udp4'), dgram.createSocket('udp4')];
  for (const socket of [heard, unheard]) await once(socket.unref().bind(0, '127.0.0.1'), 'listening');
  const lib = app.safeRequire('lib', readyMade.hostAllowList([`unix:${open}`, `127.0.0.1:${heard.address().port}`]));
  await lib.socketFile(open);
  await assert.rejects(lib.socketFile(closed), isDenial);
  await app.safeRequire('lib', readyMade.hostAllowList([`unix:${app.folder}`])).socketFile(closed);
  await assert.rejects(
    app.safeRequire('lib', readyMade.hostAllowList([`unix:${app.file('closed')}`])).socketFile(closed),
    isDenial,
  );
  assert.equal(await lib.send(heard.address().port), null);
  assert.ok(isDenial(await lib.send(unheard.address().port)));
});

test('WebSocket', notApplicable(!globalThis.WebSocket, 'this Node has no WebSocket.'), async (t) => {
  const denials = eventsOf(t, 'denial');
  const [allowed, other] = [await listener(t), await listener(t)];
  const lib = app.safeRequire('lib', readyMade.hostAllowList([`127.0.0.1:${allowed.port}`]));
  await Promise.all([lib.webSocket(allowed.port), lib.webSocket(other.port)]);
  assert.deepEqual([allowed.connections > 0, other.connections, denials.length], [true, 0, 1]);
});

test('the undici package is checked though it uses the pool that Node made', async (t) => {
  const [allowed, other] = [await listener(t), await listener(t)];
  const url = ({ port }) => `http://127.0.0.1:${port}/`;
  await (await fetch(url(allowed))).text();
  const { require, safeRequire } = program({
    // Like the real one, it opens no socket itself once the process has a pool.
    'node_modules/undici/index.js': 'exports.request = exports.fetch = globalThis.nodesFetch;',
    'node_modules/client/index.js': "exports.request = (url) => require('undici').request(url, { method: 'PUT' });",
  });
  globalThis.nodesFetch = (...args) => fetch(...args);
  const policy = readyMade.hostAllowList([`127.0.0.1:${allowed.port}`]);
  for (const send of [safeRequire('undici', policy).fetch, safeRequire('client', policy).request]) {
    assert.equal(await (await send(url(allowed))).text(), 'reached');
    await assert.rejects(send(url(other)), (error) => isDenial(error.cause));
  }
  assert.equal(other.connections, 0);
  assert.equal((await require('client').request(url(other))).status, 200);
});
