import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { FLAWED } from './support/flawed.mjs';
import { line, sampleLog, timeout } from './support/sample-log.mjs';
import { serve } from './support/server.mjs';

async function report(log) {
  const { code, stdout, stderr } = await stanchion(['report', 'log'], { cwd: project({ log }) });
  assert.deepEqual([code, stderr], [0, '']);
  return stdout;
}

const loopTime = (fields) =>
  line(60, 'loop-time', { requests: 600, windowMs: 600_000, measuredMs: 600_000, ...fields });

test('a real run logs loop time by route, apart from its attack, and the report shows the hot code', async (t) => {
  const server = await serve(t, { timeouts: { callback: '400ms' } }, { files: FLAWED });
  for (let round = 0; round < 3; round++) await server.get(`/common/${50 + round}`, { from: '127.0.0.2' });
  for (let round = 0; round < 3; round++) await server.get(`/burn/${60 + round}?token=SECRET`);
  await server.get('/exit');
  await server.done;

  const events = server.events('loop-time');
  const routes = new Set(events.flatMap((event) => event.routes.map(({ route }) => route)));
  assert.ok(routes.has('GET /burn/:id') && routes.has('GET /common/:id'), `${[...routes]}`);
  assert.ok(events.some(({ longest }) => longest?.route === 'GET /burn/:id'));
  assert.ok(events.every(({ longest }) => longest?.route !== 'GET /common/:id'));
  // A sample may find the attacker's connection being accepted, which is no fault. Its requests took 400 ms and more.
  const busy = events.flatMap(({ clients }) => clients.filter(({ ms }) => ms >= 100));
  assert.deepEqual([...new Set(busy.map(({ client }) => client))], ['127.0.0.1']);
  const log = fs.readFileSync(server.log, 'utf8');
  assert.doesNotMatch(log, /SECRET/);
  assert.doesNotMatch(server.output.stderr, /loop-time/);

  const text = await report(log);
  assert.match(text, /Hot spots\n +1 +\S+library\/index\.js:1 +library +callback +1 cut short +exports\.matches = /);
  assert.match(text, /event loop by route\n +[\d,]+ +GET \/common\/:id\n +[\d,]+ +GET \/burn\/:id/);
});

test('in audit mode clients are named through the trusted proxy, and many paths make no long line', async (t) => {
  const config = { mode: 'audit', offenders: { trustedProxies: ['127.0.0.1'] }, timeouts: { callback: '200ms' } };
  const server = await serve(t, config, { files: FLAWED });
  const headers = { 'x-forwarded-for': '192.0.2.7' };
  for (let round = 0; round < 45; round++)
    await server.get(`/burn/12/page-${round}-${'word-'.repeat(200)}`, { headers });
  await server.get('/exit');
  await server.done;
  const events = server.events('loop-time');
  assert.deepEqual([...new Set(events.flatMap(({ clients }) => clients.map(({ client }) => client)))], ['192.0.2.7']);
  assert.ok(events.every(({ routes }) => routes.length <= 30 && routes.every(({ route }) => route.length < 210)));
});

test('the suggestions clear the honest traffic, and a banned client does not raise them', async () => {
  const clients = [
    { client: '192.0.2.66', ms: 90_000 },
    { client: '192.0.2.7', ms: 3000 },
  ];
  const routes = [{ route: 'GET /list', ms: 700 }];
  const first = loopTime({ sumMs: 1000, routes, longest: { route: 'GET /export', ms: 180 }, clients });
  const second = loopTime({ sumMs: 700, routes, longest: { route: 'GET /list', ms: 30 } });
  const text = await report(first + second + line(70, 'ban', { client: '192.0.2.66' }));
  assert.match(text, /1,400 +GET \/list\n +300 more in other rows/);
  assert.match(text, /"timeouts": \{ "request": "1s" \}\n.*1,200 requests.*180ms.*GET \/export/);
  assert.match(text, /"offenders": \{ "loopTime": "20s" \}\n.*192\.0\.2\.7, took 3s within 10m/);

  assert.match(await report(first), /timeouts\.request needs 1,000 requests, and the log has 600/);
  assert.match(await report(loopTime({ requests: 5000, measuredMs: 1000, clients })), /a whole window of 10m/);
  const proxy = loopTime({ requests: 5000, clients: [{ client: '10.0.0.1', ms: 200_000 }] });
  assert.match(await report(proxy), /no room for offenders\.loopTime/);
  await report(loopTime({ routes: [null, { route: 7, ms: 'x' }], longest: [], clients: 'x', windowMs: -1 }));
  assert.doesNotMatch(await report(sampleLog), /Hot spots|event loop by route|for a request/);
});

test('calls that were cut short, and requests that ran over, leave the suggested budget as it was', async () => {
  const durations = (counts) => line(9, 'durations', { boundsMs: [1, 2, 4, 8, 16, 32, 64, 128], counts });
  const honest = durations([9000, 900, 0, 0, 0, 90, 0, 10]);
  const attack = [
    durations([0, 0, 1_000_000, 0, 0, 0, 1, 0]),
    timeout(1, '/', '/app.js:1', { hotSpot: true, budgetMs: 32, elapsedMs: 33 }),
    line(2, 'suppressed', { groups: [{ type: 'timeout', kind: 'callback', hotSpot: true, elapsedMs: 2, count: 1e6 }] }),
    timeout(3, '/', '/app.js:2', { kind: 'request', budgetMs: 100 }).repeat(20),
  ].join('');
  const advice = /"callback": "1s".*\n.*of 10,000 callbacks took at most 128ms/;
  assert.match(await report(honest), advice);
  assert.match(await report(honest + attack), advice);
});

test('only a bounded line of a script is shown as code, and as inert text', async () => {
  const folder = project({
    'a.js': `\n\t/x/.test('\u001b[2J')${' + 1'.repeat(999)}`,
    '.env': 'SECRET',
    'b.js': 'SECRET',
  });
  fs.symlinkSync(`${folder}/.env`, `${folder}/link.js`);
  execFileSync('mkfifo', [`${folder}/fifo.js`]);
  const hot = (place, more) => line(1, 'hot-spot', { state: 'hot', location: `${folder}/${place}`, ...more });
  const places = ['a.js:2', 'a.js:9', '.env:1', 'link.js:1', 'fifo.js:1', 'gone.js:1'];
  const text = await report(places.map((place) => hot(place)).join('') + hot('b.js:1', { remote: true }));
  assert.match(text, /a\.js:2 .*\/x\/\.test\('\\u001b\[2J'\)[ +1]{100,160}…\n/);
  assert.equal(text.match(/0 cut short/g).length, 7);
  assert.doesNotMatch(text, /SECRET/);
});
