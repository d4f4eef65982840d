// Node's releases differ in what they do past their limit on headers, so this runs on each line.
import assert from 'node:assert/strict';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { serve } from './support/server.mjs';

const PROXY = '127.0.0.10';

test("a client cannot push its proxy's header out, to escape its ban or to get another banned", async (t) => {
  const server = await serve(t, { offenders: { strikes: 1, trustedProxies: [PROXY] } });
  /** The client names a victim and sends `count` more headers, and the proxy adds its own line after those. */
  const statusOf = async (url, count, client, more = 'connection: close') => {
    const socket = net.connect({ host: '127.0.0.1', port: server.port, localAddress: PROXY });
    const head = `GET ${url} HTTP/1.1\r\nhost: a\r\n${more}\r\nx-forwarded-for: 192.0.2.1\r\n`;
    socket.write(`${head}${'a: b\r\n'.repeat(count)}x-forwarded-for: ${client}\r\n\r\n`);
    return Number((await text(socket)).split(' ')[1]);
  };
  assert.equal(await statusOf('/caught', 1100, '192.0.2.66'), 431);
  assert.equal(await statusOf('/', 1100, '192.0.2.66', 'connection: upgrade\r\nupgrade: any'), 431);
  await statusOf('/caught', 900, '192.0.2.66, ,');
  assert.equal(await statusOf('/', 0, '192.0.2.66'), 429);
  for (const count of [995, 996, 997, 998, 1020, 1100])
    assert.match(`${await statusOf('/', count, '192.0.2.66')}`, /^(429|431)$/, `${count} headers`);
  assert.equal(await statusOf('/', 0, '192.0.2.1'), 200);
});
