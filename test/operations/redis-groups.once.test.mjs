// The forms of a store's URL, and stores of several servers: a Sentinel group and a Redis Cluster, all on loopback.
import assert from 'node:assert/strict';
import path from 'node:path';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { internal } from './support/product.mjs';
import { startRedis } from './support/redis.mjs';
import { freePort, serve, until } from './support/server.mjs';

const { parseStoreUrl } = internal('config/store-url');
const parse = (url) => parseStoreUrl(url, (problem) => assert.fail(problem));
const from = (last) => ({ from: `127.0.0.${last}` });
const holdsBan = (redis, last, key = 'stanchion:offenders', ...flags) =>
  until(() => redis.command(...flags, 'XRANGE', key, '-', '+').includes(`ban\nclient\n127.0.0.${last}`));
const refuses = (server, client) => until(async () => (await server.status('/', client)) === 429);

/** ioredis is granted nothing, so a socket of its own would be denied. */
async function join(t, store, options) {
  const server = await serve(t, { offenders: { strikes: 1, store }, permissions: { packages: {} } }, options);
  return { ...server, first: await until(() => server.events('store')[0]) };
}

test('a URL is read as ioredis reads it, and a mistake never quotes it', () => {
  const cases = {
    'VALKEY://[::1]/3/?family=6&lazyConnect=true': { seeds: [{ host: '::1', port: 6379 }], db: 3, family: 6 },
    'valkeys://me:a%40b@host?db=2&password=other': { tls: true, username: 'me', password: 'a@b', db: 2 },
    ' redis://host/1?db=2&port=7000&tls=true\r\n': { seeds: [{ host: 'host', port: 7000 }], db: 1, tls: true },
    'redis://:a@b,c@host': { password: 'a@b,c', seeds: [{ host: 'host', port: 6379 }] },
    'rediss+sentinel://:a@one,two:5/main/4?sentinelPassword=b': {
      seeds: [
        { host: 'one', port: 26_379 },
        { host: 'two', port: 5 },
      ],
      sentinel: { name: 'main', username: undefined, password: 'b' },
      password: 'a',
      db: 4,
    },
  };
  for (const [url, expected] of Object.entries(cases)) assert.deepEqual(parse(url), { ...parse(url), ...expected });
  const mistakes = {
    'redis://host?SECRET=1': /does not know/,
    'redis://host/SECRET': /database that is not a number/,
    'redis://host?db=-1': /database/,
    'redis://host?family=SECRET': /family/,
    'redis+sentinel://host': /must name the primary/,
    'redis+cluster://host/1': /only 0/,
    'redis://one,,two': /must be a URL/,
    'redis://:SECRET/@host': /Percent-encode/,
  };
  for (const [url, words] of Object.entries(mistakes))
    assert.throws(
      () => parse(url),
      ({ message }) => words.test(message) && !message.includes('SECRET'),
      url,
    );
  const survives = (password) => parse(`redis://:${encodeURIComponent(password)}@a:1,b:2/0`).password === password;
  fc.assert(fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), survives), { seed: 1 });
});

