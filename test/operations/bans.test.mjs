import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http2 from 'node:http2';
import net from 'node:net';
import { describe, test } from 'node:test';
import { BURN } from '../support/burn.mjs';
import { serve, until } from './support/server.mjs';

const attacker = { from: '127.0.0.2' };
const requestText = (url, headers = '') => `GET ${url} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`;
const connect = ({ port }) => net.connect({ host: '127.0.0.1', port, localAddress: attacker.from });

describe('bans', { concurrency: 2 }, () => {
  test('strikes earn a 429 before any app code, for that client alone, until the ban ends', async (t) => {
    const server = await serve(t, { offenders: { strikes: 2, ban: '3s' } });
    assert.equal(await server.status('/stall', attacker), 503);
    assert.equal(await server.status('/', attacker), 200);
    await server.get('/stall', attacker);

    const refused = await server.get('/', attacker);
    assert.equal(refused.status, 429);
    assert.match(refused.headers['retry-after'], /^[1-3]$/);
    assert.equal(await server.status('/', { ...attacker, headers: { connection: 'upgrade', upgrade: 'x' } }), 429);
    assert.equal((await server.get('/served')).body, '4');
    const [{ client, banMs, request }] = server.events('ban');
    assert.deepEqual([client, banMs, request.path], ['127.0.0.2', 3000, '/stall']);

    await until(async () => (await server.status('/', attacker)) === 200);
    await server.get('/stall', attacker);
    assert.equal(await server.status('/', attacker), 200, 'the old strikes are spent');
    await server.get('/exit');
    await server.done;
    assert.ok(server.events('refused')[0].count >= 2);
  });

  test('without "offenders", or in audit mode, nobody is banned', async (t) => {
    const files = {
      'app.cjs': `const server = require('http').createServer((request, response) => {
          try { if (request.url === '/slow') ${BURN}(250); } finally { response.end(); }
        }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
    };
    for (const config of [{}, { mode: 'audit', offenders: { strikes: 1 } }]) {
      const server = await serve(t, config, { files });
      await server.get('/slow', attacker);
      await until(() => server.events('timeout').length > 0);
      assert.equal(await server.status('/', attacker), 200);
    }
  });

  test('a timeout is a strike when the app catches it, and after an await', async (t) => {
    const server = await serve(t, { offenders: { strikes: 2 } });
    assert.equal((await server.get('/caught', attacker)).body, 'caught');
    assert.equal((await server.get('/awaited', attacker)).body, 'caught');
    assert.equal(await server.status('/', attacker), 429);

    assert.equal(JSON.parse((await server.get('/bans')).body)[0].client, '127.0.0.2');
    assert.equal((await server.get('/unban?client=127.0.0.2')).body, 'true');
    assert.equal(await server.status('/', attacker), 200);
  });

  test('a timeout with no sure owner is no strike', async (t) => {
    const server = await serve(t, { offenders: { strikes: 1 }, timeouts: { trackRequests: false } });
    assert.equal((await server.get('/awaited', attacker)).body, 'caught');
    assert.equal(server.events('timeout')[0].request, undefined);
    assert.equal(await server.status('/', attacker), 200);
  });

  test('many throws into one callback, or many tasks of one request, are one strike', async (t) => {
    const server = await serve(
      t,
      { offenders: { strikes: 3 }, timeouts: { task: '30ms' } },
      {
        files: {
          'app.cjs': `const pbkdf2 = require('util').promisify(require('crypto').pbkdf2);
          const server = require('http').createServer(async (request, response) => {
            if (request.url === '/tasks') await Promise.allSettled([1, 2, 3].map(() => pbkdf2('', '', 1e6, 32, 'sha256')));
            if (request.url === '/throws') for (let n = 0; n < 2; n++) try { for (;;); } catch (error) { void error; }
            response.end();
          }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
        },
      },
    );
    await server.get('/throws', attacker);
    await server.get('/tasks', attacker);
    assert.equal(server.events('timeout').length, 5);
    assert.equal(await server.status('/', attacker), 200);
    await server.get('/throws', attacker);
    assert.equal(await server.status('/', attacker), 429);
  });

  test('a banned client that never pauses is slowed down', async (t) => {
    const server = await serve(t, { offenders: { strikes: 1 } });
    await server.get('/caught', attacker);
    let answers = 0;
    for (const end = Date.now() + 500; Date.now() < end; answers++)
      assert.equal(await server.status('/', attacker), 429);
    assert.ok(answers <= 12, `${answers} answers`);
  });

  test('an HTTP/2 client is refused on the connection that it already has', async (t) => {
    const app = `const server = require('http2').createServer(() => { for (;;); }).on('connect', (_, response) => response.end());
      server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;
    const { port } = await serve(t, { offenders: { strikes: 1 } }, { files: { 'app.cjs': app } });
    const session = http2.connect(`http://127.0.0.1:${port}`).on('error', () => {});
    t.after(() => session.destroy());
    const status = async (headers) => (await once(session.request(headers).end().resume(), 'response'))[0][':status'];
    const tunnel = { ':method': 'CONNECT', ':authority': 'localhost:1' };
    assert.deepEqual([await status({}), await status({}), await status(tunnel)], [503, 429, 429]);
  });

  test('a task that is refused because an earlier one stalled is no strike', async (t) => {
    const app = `require('child_process').execFileSync('mkfifo', ['pipe']);
      const server = require('http').createServer((_, response) => require('fs').readFile('pipe', (error) => response.end(error.code === 'ERR_STANCHION_TIMEOUT' ? error.code : 'other')));
      server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;
    const server = await serve(
      t,
      { offenders: { strikes: 1 }, timeouts: { task: '100ms' } },
      { files: { 'app.cjs': app } },
    );
    await server.get('/', attacker);
    for (let n = 0; n < 2; n++) assert.equal((await server.get('/')).body, 'ERR_STANCHION_TIMEOUT');
    assert.equal(server.events('timeout').at(-1).refused, 'slow-file');
    assert.equal(await server.status('/', attacker), 429);
  });

  test('pipelined requests do not outrun their strikes', async (t) => {
    const server = await serve(t, { offenders: { strikes: 2 } });
    const socket = connect(server);
    socket.write(requestText('/caught').repeat(19) + requestText('/caught', 'Connection: close\r\n'));
    const answers = (await socket.toArray()).join('');
    assert.equal(answers.match(/HTTP\/1.1 429/g).length, 18);
  });

  test('a client that resets its connection to lose its address is banned all the same', async (t) => {
    const server = await serve(t, { offenders: { strikes: 1 } });
    // While the server is stopped, the request and the reset both arrive before it looks.
    server.child.kill('SIGSTOP');
    const socket = connect(server);
    await new Promise((resolve) => socket.write(requestText('/caught'), resolve));
    await once(socket.resetAndDestroy(), 'close');
    server.child.kill('SIGCONT');
    assert.equal((await until(() => server.events('ban')[0])).client, 'disconnected');
    assert.equal(await server.status('/'), 200);
  });

  test('a key function bans a user on every address, and its names stay out of the log', async (t) => {
    const server = await serve(
      t,
      { offenders: { strikes: 1, key: './key.mjs', exempt: ['127.0.0.9'] } },
      {
        files: {
          'key.mjs': `export default ({ headers: { user } }) => { if (user === 'SECRET-bad') throw new Error(user); return user; };`,
        },
      },
    );
    const as = (user, from) => ({ from, headers: user ? { user } : {} });
    await server.get('/caught', as('SECRET-mallory', '127.0.0.2'));
    assert.equal(await server.status('/', as('SECRET-mallory', '127.0.0.3')), 429);
    assert.equal(await server.status('/', as('SECRET-other', '127.0.0.2')), 200);
    assert.equal(await server.status('/', as('SECRET-mallory', '127.0.0.9')), 200);

    await server.get('/caught', as('SECRET-bad', '127.0.0.4'));
    assert.equal(await server.status('/', as(undefined, '127.0.0.4')), 429);
    assert.equal(await server.status('/', as('127.0.0.4', '127.0.0.5')), 200, 'a name is never an address');
    await server.waitFor(/STANCHION_OFFENDER_KEY_FAILED/, 'stderr');
    assert.doesNotMatch(fs.readFileSync(server.log, 'utf8') + server.output.stderr, /SECRET/);
    assert.equal((await server.get('/unban?client=SECRET-mallory')).body, 'true');
  });

  test('an address can stall the key function only once', async (t) => {
    const files = { 'key.cjs': `module.exports = ({ headers }) => { while (headers.stall); return headers.user; };` };
    const server = await serve(t, { offenders: { key: './key.cjs' } }, { files });
    for (let n = 0; n < 3; n++) assert.equal(await server.status('/', { ...attacker, headers: { stall: '1' } }), 200);
    assert.equal(server.events('timeout').length, 1);
  });

  test('cluster workers share strikes and bans, a new worker inherits them, and the program sees no message', async (t) => {
    const server = await serve(t, { offenders: { strikes: 2 } }, { env: { WORKERS: '2' } });
    // The primary hands out connections in turn, so each worker sees one strike.
    await server.get('/caught', attacker);
    await server.get('/caught', attacker);
    const statuses = () => Promise.all([1, 2, 3, 4].map(() => server.status('/', attacker)));
    await until(async () => (await statuses()).every((status) => status === 429));
    assert.equal(server.events('ban').length, 1);

    await server.get('/exit');
    await server.waitFor(/after 3 workers/);
    assert.deepEqual(await statuses(), [429, 429, 429, 429]);
    assert.doesNotMatch(server.output.stdout, /the program saw/);
  });
});
