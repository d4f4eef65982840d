// An outbound connection that a timeout unwinds through is destroyed, and no other is.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { inServer } from './support/programs.mjs';

const PEERS = `
  const [net, tls, http] = [require('node:net'), require('node:tls'), require('node:http')];
  const { once } = require('node:events');
  const listen = async (server, ...where) => (await once(server.listen(...where), 'listening'), server.address());
  const echo = (socket) => socket.on('error', () => {}).pipe(socket);
  const echoPort = async () => (await listen(net.createServer(echo), 0, '127.0.0.1')).port;
  const closing = (socket) => new Promise((resolve) => {
    let code;
    socket.on('error', (error) => (code = error.code)).on('close', () => resolve(code));
  });
`;
const CLOSED = 'ERR_STANCHION_TIMEOUT';

test('every kind of connection and reader is destroyed before it reads again', needs('openssl'), async () => {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout -';
  const pem = execFileSync('openssl', request.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  const results = await inServer(
    `${PEERS} const pem = ${JSON.stringify(pem)}; const { Writable } = require('node:stream')`,
    `const host = '127.0.0.1';
    const port = await echoPort();
    const secure = await listen(tls.createServer({ key: pem, cert: pem }, echo), 0, host);
    const path = await listen(net.createServer(echo), 'echo.sock');
    const transports = {
      tcp: (options) => net.connect({ host, port, ...options }),
      unix: (options) => net.connect({ path, ...options }),
      tls: (options) => tls.connect({ host, port: secure.port, ca: pem, servername: 'localhost', ...options }),
    };
    const readers = {
      data: (connect, read) => connect().on('data', read),
      readable: (connect, read) => connect().on('readable', function () { if (this.read()) read(); }),
      onread: (connect, read) => connect({ onread: { buffer: Buffer.alloc(16), callback: read } }),
      pipe(connect, read) {
        const socket = connect();
        socket.pipe(new Writable({ write: (chunk, encoding, done) => done(read()) }));
        return socket;
      },
    };
    const results = {};
    for (const [transport, connect] of Object.entries(transports)) {
      for (const [name, reader] of Object.entries(readers)) {
        let reads = 0;
        const socket = reader(connect, () => void (reads++ === 0 && (name === 'data' ? redos() : spin())));
        socket.write(Buffer.alloc(300_000));
        results[transport + ' ' + name] = [await settled(closing(socket)), reads];
      }
    }
    return results;`,
  );
  assert.equal(Object.keys(results).length, 12);
  for (const [name, result] of Object.entries(results)) assert.deepEqual(result, [CLOSED, 1], name);
});

/** A client that, like pg, moves past the replies only after its loop. `guard` is what it does with an error there. */
const lineClient = (guard) => `
  module.exports = (port) => {
    const socket = require('node:net').connect(port, '127.0.0.1').setEncoding('utf8');
    const waiting = [];
    let unread = '';
    function parse(text) {
      const lines = (unread += text).split('\\n');
      for (const line of lines.slice(0, -1)) waiting.shift()?.(null, line);
      unread = lines.at(-1);
    }
    socket.on('data', (text) => { ${guard} });
    socket.on('error', () => {}).on('close', () => waiting.splice(0).forEach((reply) => reply(new Error('closed'))));
    return (line, reply) => (socket.destroyed ? reply(new Error('closed')) : (waiting.push(reply), socket.write(line + '\\n')));
  };`;
const RETHROWS = 'try { parse(text); } catch (error) { process.nextTick(() => { throw error; }); }';
const CLIENTS = {
  'node_modules/unguarded/index.js': lineClient('parse(text);'),
  'node_modules/carries-on/index.js': lineClient('try { parse(text); } catch (error) { socket.lastError = error; }'),
  'node_modules/rethrows/index.js': lineClient(RETHROWS),
  'bundled.js': lineClient(RETHROWS),
};
const askAfter = (callbacks, options) =>
  inServer(
    `${PEERS} const clients = ['unguarded', 'carries-on', 'rethrows', './bundled.js'].map(require);`,
    `const port = await echoPort();
    const answers = [];
    for (const connect of clients) {
      for (const callback of [${callbacks}]) {
        const ask = connect(port);
        await new Promise((resolve) => ask('alice', () => (setImmediate(resolve), callback())));
        answers.push(await settled(new Promise((resolve) => ask('bob', (error, line) => resolve(error?.message ?? line)))));
      }
    }
    return answers;`,
    { files: CLIENTS, ...options },
  );

test('whatever a client does with the error, the next user never gets the last reply', async () => {
  const callbacks = ['spin', `() => { try { JSON.parse('{}'); } catch {} try { spin(); } finally { sleep(1); } }`];
  assert.deepEqual(await askAfter(callbacks), Array(8).fill('closed'));
});

test('on plain Node, an error in the same place gives the next user the last reply', async () => {
  const fail = `() => { process.once('uncaughtException', () => {}); throw new Error(); }`;
  assert.deepEqual(await askAfter(fail, { plain: true }), Array(4).fill('alice'));
});

test('a timeout that the program catches in its own callback leaves the connection open', async () => {
  const callbacks = [
    '() => { try { spin(); } catch (error) { globalThis.last = error; } }',
    `() => outcome(() => require('stanchion').runWithTimeout(redos, 5))`,
    'async () => spin()',
    '({ async method() { spin(); } }).method',
    '() => new Promise(spin)',
  ];
  assert.deepEqual(await askAfter(callbacks), Array(20).fill('bob'));
});

test('in audit mode a slow listener costs no connection', async () => {
  const flags = ['--timeout', '10ms', '--mode', 'audit'];
  assert.deepEqual(await askAfter('() => burn(40)', { flags }), Array(4).fill('bob'));
});

test("an agent's socket is replaced, and the next request gets its own reply", async () => {
  const results = await inServer(
    `${PEERS} const undici = require('undici'); const { text } = require('node:stream/consumers');`,
    `const upstream = http.createServer(({ url }, response) => {
      response.write(url);
      setTimeout(() => response.end('.'), 5);
    });
    const origin = 'http://127.0.0.1:' + (await listen(upstream, 0, '127.0.0.1')).port;
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    const get = (path, reply) => http.get(origin + path, { agent }, reply);
    const next = () => settled(new Promise((resolve) => get('/bob', (response) => resolve(text(response)))));
    const pool = new undici.Pool(origin, { connections: 1 });
    const attacks = {
      response: (resolve) => get('/alice', spin).on('error', resolve),
      body: (resolve) => get('/alice', (response) => response.on('data', spin).on('error', resolve)).on('error', resolve),
    };
    const results = [];
    for (const attack of Object.values(attacks)) results.push((await settled(new Promise(attack))).code, await next());
    const { body } = await pool.request({ method: 'GET', path: '/alice' });
    results.push((await settled(new Promise((resolve) => body.on('data', spin).on('error', resolve)))).code);
    results.push(await settled(pool.request({ method: 'GET', path: '/bob' }).then(({ body }) => body.text())));
    results.push(await settled(fetch(origin + '/alice').then(({ body }) => body.pipeTo(new WritableStream({ write: spin })))));
    results.push(await settled(fetch(origin + '/bob').then((response) => response.text())));
    return results;`,
    { flags: ['--timeout', '100ms'] },
  );
  assert.deepEqual(results, [CLOSED, '/bob.', CLOSED, '/bob.', CLOSED, '/bob.', 'TimeoutError', '/bob.']);
});
