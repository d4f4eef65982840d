// All that arrives on an accepted connection has an owner, whatever the protocol. So a fault there harms one client.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { createRequire } from 'node:module';
import { describe, test } from 'node:test';
import { LISTEN, connect, logged, packages, routed, serve, statusOf } from './support.mjs';

const require = createRequire(`${packages}/`);
const flags = ['--timeout', '150ms'];
const FAULTS = { crash: { event: 'crash', status: 500 }, stall: { event: 'timeout', status: 503 } };
const WORK = `const work = (text) => ({ crash: boom, stall: spin })[String(text).trim()]?.() ?? 'ok';
  const pause = () => require('timers/promises').setTimeout(1);`;

describe('faults on each kind of connection', { concurrency: 2 }, () => {
  for (const [name, listener] of Object.entries({
    'a data listener': `socket.on('data', (text) => socket.write(work(text)))`,
    'an await loop': `(async () => { for await (const text of socket.iterator({ destroyOnReturn: false })) { await pause(); socket.write(work(text)); } })()`,
    readline: `require('readline').createInterface({ input: socket }).on('line', (text) => setTimeout(() => socket.write(work(text))))`,
  })) {
    test(`a plain TCP server with ${name} loses only the connection at fault`, async (t) => {
      const server = await serve(t, `${WORK} require('net').createServer((socket) => ${listener})${LISTEN}`, { flags });
      const bystander = connect(server);
      for (const [fault, { event }] of Object.entries(FAULTS)) {
        const offender = connect(server).resume();
        offender.write(`${fault}\n`);
        await once(offender, 'close');
        assert.deepEqual((await logged(server, event))[0].request, {
          method: 'TCP',
          path: `:${server.port}`,
          address: '127.0.0.1',
        });
        bystander.write('hello\n');
        assert.deepEqual(await once(bystander, 'data'), ['ok']);
      }
    });
  }

  test('a reset that nobody listens for ends plain Node, and here only earns a strike', async (t) => {
    const source = `require('net').createServer((socket) => socket.resume().write('hello'))${LISTEN}`;
    const reset = async (server) => {
      const socket = connect(server);
      await once(socket, 'data');
      socket.resetAndDestroy();
    };
    const plain = await serve(t, source, { plain: true });
    await reset(plain);
    assert.equal((await plain.done).code, 1);
    const server = await serve(t, source, { config: { offenders: { strikes: 2 } } });
    await reset(server);
    assert.equal((await logged(server, 'crash'))[0].code, 'ECONNRESET');
    await reset(server);
    await logged(server, 'ban');
    assert.deepEqual(await connect(server).toArray(), []);
  });

  for (const [name, source] of Object.entries({
    "the server's stream event": `server.on('stream', handle)`,
    "a session's stream event": `server.on('session', (session) => session.on('stream', handle))`,
    'the request event': `server.on('request', (req) => handle(req.stream))`,
  })) {
    test(`an HTTP/2 stream from ${name} fails alone`, async (t) => {
      const handler = `const handle = (stream) => stream.on('data', async (text) => { await pause(); const body = work(text); stream.respond(); stream.end(body); });`;
      const server = await serve(
        t,
        `${WORK} ${handler} const server = require('http2').createServer(); ${source}; server${LISTEN}`,
        { flags },
      );
      const session = http2.connect(`http://127.0.0.1:${server.port}`).on('error', () => {});
      t.after(() => session.destroy());
      const statuses = ['crash', 'hello', 'stall', 'hello'].map(async (text) => {
        const [headers] = await once(
          session
            .request({ ':path': `/${text}`, ':method': 'POST' })
            .end(text)
            .resume(),
          'response',
        );
        return headers[':status'];
      });
      assert.deepEqual(await Promise.all(statuses), [500, 200, 503, 200]);
      assert.deepEqual(
        [...server.events('crash'), ...server.events('timeout')].map(({ request }) => request.path),
        ['/crash', '/stall'],
      );
    });
  }

  test('a banned client gets 429 on a bare HTTP/2 stream', async (t) => {
    const server = await serve(t, `require('http2').createServer().on('stream', boom)${LISTEN}`, {
      config: { offenders: { strikes: 1 } },
    });
    const session = http2.connect(`http://127.0.0.1:${server.port}`).on('error', () => {});
    t.after(() => session.destroy());
    const status = async () => (await once(session.request().resume(), 'response'))[0][':status'];
    assert.deepEqual([await status(), await status()], [500, 429]);
  });

  for (const [name, options, listener] of [
    ['after an await', '{}', 'async (text) => { await pause(); socket.send(work(text)); }'],
    // One job at a time makes each client's start from the end of another's.
    ['compressed', '{ perMessageDeflate: { concurrencyLimit: 1, threshold: 0 } }', '(text) => socket.send(work(text))'],
    [
      'compressed, after an await',
      '{ perMessageDeflate: { concurrencyLimit: 1, threshold: 0 } }',
      'async (text) => { await pause(); socket.send(work(text)); }',
    ],
  ]) {
    test(`a WebSocket message, ${name}, closes its own connection and no other`, async (t) => {
      const source = `${WORK} const server = require('http').createServer()${LISTEN}
        new (require('ws').Server)({ server, ...${options} }).on('connection', (socket, { url }) => socket.on('message', ${listener}).on('close', () => say('closed ' + url)));`;
      const server = await serve(t, source, { flags });
      const WebSocket = require('ws');
      const open = async (path) => {
        const socket = new WebSocket(`ws://127.0.0.1:${server.port}/${path}`, { perMessageDeflate: { threshold: 0 } });
        return (
          await once(
            socket.on('error', () => {}),
            'open',
          ),
          socket
        );
      };
      for (const [fault, { event }] of Object.entries(FAULTS)) {
        const [before, offender, after] = await Promise.all(['before', fault, 'after'].map(open));
        const replies = [before, after].map(async (socket) => String((await once(socket, 'message'))[0]));
        // The server wakes to find all three messages waiting.
        server.child.kill('SIGSTOP');
        for (const [socket, text] of [
          [before, 'hello'],
          [offender, fault],
          [after, 'hello'],
        ])
          await new Promise((sent) => socket.send(text, sent));
        server.child.kill('SIGCONT');
        await once(offender, 'close');
        assert.deepEqual(await Promise.all(replies), ['ok', 'ok']);
        assert.deepEqual(
          (await logged(server, event)).map(({ request }) => request.path),
          [`/${fault}`],
        );
        await server.waitFor(new RegExp(`closed /${fault}`));
      }
      assert.doesNotMatch(server.output.stdout, /closed \/(before|after)/);
    });
  }

  for (const transport of ['websocket', 'polling']) {
    test(`a Socket.IO listener over ${transport} has an owner`, async (t) => {
      const source = `${WORK} const server = require('http').createServer()${LISTEN}
        require('socket.io')(server).on('connection', (socket) => socket.on('work', (text, reply) => reply(work(text))));`;
      const server = await serve(t, source, { flags });
      const open = async () => {
        const socket = require('socket.io-client')(`http://127.0.0.1:${server.port}`, {
          transports: [transport],
          forceNew: true,
          reconnection: false,
        });
        t.after(() => socket.close());
        return (await once(socket, 'connect'), socket);
      };
      const bystander = await open();
      for (const [fault, { event }] of Object.entries(FAULTS)) {
        const offender = await open();
        const dropped = transport === 'websocket' && once(offender, 'disconnect');
        offender.emit('work', fault, () => {});
        assert.equal((await logged(server, event))[0].request.path, '/socket.io/');
        await dropped;
        assert.equal(await bystander.emitWithAck('work', 'hello'), 'ok');
      }
    });
  }
});

describe('a stall in the callback of a shared connection', () => {
  test('leaves its request unanswered for a while only, and spares those that are answered meanwhile', async (t) => {
    const source = `const echo = require('net').createServer((socket) => socket.on('error', () => {}).pipe(socket)).listen(0, '127.0.0.1');
      ${routed(`'/query': () => require('net').connect(echo.address().port, '127.0.0.1').on('data', spin).write('x'),
        '/slow': (req, res) => { say('slow'); setTimeout(() => res.end(), 2000); }`)}`;
    const server = await serve(t, source, { flags, deadlineMs: 90_000 });
    const slow = statusOf(server, '/slow');
    await server.waitFor(/slow/);
    assert.deepEqual(await Promise.all([statusOf(server, '/query', { signal: undefined }), slow]), [503, 200]);
    assert.equal(server.events('timeout')[0].request, undefined);
    assert.deepEqual(
      (await logged(server, 'unanswered')).map(({ request }) => request.path),
      ['/query'],
    );
  });
});
