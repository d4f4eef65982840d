import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { BURN } from '../support/burn.mjs';
import { serve } from './support/server.mjs';

// It answers, and then stalls for longer than the keep-alive timeout and the second that Node adds to it.
const appOf = (fault) => `const { withoutTimeout } = require('stanchion');
  const sleeper = new Int32Array(new SharedArrayBuffer(4));
  const server = require('http').createServer({ keepAliveTimeout: 50 }, (request, response) => {
    response.end(request.url);
    if (request.url === '/first') response.on('close', () => {
      withoutTimeout(() => Atomics.wait(sleeper, 0, 0, 1200));
      try { ${fault}; } catch (error) { void error; }
    });
  }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));
  server.emit = server.emit.bind(server); // As a tracer does.`;

async function secondAnswer(t, callback, fault = `${BURN}(250)`) {
  const config = { timeouts: { callback }, memory: { limit: '512MB' } };
  const { port } = await serve(t, config, { files: { 'app.cjs': appOf(fault) } });
  const socket = net.connect(port, '127.0.0.1');
  socket.write('GET /first HTTP/1.1\r\nHost: localhost\r\n\r\n');
  await once(socket, 'data');
  socket.write('GET /second HTTP/1.1\r\nHost: localhost\r\n\r\n');
  return socket.toArray().then(String, ({ code }) => code);
}

test('a request that waits out a stall on a keep-alive connection is answered, and the connection still expires', async (t) => {
  const [guarded, afterBomb, unguarded] = await Promise.all([
    secondAnswer(t, '100ms'),
    secondAnswer(t, 'off', 'Buffer.alloc(2 ** 30)'),
    secondAnswer(t, 'off'),
  ]);
  assert.match(afterBomb, /200 OK[^]*\/second$/);
  assert.match(guarded, /200 OK[^]*\/second$/);
  assert.doesNotMatch(unguarded, /second/);
});
