// Code that keeps running over is cut short, and honest calls of it are not. The budgets that errors carry show this,
// so no test measures time.
import assert from 'node:assert/strict';
import net from 'node:net';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from './support.mjs';

const BUDGET_MS = 400;
const LIBRARY = `exports.matches = (text) => /^(x+)+$/.test(text);
  exports.count = (steps) => { let sum = 0; for (let step = 0; step !== steps; step++) sum += step % 7; return sum; };
  exports.lasts = (ms, clock) => { for (const end = clock() + ms; clock() < end; ); };
  exports.hoard = (count) => { const list = []; while (list.length !== count) list.push({ list }); };`;
const APP = `const library = require('library'), { promisify } = require('util');
  const cpuMs = () => { const { user, system } = process.cpuUsage(); return (user + system) / 1000; };
  const routes = {
    matches: (size) => library.matches('x'.repeat(size) + '?'),
    count: library.count,
    hoard: library.hoard,
    lasts: (ms) => library.lasts(ms, cpuMs),
    other: (ms) => { for (const end = cpuMs() + ms; cpuMs() < end; ); library.matches('xx'); library.count(5); },
    both(size) {
      if (/^(x+)+$/.test('x'.repeat(size) + '?')) return;
      library.lasts(100, cpuMs);
    },
    block: (ms) => require('stanchion').withoutTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)),
    hash: (rounds) => promisify(require('crypto').pbkdf2)('a', 'b', rounds, 32, 'sha256'),
  };
  require('http').createServer(async (req, res) => {
    const [, name, size] = req.url.split('/');
    try { await routes[name](Number(size)); res.end('served'); } catch (error) {
      res.writeHead(503).end(error.name + ' ' + (error.refused ?? error.budgetMs ?? 'memory'));
    }
  }).listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;

async function start(t, { timeouts, flags = ['--timeout', `${BUDGET_MS}ms`] } = {}) {
  const files = { 'app.cjs': APP, 'node_modules/library/index.js': LIBRARY, 'stanchion.json': { timeouts } };
  const server = await serve(t, files, { flags, deadlineMs: 90_000 });
  return { ...server, ask: async (route) => (await server.get(route)).text() };
}

const WHOLE_BUDGET = `TimeoutError ${BUDGET_MS}`;
const isCutShort = (answer) => Number(/^TimeoutError (\d+)$/.exec(answer)?.[1]) < BUDGET_MS / 2;

async function heat(server, route) {
  assert.deepEqual([await server.ask(route), await server.ask(route)], [WHOLE_BUDGET, WHOLE_BUDGET]);
}

describe('hot spots', { concurrency: 2 }, () => {
  test('a spot ends by itself, and one timeout makes none', async (t) => {
    const server = await start(t);
    await heat(server, '/matches/50');
    await server.waitFor(/has its whole budget again/, 'stderr');
    assert.equal(await server.ask('/matches/51'), WHOLE_BUDGET);
    assert.deepEqual(
      server.events('hot-spot').map(({ state }) => state),
      ['hot', 'cooled'],
    );
  });

  test('a stall elsewhere does not cool a spot', async (t) => {
    const server = await start(t);
    await heat(server, '/matches/50');
    assert.equal(await server.ask('/block/10500'), 'served');
    assert.ok(isCutShort(await server.ask('/matches/51')));
  });

  for (const [name, attack, honest, line] of [
    ['a regexp', (round) => `/matches/${50 + round}`, '/matches/5', 1],
    ['an endless loop', (round) => `/count/-${1 + round}`, '/count/100', 2],
  ]) {
    test(`${name} is cut short from the third time, whatever the input, and other calls go on`, async (t) => {
      const server = await start(t);
      await heat(server, attack(0));
      for (let round = 1; round < 8; round++) {
        const answers = [await server.ask(attack(round)), await server.ask(honest), await server.ask('/other/60')];
        assert.deepEqual([isCutShort(answers[0]), ...answers.slice(1)], [true, 'served', 'served'], `${answers}`);
      }
      const [spot, ...more] = server.events('hot-spot');
      assert.deepEqual([spot.package, spot.location.split('/').at(-1), more], ['library', `index.js:${line}`, []]);
      assert.equal(server.events('timeout').filter(({ hotSpot }) => hotSpot).length, 7);
    });
  }

  test('with hotSpots off, and in audit mode, every attack has the whole budget', async (t) => {
    const server = await start(t, { timeouts: { hotSpots: false } });
    await heat(server, '/matches/50');
    assert.equal(await server.ask('/matches/50'), WHOLE_BUDGET);
    assert.deepEqual(server.events('hot-spot'), []);

    const audited = await start(t, { flags: ['--timeout', '50ms', '--mode', 'audit'] });
    for (let round = 0; round < 3; round++) assert.equal(await audited.ask('/lasts/150'), 'served');
    assert.deepEqual(
      audited.events('hot-spot').map(({ state, enforced }) => [state, enforced]),
      [['hot', false]],
    );
  });

  test('honest calls that took 20 ms before the attack keep their time', async (t) => {
    const server = await start(t);
    for (let round = 0; round < 25; round++) await server.ask('/lasts/20');
    await heat(server, '/lasts/1e9');
    // The limit has tightened as far as it will.
    await sleep(1000);
    for (let round = 0; round < 8; round++) {
      const answers = [await server.ask('/lasts/1e9'), await server.ask('/lasts/20')];
      assert.deepEqual([isCutShort(answers[0]), answers[1]], [true, 'served'], `${answers}`);
    }
  });

  test('a route with a longer budget keeps it', async (t) => {
    const server = await start(t, { timeouts: { routes: { '/lasts/:ms/patiently': '10s' } } });
    await heat(server, '/lasts/1e9');
    assert.deepEqual(
      [isCutShort(await server.ask('/lasts/300')), await server.ask('/lasts/300/patiently')],
      [true, 'served'],
    );
  });

  test('slow code elsewhere in the same function buys an attack no time', async (t) => {
    const server = await start(t);
    for (let round = 0; round < 4; round++) await server.ask('/both/5');
    await heat(server, '/both/50');
    assert.ok(server.events('hot-spot')[0].limitMs < 100);
    assert.deepEqual([isCutShort(await server.ask('/both/50')), await server.ask('/both/5')], [true, 'served']);
  });

  test('an allocation that keeps filling the heap is cut short with a MemoryError', async (t) => {
    const server = await start(t, { flags: ['--max-old-space-size=64', '--timeout', '30s'] });
    for (let round = 0; round < 5; round++) {
      assert.deepEqual(
        [await server.ask('/hoard/-1'), await server.ask('/hoard/10')],
        ['MemoryError memory', 'served'],
      );
    }
    assert.deepEqual(
      server.events('memory').map(({ hotSpot }) => hotSpot === true),
      [false, false, true, true, true],
    );
  });

  test('a client that keeps asking has its failures held back, and nothing else', async (t) => {
    const server = await start(t);
    await heat(server, '/matches/50');
    const send = (route) => {
      const socket = net.connect(server.port, '127.0.0.1');
      socket.write(`GET ${route} HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\r\n`);
      return socket.toArray().then((chunks) => chunks.join('').split(' ')[1]);
    };
    // A held reply waits for the end of a round, and two rounds never end within half a second.
    const began = performance.now();
    for (let round = 0; round < 16; round++)
      assert.deepEqual(await Promise.all([send('/matches/50'), send('/matches/5')]), ['503', '200']);
    assert.ok(performance.now() - began > 2000);
  });

  test('huge hashes cannot hold every helper, and smaller ones are served', async (t) => {
    const server = await start(t, { flags: ['--task-timeout', '500ms'] });
    const answers = await Promise.all(Array.from({ length: 24 }, (_, round) => server.ask(`/hash/${1e9 + round}`)));
    const timedOut = answers.filter((answer) => answer === 'TimeoutError 500').length;
    assert.ok(timedOut >= 2 && timedOut <= 8, `${answers}`);
    assert.equal(answers.filter((answer) => answer === 'TimeoutError hot-spot').length, 24 - timedOut);
    assert.equal(await server.ask('/hash/1000'), 'served');
    assert.deepEqual(
      server.events('hot-spot').map(({ kind, operation }) => [kind, operation]),
      [['task', 'crypto.pbkdf2']],
    );
  });
});