describe('a store', { ...needs('redis'), concurrency: 2 }, () => {
  test('that refuses SELECT is down and gets no write; the options of a valkey:// URL apply', async (t) => {
    const redis = await startRedis(t, { flags: ['--databases', '4'] });
    const url = `valkey://127.0.0.1:${redis.port}?db=3&keyPrefix=app:&connectionName=bans&family=4&connectTimeout=1`;
    // The sandbox has to open the store's port, which it can learn only from the file.
    const sandbox = internal('permissions/sandbox/kernel').landlockVersion() > 0 ? ['--sandbox'] : [];
    const flags = [...sandbox, '--allow-net=listen:127.0.0.1', '--env-file=store.env'];
    const [wrong, right] = await Promise.all([
      join(t, `${redis.url}/9`),
      join(t, { env: 'STORE' }, { flags, files: { 'store.env': `STORE="${url}"` } }),
    ]);
    assert.match(wrong.first.message, /^cannot use .*SELECT 9: ERR DB index is out of range/);
    await Promise.all([wrong.get('/caught', from(2)), right.get('/caught', from(3))]);
    await holdsBan(redis, 3, 'app:stanchion:offenders', '-n', '3');
    assert.deepEqual([await wrong.status('/', from(2)), redis.command('DBSIZE')], [429, '0']);
    assert.match(redis.command('CLIENT', 'LIST'), /name=bans/);
  });

  test('behind Sentinel is followed through a failover', async (t) => {
    const primary = await startRedis(t, { flags: ['--repl-diskless-sync-delay', '0'] });
    const replica = await startRedis(t, { flags: ['--replicaof', '127.0.0.1', `${primary.port}`] });
    await until(() => replica.command('INFO', 'replication').includes('master_link_status:up'));
    const settings = `requirepass watcher\nsentinel monitor main 127.0.0.1 ${primary.port} 1\n`;
    const config = path.join(project({ 'sentinel.conf': settings }), 'sentinel.conf');
    const sentinel = await startRedis(t, { sentinelConfig: config });
    const url = (name) =>
      `redis+sentinel://127.0.0.1:${dead},127.0.0.1:${sentinel.port}/${name}?sentinelPassword=watcher`;
    const dead = await freePort();
    const [server, lost] = await Promise.all([join(t, url('main')), join(t, url('other'))]);
    assert.match(server.first.message, /^sharing bans/);
    assert.match(lost.first.message, /knows no primary named other/);
    await server.get('/caught', from(2));
    await holdsBan(replica, 2);

    const ask = (...words) => sentinel.command('-a', 'watcher', '--no-auth-warning', 'SENTINEL', ...words);
    await until(() => ask('FAILOVER', 'main') === 'OK');
    await primary.kill();
    await server.get('/caught', from(3));
    await holdsBan(replica, 3);
    replica.command('XADD', 'stanchion:offenders', '*', 'kind', 'ban', 'client', '127.0.0.4', 'ms', '60000');
    await refuses(server, from(4));
    assert.deepEqual(server.events('denial'), []);
  });

  test('that is a cluster is followed to each key, and when a key moves', async (t) => {
    const startNode = async () => {
      const bus = `${await freePort()}`;
      const flags = ['--cluster-enabled', 'yes', '--cluster-port', bus, '--cluster-node-timeout', '1000'];
      const node = await startRedis(t, { flags });
      return { ...node, bus, id: node.command('CLUSTER', 'MYID') };
    };
    const [seed, other] = await Promise.all([startNode(), startNode()]);
    // The bans lie on the other server, and every other key on the seed.
    const slot = Number(seed.command('CLUSTER', 'KEYSLOT', 'stanchion:offenders'));
    seed.command('CLUSTER', 'ADDSLOTSRANGE', '0', `${slot - 1}`, `${slot + 1}`, '16383');
    other.command('CLUSTER', 'ADDSLOTS', `${slot}`);
    seed.command('CLUSTER', 'MEET', '127.0.0.1', `${other.port}`, other.bus);
    await until(() => [seed, other].every((node) => node.command('CLUSTER', 'INFO').includes('cluster_state:ok')));

    const [a, b] = await Promise.all([join(t, `redis+cluster://127.0.0.1:${seed.port}`), join(t, other.url)]);
    assert.deepEqual([a.first.up, b.first.up], [true, true]);
    await a.get('/caught', from(2));
    await Promise.all([refuses(b, from(2)), holdsBan(other, 2)]);

    seed.command('CLUSTER', 'SETSLOT', `${slot}`, 'IMPORTING', other.id);
    other.command('CLUSTER', 'SETSLOT', `${slot}`, 'MIGRATING', seed.id);
    other.command('MIGRATE', '127.0.0.1', `${seed.port}`, 'stanchion:offenders', '0', '5000');
    for (const node of [seed, other]) node.command('CLUSTER', 'SETSLOT', `${slot}`, 'NODE', seed.id);
    await b.get('/caught', from(3));
    await Promise.all([refuses(a, from(3)), holdsBan(seed, 3), holdsBan(seed, 2)]);
    assert.deepEqual([...a.events('denial'), ...b.events('denial')], []);
  });
});
