import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BURN } from '../support/burn.mjs';
import { serve } from './support/server.mjs';

const files = {
  'node_modules/tight/index.js': `module.exports = ${BURN};`,
  'node_modules/@scope/roomy/index.js': `exports.work = ${BURN}; exports.call = (callback) => callback();`,
  'app.cjs': `
    const [tight, roomy, own] = [require('tight'), require('@scope/roomy'), ${BURN}];
    const workers = { own, tight, roomy: roomy.work, nested: (ms) => roomy.call(() => tight(ms)) };
    const server = require('http').createServer(async (request, response) => {
      const query = new URL(request.url, 'http://localhost').searchParams;
      request.url = '/as/a/router/leaves/it';
      if (query.has('await')) await new Promise((resolve) => setTimeout(resolve, 1));
      try {
        workers[query.get('in') ?? 'own'](Number(query.get('ms') ?? Infinity));
        response.end('finished');
      } catch (error) {
        response.end(error.code === 'ERR_STANCHION_TIMEOUT' ? String(error.budgetMs) : error.stack);
      }
    }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
};

async function outcomes(t, timeouts, expected, flags) {
  const server = await serve(t, { timeouts: { hotSpots: false, ...timeouts } }, { files, flags });
  for (const [request, outcome] of Object.entries(expected)) {
    const [method, url] = request.split(' ');
    assert.equal((await server.get(url, { method })).body, outcome, request);
  }
}

test('a route has its own budget, shorter or longer, before and after an await', (t) =>
  outcomes(
    t,
    { routes: { '/search/:term': '30ms', 'POST /reports/*': '300ms', '/export': 'off' } },
    {
      'GET /other': '100',
      'GET /search/x': '30',
      'GET /SEARCH/x/?await': '30',
      'GET /reports/a?ms=180': '100',
      'POST /reports/a?ms=180&await': 'finished',
      'POST /reports/a': '300',
      'GET /export?ms=350': 'finished',
    },
  ));

test("a slow route's time is not charged to what follows it in the same callback", async (t) => {
  const app = `const work = ${BURN};
    let open;
    const reply = new Promise((resolve) => (open = resolve));
    const server = require('http').createServer(async ({ url }, response) => {
      console.log('waiting', url);
      if (url === '/other') setTimeout(open);
      await reply;
      work(url === '/report' ? 200 : 30);
      response.end('finished');
      work(30);
      console.log('cleaned up', url);
    }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;
  const server = await serve(t, { timeouts: { routes: { '/report': '5s' } } }, { files: { 'app.cjs': app } });
  const report = server.status('/report');
  await server.waitFor(/waiting/);
  assert.deepEqual([await server.status('/other'), await report], [200, 200]);
  await server.waitFor(/cleaned up .other/);
  assert.match(server.output.stdout, /cleaned up .report/);
  assert.deepEqual(server.events('timeout'), []);
});

test('requests that take turns in one callback are still stopped', async (t) => {
  const app = `const work = ${BURN};
    let open;
    const both = new Promise((resolve) => (open = resolve));
    const server = require('http').createServer(async ({ url }) => {
      console.log('waiting');
      if (url === '/turns/2') setTimeout(open);
      for (await both; ; await null) work(2);
    }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;
  const server = await serve(t, { timeouts: { routes: { '/turns/*': '200ms' } } }, { files: { 'app.cjs': app } });
  const first = server.status('/turns/1');
  await server.waitFor(/waiting/);
  assert.deepEqual([await server.status('/turns/2'), await first], [503, 503]);
});

test('the innermost listed package sets the budget, ahead of the route', (t) =>
  outcomes(
    t,
    { packages: { tight: '30ms', '@scope/roomy': '300ms' }, routes: { '/export': 'off' } },
    {
      'GET /?in=own': '100',
      'GET /?in=tight': '30',
      'GET /?in=roomy&ms=180': 'finished',
      'GET /?in=roomy': '300',
      'GET /?in=nested': '30',
      'GET /export?in=tight': '30',
    },
  ));

test('a route or package can have a budget when the default is off', (t) =>
  outcomes(
    t,
    { callback: 'off', routes: { '/search': '30ms' }, packages: { tight: '40ms' } },
    {
      'GET /search': '30',
      'GET /?in=tight': '40',
      'GET /other?ms=100': 'finished',
    },
  ));

test('--timeout off turns them all off', (t) =>
  outcomes(t, { routes: { '/search': '30ms' } }, { 'GET /search?ms=100': 'finished' }, ['--timeout', 'off']));

test("a workspace's package has its budget and its name in the log, as CommonJS and as an ES module", async (t) => {
  const workspace = {
    'packages/one/index.js': `module.exports = ${BURN};`,
    'packages/two/index.mjs': `export default ${BURN};`,
    'node_modules/linked': { linkTo: '../packages/one' },
    'node_modules/imported': { linkTo: '../packages/two' },
    'app.cjs': `const workers = { '/linked': require('linked'), '/imported': require('imported/index.mjs').default };
      const server = require('http').createServer((request) => workers[request.url](Infinity));
      server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
  };
  const timeouts = { packages: { linked: '30ms', imported: '40ms' } };
  const server = await serve(t, { timeouts }, { files: workspace });
  for (const url of ['/linked', '/imported']) assert.equal((await server.get(url)).status, 503);
  assert.deepEqual(
    server.events('timeout').map((event) => `${event.package} ${event.budgetMs}`),
    ['linked 30', 'imported 40'],
  );
});
