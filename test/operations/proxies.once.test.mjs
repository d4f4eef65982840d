import assert from 'node:assert/strict';
import path from 'node:path';
import { describe, test } from 'node:test';
import { project } from '../support/project.mjs';
import { serve } from './support/server.mjs';

const PROXY = '127.0.0.10';
const via = (from, value, header = 'x-forwarded-for') => ({ from, headers: { [header]: value } });

describe('proxies', { concurrency: 2 }, () => {
  test('nobody can get another client banned, through a trusted proxy or around it', async (t) => {
    const server = await serve(t, { offenders: { strikes: 1, trustedProxies: [PROXY, '10.0.0.0/8'] } });
    await server.get('/caught', via('127.0.0.2', '192.0.2.1'));
    await server.get('/caught', via(PROXY, '192.0.2.1, 192.0.2.66:4711, 10.1.2.3'));
    assert.equal(await server.status('/', via(PROXY, '192.0.2.1')), 200);
    assert.equal(await server.status('/', via('127.0.0.2', '192.0.2.7')), 429);
    assert.equal(await server.status('/', via(PROXY, '192.0.2.7, ::ffff:192.0.2.66')), 429);

    await server.get('/caught', via(PROXY, '2001:db8:0:1::1'));
    assert.equal(await server.status('/', via(PROXY, '[2001:DB8:0:1:ffff::2]:443')), 429);
    assert.equal(await server.status('/', via(PROXY, '2001:db8:0:2::1')), 200);
  });

  test('a trusted proxy that names no client is not banned, and that is reported', async (t) => {
    const server = await serve(t, { offenders: { strikes: 1, trustedProxies: [PROXY] } });
    await server.get('/caught', { from: PROXY });
    await server.get('/caught', via(PROXY, '192.0.2.1, unknown'));
    await server.waitFor(/STANCHION_NO_CLIENT_ADDRESS/, 'stderr');
    assert.equal((await server.get('/bans', { from: PROXY })).body, '[]');
  });

  test('a proxy that is not listed is pointed out before any ban, and again in the ban', async (t) => {
    const server = await serve(t, { offenders: { strikes: 1 } });
    await server.get('/', via(PROXY, '192.0.2.1'));
    await server.waitFor(/127\.0\.0\.10 sends forwarded headers.*STANCHION_UNTRUSTED_PROXY/, 'stderr');
    await server.get('/caught', via(PROXY, '192.0.2.1'));
    await server.waitFor(/ban: 127\.0\.0\.10 is banned.*offenders\.trustedProxies/, 'stderr');
  });

  test('only the configured header counts, here from a proxy on a Unix socket', async (t) => {
    const socketPath = path.join(project(), 'app.sock');
    const offenders = { strikes: 1, trustedProxies: ['unix'], forwardedHeader: 'Forwarded' };
    const server = await serve(t, { offenders }, { env: { SOCKET: socketPath } });
    const forwarded = 'for=192.0.2.1;x=", for="[2001:db8::1]:80";host="a,for=192.0.2.1";proto=https';
    await server.get('/caught', { socketPath, headers: { forwarded, 'x-forwarded-for': '192.0.2.1' } });
    assert.equal(await server.status('/', { socketPath, headers: { forwarded: 'For="[2001:db8::2]"' } }), 429);
    assert.equal(await server.status('/', { socketPath, headers: { forwarded: 'for=192.0.2.1' } }), 200);
  });
});
