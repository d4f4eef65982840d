import assert from 'node:assert/strict';
import { BlockList } from 'node:net';
import { test } from 'node:test';
import fc from 'fast-check';
import { internal } from './support/product.mjs';

const { addressKey, parseAddress } = internal('operations/offenders/address');
const { isInSubnets, parseSubnet } = internal('io/address');
const { nearestClient } = internal('operations/offenders/forwarded');
const { BanTable } = internal('operations/offenders/table');
const { routeBudgets } = internal('operations/budgets/routes');
const { culpritOf } = internal('identity/culprit');
const { parseConfig } = internal('config/file');

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const keyOf = (text) => addressKey(parseAddress(text));

test('every spelling of an address has one key', () => {
  holds(fc.ipV4(), (ip) => {
    for (const text of [ip, `${ip}:80`, `::ffff:${ip}`, `[::FFFF:${ip}]:1`, `64:ff9b::${ip}`])
      assert.equal(keyOf(text), ip);
  });
  holds(fc.ipV6(), (ip) => assert.deepEqual(parseAddress(ip), parseAddress(new URL(`http://[${ip}]`).host)));
  assert.equal(keyOf('2001:0DB8:0:0:1:2:3:4'), '2001:db8::/64');
  assert.equal(keyOf('fe80::1%eth0'), 'fe80::/64');
  for (const text of ['', 'unknown', '1.2.3', '01.2.3.4', '1.2.3.256', ':::', '_hidden'])
    assert.equal(parseAddress(text), undefined);
});

test("ranges match as Node's BlockList does", () => {
  const spellings = {
    ipv4: [32, (bits) => [24n, 16n, 8n, 0n].map((shift) => (bits >> shift) & 255n).join('.')],
    ipv6: [128, (bits) => bits.toString(16).padStart(32, '0').match(/..../g).join(':')],
  };
  for (const [family, [width, spell]] of Object.entries(spellings)) {
    holds(fc.bigInt(0n, 2n ** BigInt(width) - 1n), fc.nat(width), fc.nat(width - 1), (start, bits, flipped) => {
      const [address, other] = [spell(start), spell(start ^ (1n << BigInt(flipped)))];
      const list = new BlockList();
      list.addSubnet(address, bits, family);
      assert.equal(isInSubnets(parseAddress(other), [parseSubnet(`${address}/${bits}`)]), list.check(other, family));
    });
  }
});

test('nothing that a client writes changes whom a forwarded header names', () => {
  const hostile = fc
    .array(fc.constantFrom('"', '\\', ',', ';', ' ', 'for=', '192.0.2.1', '10.0.0.1'))
    .map((parts) => parts.join(''));
  const isProxy = (hop) => hop === '10.0.0.1';
  holds(hostile, hostile, (written, host) => {
    assert.equal(nearestClient('x-forwarded-for', `${written}, 192.0.2.66, 10.0.0.1`, isProxy), '192.0.2.66');
    const value = `${written}, for=192.0.2.66;host=${JSON.stringify(host)}, for=10.0.0.1`;
    assert.equal(nearestClient('forwarded', value, isProxy), '192.0.2.66');
    assert.equal(nearestClient('x-forwarded-for', `${written}, 192.0.2.66,, \t,10.0.0.1,`, isProxy), '192.0.2.66');
    assert.equal(nearestClient('forwarded', `${written}, for=192.0.2.66, , for=10.0.0.1, `, isProxy), '192.0.2.66');
  });
});

const rules = { strikes: 3, windowMs: 100, banMs: 1000, maxClients: 5 };
const strike = (client, at) => ({ kind: 'strike', client, id: `${client} ${at}`, at, ms: 0 });

