// timeouts.request sums a request's time on the loop, and so stops work that no callback's budget would.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HELPERS, serve } from './support.mjs';

const APP = `${HELPERS} const { setImmediate: turn, setTimeout: sleep } = require('timers/promises');
  let steps = 0;
  const step = (ms) => (steps++, burn(ms));
  const routes = {
    '/immediates': () => (function again() { steps++; setImmediate(again); })(),
    '/awaits': async () => { for (;;) { step(2); await turn(); } },
    '/interval': () => setInterval(step, 1, 5),
    '/one-callback': spin,
    '/caught': async (res) => {
      try { for (;;) { step(2); await turn(); } } catch (error) { if (error.name === 'TimeoutError') res.end(error.kind + ' ' + error.budgetMs); }
    },
    '/waits': async (res) => { for (let round = 0; round < 10; round++) { burn(5); await sleep(60); } res.end('waited'); },
    '/lifted': (res) => res.end(require('stanchion').withoutTimeout(() => (burn(400), 'lifted'))),
    '/steps': async (res) => { const before = steps; await sleep(100); res.end(steps > before ? 'working' : 'idle'); },
  };
  require('http').createServer((req, res) => routes[req.url](res)).listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;

const start = (t, timeouts, flags = []) => serve(t, { 'app.cjs': APP, 'stanchion.json': { timeouts } }, { flags });
const answer = async (server, route) => (await server.get(route)).text();

test('by default endless immediates go on for ever', async (t) => {
  const server = await start(t, {});
  server.get('/immediates').catch(() => {});
  await answer(server, '/waits');
  assert.equal(await answer(server, '/steps'), 'working');
});

test('work that is spread over many callbacks ends, and a request that only waits beside it is served', async (t) => {
  const server = await start(t, { request: '250ms' });
  const routes = ['/immediates', '/awaits', '/interval', '/one-callback'];
  for (const route of routes) {
    const [failed, waited] = await Promise.all([server.get(route), answer(server, '/waits')]);
    assert.deepEqual([failed.status, waited, await answer(server, '/steps')], [503, 'waited', 'idle'], route);
  }
  assert.deepEqual([await answer(server, '/caught'), await answer(server, '/lifted')], ['request 250', 'lifted']);
  const logged = server.events('timeout').filter(({ repeat }) => !repeat);
  assert.deepEqual(
    logged.map(({ kind, request }) => `${kind} ${request.path}`),
    [...routes, '/caught'].map((route) => `request ${route}`),
  );
});

test('audit mode reports it once, and lets it run', async (t) => {
  const server = await start(t, { request: '100ms' }, ['--mode', 'audit']);
  server.get('/awaits').catch(() => {});
  await server.waitFor(/request ran over its budget/, 'stderr');
  assert.equal(await answer(server, '/steps'), 'working');
  assert.deepEqual(
    server.events('timeout').map(({ enforced }) => enforced),
    [false],
  );
});
