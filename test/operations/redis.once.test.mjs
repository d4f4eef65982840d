import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { startRedis } from './support/redis.mjs';
import { packages, serve, until } from './support/server.mjs';

const from = (last) => ({ from: `127.0.0.${last}` });
const storeIs = (up, server) => until(() => server.events('store').at(-1)?.up === up);
const refuses = (server, client) => until(async () => (await server.status('/', client)) === 429);

async function join(t, offenders, options, config) {
  const server = await serve(t, { offenders, ...config }, options);
  await storeIs(true, server);
  return server;
}

describe('a fleet', { ...needs('redis'), concurrency: 2 }, () => {
  test('strikes add up across instances; bans and unbans reach all, and one that starts later', async (t) => {
    const redis = await startRedis(t);
    const offenders = { strikes: 2, store: redis.url };
    const [a, b, other] = await Promise.all([
      join(t, offenders),
      join(t, offenders),
      join(t, { ...offenders, namespace: 'other' }),
    ]);
    redis.command('XADD', 'stanchion:offenders', '*', 'kind', 'ban', 'client', '127.0.0.1', 'ms', 'not a number');
    await Promise.all([a.get('/caught', from(2)), b.get('/caught', from(2))]);
    await Promise.all([refuses(a, from(2)), refuses(b, from(2))]);
    assert.equal(a.events('ban').length + b.events('ban').length, 1);
    assert.equal(await other.status('/', from(2)), 200);
    assert.ok(redis.command('PTTL', 'stanchion:offenders') > 0);

    const late = await join(t, offenders);
    const { status, headers } = await late.get('/', from(2));
    assert.equal(status, 429);
    assert.ok(headers['retry-after'] > 550 && headers['retry-after'] <= 600);

    assert.equal((await late.get('/unban?client=127.0.0.2')).body, 'true');
    await until(async () => (await a.status('/', from(2))) === 200);
    redis.command('XADD', 'stanchion:offenders', '*', 'kind', 'ban', 'client', '127.0.0.3', 'ms', '60000');
    await refuses(a, from(3));
    redis.command('XADD', 'stanchion:offenders', '*', 'kind', 'unban', 'client', '127.0.0.3');
    await until(async () => (await a.status('/', from(3))) === 200);
  });

  test('in an outage bans are local, and afterwards the empty store is filled again', async (t) => {
    const redis = await startRedis(t);
    const offenders = { strikes: 1, store: redis.url };
    const [a, b] = await Promise.all([join(t, offenders), join(t, offenders)]);
    await a.get('/caught', from(2));
    await refuses(b, from(2));

    await redis.kill();
    await storeIs(false, a);
    await a.get('/caught', from(3));
    assert.deepEqual([await a.status('/', from(3)), await b.status('/', from(3))], [429, 200]);
    assert.equal(await b.status('/', from(2)), 429);
    assert.match((await a.get('/metrics')).body, /^stanchion_store_up 0$/m);
    const late = await serve(t, { offenders });
    assert.equal(await late.status('/'), 200, 'an instance starts without the store');

    await redis.start();
    await Promise.all([refuses(b, from(3)), refuses(late, from(2)), refuses(late, from(3))]);
    assert.deepEqual(
      a.events('store').map(({ up }) => up),
      [true, false, true],
    );
  });

  test('a store that refuses writes is reported, and one that is flushed is filled again', async (t) => {
    const redis = await startRedis(t);
    const server = await join(t, { strikes: 1, store: redis.url });
    const isStored = () => /ban\nclient\n127\.0\.0\.2/.test(redis.command('XRANGE', 'stanchion:offenders', '-', '+'));
    redis.command('ACL', 'SETUSER', 'default', '-xadd');
    await server.get('/caught', from(2));
    await server.waitFor(/cannot use .*NOPERM/, 'stderr');
    redis.command('ACL', 'SETUSER', 'default', '+xadd');
    await until(isStored);

    redis.command('XADD', 'stanchion:offenders', '*', 'kind', 'ban', 'client', '127.0.0.3', 'ms', '60000');
    await refuses(server, from(3));
    redis.command('FLUSHALL');
    await until(isStored);
  });

  test('no request waits on a store that hangs', async (t) => {
    const redis = await startRedis(t);
    const server = await join(t, { strikes: 1, store: redis.url });
    redis.signal('SIGSTOP');
    await server.get('/caught', from(2));
    assert.deepEqual([await server.status('/', from(2)), await server.status('/')], [429, 200]);
    await storeIs(false, server);
    redis.signal('SIGCONT');
    await storeIs(true, server);
    assert.match(redis.command('XRANGE', 'stanchion:offenders', '-', '+'), /ban\nclient\n127\.0\.0\.2/);
  });

  test(
    'TLS and a password from a variable work with ioredis 5, and the password is never logged',
    needs('openssl'),
    async (t) => {
      const folder = project();
      const [cert, key] = [path.join(folder, 'cert.pem'), path.join(folder, 'key.pem')];
      const request =
        'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
      execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'ignore' });
      const flags = [
        '--port',
        '0',
        '--tls-cert-file',
        cert,
        '--tls-key-file',
        key,
        '--tls-auth-clients',
        'no',
        '--requirepass',
        'SECRET/@',
      ];
      const { port } = await startRedis(t, { flags, portFlag: '--tls-port' });
      const config = { log: '../events.jsonl', offenders: { store: { env: 'STORE' } } };
      const files = {
        'old/stanchion.json': config,
        'old/node_modules/ioredis/index.js': `module.exports = require('ioredis-5');`,
      };
      const attempt = async (password, NODE_EXTRA_CA_CERTS) => {
        const env = { STORE: `rediss://:${password}@127.0.0.1:${port}/2`, NODE_EXTRA_CA_CERTS };
        const server = await serve(t, {}, { env, files, flags: ['--config', 'old/stanchion.json'] });
        const { message } = await until(() => server.events('store')[0]);
        assert.doesNotMatch(fs.readFileSync(server.log, 'utf8') + server.output.stderr, /SECRET/);
        return message;
      };
      assert.match(await attempt('SECRET%2F%40', cert), /^sharing bans/);
      assert.match(await attempt('SECRET-wrong', cert), /WRONGPASS/);
      assert.match(await attempt('SECRET%2F%40', ''), /SELF_SIGNED/);
    },
  );

  test('the store, the log and the metrics work under permissions that grant nothing', async (t) => {
    const redis = await startRedis(t);
    const offenders = { strikes: 1, store: redis.url.replace('127.0.0.1', 'localhost') };
    const config = { permissions: { packages: {} }, telemetry: { openTelemetry: true } };
    const [a, b] = await Promise.all([join(t, offenders, {}, config), join(t, offenders, {}, config)]);
    await a.get('/caught', from(2));
    await refuses(b, from(2));
    assert.deepEqual([...a.events('denial'), ...b.events('denial')], []);
  });

  test('the store does not keep a finished program alive', async (t) => {
    const redis = await startRedis(t);
    const files = {
      'stanchion.json': { offenders: { store: redis.url } },
      'app.cjs': `const server = require('http').createServer().listen(0, '127.0.0.1');
        require('diagnostics_channel').subscribe('stanchion:store', () => server.close());`,
    };
    const { code, stderr } = await stanchion(['run', 'app.cjs'], { cwd: project(files, { packages }) });
    assert.equal(code, 0);
    assert.match(stderr, /sharing bans/);
  });
});
