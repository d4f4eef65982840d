// The budget that an error carries shows whether a call was cut short, so no test measures time.
import assert from 'node:assert/strict';
import http from 'node:http';
import { describe, test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { FLAWED } from './support/flawed.mjs';
import { internal } from './support/product.mjs';
import { startRedis } from './support/redis.mjs';
import { serve, until } from './support/server.mjs';

const BUDGET_MS = 200;
const WHOLE_BUDGET = `${BUDGET_MS}`;
const STREAM = 'stanchion:hot-spots';
const timeouts = { callback: `${BUDGET_MS}ms`, task: `${BUDGET_MS}ms` };
const ask = async (server, route, options) => (await server.get(route, options)).body;
const adopted = (server) => server.events('hot-spot').filter(({ remote }) => remote);

/** Each instance has a folder of its own. */
async function join(t, offenders, config) {
  const server = await serve(t, { offenders: { strikes: 100, ...offenders }, timeouts, ...config }, { files: FLAWED });
  await until(() => server.events('store').at(-1)?.up);
  return server;
}

async function heat(server, route, options) {
  assert.deepEqual(
    [await ask(server, route, options), await ask(server, route, options)],
    [WHOLE_BUDGET, WHOLE_BUDGET],
  );
}

describe('hot spots in a fleet', { concurrency: 2 }, () => {
  test(
    'what one instance finds is cut short on the others from the first call, and is sent only once',
    needs('redis'),
    async (t) => {
      const redis = await startRedis(t);
      const store = redis.url;
      const elsewhere = { from: '127.0.0.9' };
      const [a, b, apart] = await Promise.all([
        join(t, { store }),
        join(t, { store, strikes: 1 }),
        join(t, { store, namespace: 'other' }),
      ]);
      for (const [index, route] of ['common', 'module'].entries()) {
        assert.equal(await ask(b, `/${route}/5`), 'served');
        await heat(a, `/${route}/50`, elsewhere);
        await until(() => adopted(b).length > index);
        assert.ok(Number(await ask(b, `/${route}/51`, { from: `127.0.0.${index + 2}` })) < BUDGET_MS);
        assert.equal(await ask(b, `/${route}/5`), 'served');
      }
      assert.equal(adopted(b)[0].location, `${b.folder}/node_modules/library/index.js:1`);
      assert.equal(await ask(apart, '/common/51'), WHOLE_BUDGET);

      await heat(a, '/hash/1e9', elsewhere);
      await until(() => adopted(b).length > 2);
      const attacker = { from: '127.0.0.4' };
      assert.deepEqual([await ask(b, '/hash/2e9', attacker), await ask(b, '/hash/1000')], ['hot-spot', 'served']);
      assert.equal(await b.status('/', attacker), 429, 'the refusal was a strike');

      const metrics = await ask(b, '/metrics');
      for (const sample of [
        'stanchion_hot_spots_total{kind="callback",package="library",origin="remote"} 1',
        'stanchion_hot_spot_cuts_total{kind="callback",package="library"} 1',
        'stanchion_hot_spot_cuts_total{kind="task"} 1',
      ]) {
        assert.ok(metrics.includes(`${sample}\n`), `${sample} is not in\n${metrics}`);
      }
      assert.match(metrics, /^stanchion_active_hot_spots [1-3]$/m);

      assert.equal(redis.command('XLEN', STREAM), '3');
      assert.deepEqual(adopted(a), []);
      assert.ok(redis.command('PTTL', STREAM) > 0);
      assert.ok(!redis.command('XRANGE', STREAM, '-', '+').includes(a.folder));
    },
  );

  test('stale and malformed notices are ignored, and a flood of them is bounded', needs('redis'), async (t) => {
    const redis = await startRedis(t);
    const notice = (line, more) =>
      Object.entries({ kind: 'callback', path: 'app.cjs', line, function: 'f', ...more })
        .flat()
        .map(String);
    redis.command('XADD', STREAM, `${Date.now() - 11_000}-0`, ...notice(1));
    const server = await join(t, { store: redis.url });
    const malformed = [{ age: 10_000 }, { age: 'x' }, { line: 1.5 }, { kind: 'memory' }, { path: 'x'.repeat(2000) }];
    malformed.push({ kind: 'task', operation: '__proto__', estimate: 1 }, { kind: 'task', operation: 'crypto.pbkdf2' });
    for (const more of malformed) redis.command('XADD', STREAM, '*', ...notice(2, more));
    const flood = `for line = 100, 250 do redis.call('XADD', KEYS[1], '*', 'kind', 'callback', 'path', 'app.cjs', 'line', line, 'function', 'f') end`;
    redis.command('EVAL', flood, '1', STREAM);
    await until(() => adopted(server).length > 0);
    assert.equal(await ask(server, '/common/5'), 'served');
    assert.deepEqual(
      adopted(server).map(({ location }) => location),
      Array.from({ length: 50 }, (_, index) => `${server.folder}/app.cjs:${100 + index}`),
    );
  });

  test(
    'the ban stream keeps its released format, and works for a user with rights to it alone',
    needs('redis'),
    async (t) => {
      const redis = await startRedis(t);
      const rights = ['~stanchion:offenders', '+xadd', '+xrange', '+pexpire', '+time'];
      redis.command('ACL', 'SETUSER', 'bans', 'on', '>secret', ...rights);
      const released = [
        'kind',
        'ban',
        'client',
        '127.0.0.3',
        'id',
        'mjk3x1a0-000002-2n9abc',
        'ms',
        '600000',
        'age',
        '0',
      ];
      redis.command('XADD', 'stanchion:offenders', '*', ...released);
      const server = await join(t, { store: redis.url.replace('//', '//bans:secret@'), strikes: 2 });
      assert.equal(await server.status('/', { from: '127.0.0.3' }), 429);
      await heat(server, '/common/50', { from: '127.0.0.2' });
      await until(() => redis.command('XLEN', 'stanchion:offenders') === '4');

      const entries = JSON.parse(redis.command('--json', 'XRANGE', 'stanchion:offenders', '-', '+'));
      const namesIn = (flat) => flat.filter((_, index) => index % 2 === 0);
      assert.deepEqual(
        entries.slice(1).map(([, flat]) => [flat[1], namesIn(flat)]),
        ['strike', 'strike', 'ban'].map((kind) => [kind, namesIn(released)]),
      );
      assert.match(server.output.stderr, /STANCHION_HOT_SPOTS_NOT_SHARED/);
      assert.equal(server.events('store').length, 1);
    },
  );

  test('cluster workers share them with no setting, and the program sees no message', async (t) => {
    const server = await serve(t, { timeouts }, { files: FLAWED, env: { WORKERS: '2' } });
    // The primary hands out connections in turn.
    const [first, second] = [0, 1].map(() => ({ agent: new http.Agent({ keepAlive: true }) }));
    const pids = [(await server.get('/', first)).headers.pid, (await server.get('/', second)).headers.pid];
    assert.notEqual(pids[0], pids[1]);
    await heat(server, '/common/50', first);
    await until(() => adopted(server).length > 0);
    const { body, headers } = await server.get('/common/51', second);
    assert.ok(Number(body) < BUDGET_MS && headers.pid === pids[1], body);
    assert.equal(await ask(server, '/common/5', second), 'served');
    assert.doesNotMatch(server.output.stdout, /the program saw/);
  });

  test('a hot spot of memory, in a package above the project, arrives as it was sent', () => {
    const { encodeHotSpot, decodeHotSpot } = internal('operations/hot-spots/notice');
    const memory = { kind: 'heap', limitBytes: 100, usedBytes: 90 };
    const spotIn = (file) => ({ place: { file, line: 7, name: `${file} hoard`, isCheckpoint: true }, memory });
    const sent = encodeHotSpot(spotIn('file:///one/node_modules/list/index.mjs?v=2'), '/one/app');
    const stored = Object.fromEntries(Object.entries(sent).map(([name, value]) => [name, String(value)]));
    assert.deepEqual(
      decodeHotSpot(stored, '/release 2/app'),
      spotIn('file:///release%202/node_modules/list/index.mjs?v=2'),
    );
    assert.equal(encodeHotSpot(spotIn('evalmachine.<anonymous>'), '/one/app'), undefined);
  });
});