test('strikes count once each, in any order, and only within the window', () => {
  holds(fc.array(fc.nat(4), { maxLength: 12 }), (times) => {
    const table = new BanTable(rules);
    for (const at of times) table.apply(strike('a', at));
    assert.equal(table.remainingMs('a', () => 10) > 0, new Set(times).size >= 3);
  });
  const table = new BanTable(rules);
  for (const at of [0, 60, 120, 180]) assert.equal(table.apply(strike('a', at)), undefined);
  assert.equal(table.apply(strike('a', 190)).at, 190);
  assert.deepEqual(
    [1189, 1190].map((time) => table.remainingMs('a', () => time)),
    [1, 0],
  );
});

test('the table is bounded, strikes cannot push out a ban, and an old notice cannot undo an unban', () => {
  const evicted = [];
  const table = new BanTable(rules, ({ client }) => evicted.push(client));
  const ban = (client) => ({ ...strike(client, 0), kind: 'ban', ms: 1000 });
  table.apply(ban('first'));
  for (let n = 0; n < 1000; n++) table.apply(strike(`client ${n}`, 1));
  assert.equal(table.snapshot(2).length, 6);
  assert.equal(
    table.remainingMs('first', () => 2),
    998,
  );
  for (const client of 'abcde') table.apply(ban(client));
  assert.deepEqual(evicted, ['first']);

  table.apply({ ...strike('a', 5), kind: 'unban' });
  table.apply(ban('a'));
  assert.equal(
    table.remainingMs('a', () => 6),
    0,
  );
});

test('the most specific route wins, in any order and under any spelling', () => {
  const routes = {
    '/api/*': '2ms',
    '/api/:id': '3ms',
    'get /api/:id': '4ms',
    '/api/search': '5ms',
    '/files/*': 'off',
    '/': '6ms',
  };
  const cases = [
    ['GET', '/api', 2], ['GET', '/api/a/b', 2], ['POST', '/api/7', 3], ['GET', '/api/7', 4], ['HEAD', '/api/7', 4],
    ['GET', '/api/search?x=/files/', 5], ['GET', '//API/%73earch/', 5], ['GET', 'http://host/api/search', 5],
    ['GET', '/files/a', Infinity], ['GET', '/files-private', 100], ['GET', '/%', 100], ['GET', '/?a', 6],
    ['GET', '/files/../api/search', 5], ['GET', '/files/%2e%2e\\other', 100], ['GET', '/api/../files/a', 2],
    ['GET', '/x/../api//../search', 5], ['GET', '//host/api/search', 5], ['GET', '/\\host/api/search', 5],
    ['GET', '/api;a/b', 2], ['GET', '/api/a/b;c', 2], ['GET', '/files/a;v=1', Infinity], ['GET', '/files;a', 100],
    ['GET', '/;a', 6],
  ]; // prettier-ignore
  const entries = Object.entries(routes);
  holds(fc.shuffledSubarray(entries, { minLength: entries.length }), (shuffled) => {
    const { timeouts } = parseConfig(
      JSON.stringify({ timeouts: { routes: Object.fromEntries(shuffled) } }),
      '/stanchion.json',
    );
    const budgetOf = routeBudgets(timeouts.routes, 100);
    for (const [method, url, expected] of cases) assert.equal(budgetOf(method, url), expected, `${method} ${url}`);
  });
});

test('the culprit is the innermost frame with a file', () => {
  const culprit = (...frames) => culpritOf(['Error: at /not/this.js:1:1', ...frames].join('\n    at '));
  assert.equal(
    culprit('RegExp.test (<anonymous>)', 'f (node:fs:1:2)', 'g (/my app (old)/a.js:3:4)'),
    '/my app (old)/a.js:3',
  );
  assert.equal(culprit('async file:///my%20app/a.mjs?token=x:5:6'), '/my app/a.mjs:5');
  assert.equal(culprit('eval (eval at compile (/app/ejs.js:7:8), <anonymous>:1:2)'), '/app/ejs.js:7');
  assert.equal(culprit('wasm://wasm/1a:wasm-function[0]:0x1', 'f (C:\\app\\a.js:9:1)'), 'C:\\app\\a.js:9');
  assert.equal(culprit('process.processTimers (node:internal/timers:1:1)'), undefined);
});
