// Keep-alive clients for one server, run as a child. Unlike wrk, they all connect before the load starts and every
// request is waited for: a busy Node accepts slowly, and a timed run would leave most of 10,000 clients outside.
import { once } from 'node:events';
import net from 'node:net';

const port = Number(process.argv[2]);
const request = (url, headers = '') => Buffer.from(`GET ${url} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`);
const FILE = request('/file.html');
const UNCHANGED = request('/file.html', 'If-Modified-Since: Fri, 01 Jan 2100 00:00:00 GMT\r\n');
const MIXES = {
  files: [FILE],
  unchanged: [UNCHANGED],
  // Mostly cheap, so that a million are quick.
  soak: [FILE, request('/%2e%2e/secret.txt'), ...Array(48).fill(UNCHANGED)],
};

const sockets = [];
let onReply;

async function connect() {
  const socket = net.connect({ port, host: '127.0.0.1', noDelay: true });
  // Each reply's head comes in one piece.
  let missing = 0;
  socket.on('data', (chunk) => {
    if (missing === 0) {
      const end = chunk.indexOf('\r\n\r\n') + 4;
      const head = chunk.latin1Slice(0, end);
      if (!/^HTTP\/1.1 (200|304)/.test(head)) throw new Error(`a request failed:\n${head}`);
      missing = end + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? 0);
    }
    if ((missing -= chunk.length) === 0) onReply(socket);
  });
  await once(socket, 'connect');
  return socket;
}

function load(clients, requests, mix) {
  let [sent, answered] = [0, 0];
  const send = (socket) => sent < requests && socket.write(mix[sent++ % mix.length]);
  return new Promise((resolve) => {
    onReply = (socket) => (++answered === requests ? resolve() : send(socket));
    clients.forEach(send);
  });
}

process.on('disconnect', () => process.exit());
process.on('message', async ({ clients, requests, mix }) => {
  while (sockets.length < clients) {
    const batch = await Promise.all(Array.from({ length: Math.min(250, clients - sockets.length) }, connect));
    // An answer shows that the server has accepted the connection.
    await load(batch, batch.length, MIXES.unchanged);
    sockets.push(...batch);
  }
  if (requests > 0) await load(sockets.slice(0, clients), requests, MIXES[mix]);
  process.send('done');
});
