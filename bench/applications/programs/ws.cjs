// Echoes over loopback, with both ends in this process. A unit is a round trip: 64 B of text, or every fourth 16 KiB.
const assert = require('node:assert');
const { once } = require('node:events');
const { WebSocket, WebSocketServer } = require('ws');
const { serveWork } = require('./worker.cjs');

const TEXT = 'x'.repeat(64);
const MESSAGES = [TEXT, TEXT, TEXT, Buffer.alloc(16 * 1024, 1)];

const roundTrips = (client) => (units) =>
  new Promise((resolve) => {
    let done = 0;
    client.removeAllListeners('message').on('message', (data) => {
      assert.equal(data.length, MESSAGES[done % MESSAGES.length].length);
      if (++done === units) resolve();
      else client.send(MESSAGES[done % MESSAGES.length]);
    });
    client.send(MESSAGES[0]);
  });

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, async () => {
  const client = new WebSocket(`ws://127.0.0.1:${server.address().port}`);
  await once(client, 'open');
  serveWork(roundTrips(client));
});
server.on('connection', (socket) => socket.on('message', (data, binary) => socket.send(data, { binary })));
