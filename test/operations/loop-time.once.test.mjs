import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { describe, test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { FLAWED } from './support/flawed.mjs';
import { internal } from './support/product.mjs';
import { startRedis } from './support/redis.mjs';
import { serve, until } from './support/server.mjs';

const from = (last) => ({ from: `127.0.0.${last}` });
const start = (t, offenders, { timeouts, flags } = {}) =>
  serve(t, { offenders, timeouts: { callback: '1s', ...timeouts } }, { files: FLAWED, flags });

/** Asks for 40 ms of work at a time. Gives how many requests were served before the first 429. */
async function servedUntilBanned(server, client, most = 25) {
  for (let served = 0; served < most; served++) {
    const status = await server.status('/burn/40', client);
    if (status === 429) return served;
    assert.equal(status, 200);
  }
  return Infinity;
}

describe('offenders.loopTime', { concurrency: 2 }, () => {
  test(
    'work that never times out earns a ban in the whole fleet, and without the setting none',
    needs('redis'),
    async (t) => {
      const { url: store } = await startRedis(t);
      const [server, plain] = await Promise.all([start(t, { loopTime: '200ms', store }), start(t, { store })]);
      assert.equal(await servedUntilBanned(plain, from(3), 12), Infinity);

      const served = await servedUntilBanned(server, from(2));
      assert.ok(served >= 2 && served < Infinity, `${served}`);
      assert.equal(await server.status('/burn/40'), 200);
      assert.deepEqual(server.events('timeout'), []);
      const [{ client, reason, loopTimeMs, windowMs, message }, ...more] = server.events('ban');
      assert.deepEqual([client, reason, loopTimeMs, windowMs, more], ['127.0.0.2', 'loopTime', 200, 600_000, []]);
      assert.match(message, /after taking 200 ms of the event loop's time within 600 s/);
      await until(async () => (await plain.status('/', from(2))) === 429);

      await server.get('/unban/2');
      assert.equal(await servedUntilBanned(server, from(2), 2), Infinity, 'the old time is spent');
    },
  );

  test('with every timeout off it still works, for upgraded and TCP connections too', async (t) => {
    const flags = ['--timeout', 'off', '--task-timeout', 'off', '--memory-limit', 'off', '--crashes', 'exit'];
    const server = await start(t, { loopTime: '150ms' }, { flags });
    assert.ok((await servedUntilBanned(server, from(2))) < Infinity);
    const upgrade = 'GET / HTTP/1.1\r\nhost: test\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n';
    const tcpPort = Number(/tcp (\d+)/.exec(server.output.stdout)[1]);
    for (const [last, port, greeting] of [
      [3, server.port, upgrade],
      [4, tcpPort, '.'],
    ]) {
      const socket = net.connect({ host: '127.0.0.1', port, localAddress: from(last).from }).on('error', () => {});
      let replies = 0;
      socket.on('data', () => (++replies < 30 ? socket.write('.') : socket.destroy())).write(greeting);
      await once(socket, 'close').catch(() => {});
      assert.ok(replies < 30, 'the server closed it');
      assert.equal(await server.status('/', from(last)), 429);
    }
    assert.equal(await server.status('/'), 200);
    assert.doesNotMatch(server.output.stderr, /STANCHION_NO_STRIKES/);
  });

  test('an exempt client and a trusted proxy are never banned, and the client behind the proxy is', async (t) => {
    const server = await start(t, { loopTime: '100ms', exempt: ['127.0.0.2'], trustedProxies: ['127.0.0.3'] });
    assert.equal(await servedUntilBanned(server, from(2), 8), Infinity);
    assert.equal(await servedUntilBanned(server, from(3), 8), Infinity);
    await server.waitFor(/offenders.loopTime.*STANCHION_NO_CLIENT_ADDRESS/, 'stderr');
    assert.ok(
      (await servedUntilBanned(server, { ...from(3), headers: { 'x-forwarded-for': '192.0.2.66' } })) < Infinity,
    );
    assert.deepEqual(
      server.events('ban').map(({ client }) => client),
      ['192.0.2.66'],
    );
  });

  test('time leaves the sum with the window, and the table keeps only the latest clients', () => {
    const { ClientTime } = internal('operations/client-time');
    const table = new ClientTime(1000, 2);
    const sums = [0, 500, 999, 1000, 1500, 9000].map((time) => table.charge('a', 10, time));
    assert.deepEqual(sums, [10, 20, 30, 30, 30, 10]);
    for (const client of ['b', 'a', 'c']) table.charge(client, 1, 9000);
    assert.deepEqual([table.charge('a', 0, 9000), table.charge('b', 0, 9000)], [11, 0]);
  });
});
