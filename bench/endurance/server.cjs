// An ordinary service under /api, and under /fault the mistakes that Stanchion guards against.
const { execFileSync } = require('node:child_process');
const crypto = require('node:crypto');
const fs = require('node:fs');
const { promisify } = require('node:util');
const zlib = require('node:zlib');
const express = require('express');
const notes = require('notes');
const { withoutTimeout } = require('stanchion');
const { bcrypt } = require('stanchion/crypto');
const { WebSocketServer } = require('ws');

const HASH = bcrypt.hashSync('open sesame', 5);
const BOMB = Buffer.concat(Array(256).fill(zlib.gzipSync(Buffer.alloc(16 * 2 ** 20))));
const isWords = (text) => /^(\w+\s?)*$/.test(text);
const spin = () => {
  for (;;);
};

const API = {
  words: ({ text }) => `${isWords(text)} ${text}`,
  note: ({ name }) => notes.read(name),
  'note-sync': ({ name }) => notes.readSync(name),
  fetch: ({ url }) => notes.fetch(url),
  download: ({ url }) => notes.download(url),
  login: async ({ password }) => `${await bcrypt.verify(password, HASH)}`,
  key: async ({ rounds }) => (await promisify(crypto.pbkdf2)('a', 'b', Number(rounds), 16, 'sha256')).toString('hex'),
  gzip: async ({ text }) => (await promisify(zlib.gzip)(text.repeat(500))).toString('base64'),
};

const FAULTS = {
  loop: spin,
  async 'async-loop'() {
    for (;;) await null;
  },
  'timer-loop': () => new Promise(() => setTimeout(spin, 5)),
  'timer-denial': () => new Promise(() => setTimeout(notes.readSync, 5, '../private/dummy.txt')),
  'key-sync': () => crypto.pbkdf2Sync('a', 'b', 2 ** 30, 16, 'sha256'),
  bomb: () => promisify(zlib.gunzip)(BOMB),
  'bomb-sync': () => zlib.gunzipSync(BOMB),
  bcrypt: () => bcrypt.hash('password', 24),
  'child-sync': () => execFileSync('sleep', ['20']),
};

const app = express();
app.get('/api/:name', async ({ params, query }, response) => response.send(await API[params.name](query)));
app.get('/fault/:name', async ({ params }, response) => response.send(await FAULTS[params.name]()));
app.post('/upload', express.json(), async ({ body }, response) => {
  const file = `uploads/${body.id}`;
  await fs.promises.writeFile(file, body.text);
  response.sendFile(file, { root: '.' }, () => fs.promises.unlink(file));
});
app.get('/heap', (request, response) => {
  withoutTimeout(globalThis.gc);
  response.json(process.memoryUsage().heapUsed);
});
app.use(express.static('public'));
app.use((error, request, response, _next) => {
  const code = error.cause?.code ?? error.code;
  response.status(code === 'EACCES' ? 403 : (error.statusCode ?? 500)).send(`${code}: ${error.message}`);
});

const server = app.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
server.keepAliveTimeout = 60_000;
new WebSocketServer({ server }).on('connection', (socket) => {
  socket.on('error', () => {}).on('message', (data) => socket.send(API.words({ text: `${data}` })));
});
