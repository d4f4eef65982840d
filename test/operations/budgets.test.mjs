import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from './support/server.mjs';

const work = `(ms) => { for (const start = process.cpuUsage(); process.cpuUsage(start).user < ms * 1000; ) for (let n = 0; n < 1e5; n++); }`;
const files = {
  'node_modules/tight/index.js': `module.exports = ${work};`,
  'node_modules/@scope/roomy/index.js': `exports.work = ${work}; exports.call = (callback) => callback();`,
  'app.cjs': `
    const [tight, roomy, own] = [require('tight'), require('@scope/roomy'), ${work}];
    const workers = { own, tight, roomy: roomy.work, nested: (ms) => roomy.call(() => tight(ms)) };
    const server = require('http').createServer(async (request, response) => {
      const query = new URL(request.url, 'http://localhost').searchParams;
      request.url = '/as/a/router/leaves/it';
      if (query.has('await')) await new Promise((resolve) => setTimeout(resolve, 1));
      try {
        workers[query.get('in') ?? 'own'](Number(query.get('ms') ?? Infinity));
        response.end('finished');
      } catch (error) {
        response.end(String(error.budgetMs));
      }
    }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
};

async function outcomes(t, timeouts, expected, flags) {
  const server = await serve(t, { timeouts }, { files, flags });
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
