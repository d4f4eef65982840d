// What a server shows at each scrape goes through promtool, which runs Prometheus's own engine on it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { internal } from './support/product.mjs';
import { freePort, get, serve } from './support/server.mjs';

const rules = path.join(packageRoot, 'alerts/prometheus.yml');

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { input, encoding: 'utf8', timeout: 30_000 });
  assert.equal(status, 0, `${error ?? ''}${stdout}${stderr}`);
}

const samplesIn = (text) => new Map(Array.from(text.matchAll(/^(\w+_total\S*) (\d+)$/gm), (match) => match.slice(1)));

/** A test for promtool: after `scrapes`, a minute apart, each expression gives its number. */
function expecting(scrapes, numbers) {
  const samples = scrapes.map(samplesIn);
  return {
    interval: '1m',
    input_series: [...samples.at(-1).keys()].map((series) => ({
      series,
      values: samples.map((scrape) => scrape.get(series) ?? '_').join(' '),
    })),
    promql_expr_test: Object.entries(numbers).map(([expression, value]) => ({
      expr: `count(${expression}) or vector(0)`,
      eval_time: `${scrapes.length - 1}m`,
      exp_samples: [{ labels: '{}', value }],
    })),
  };
}

test(
  'an alert on increase() fires for the first timeout and the first denial, and so do the shipped rules',
  needs('promtool'),
  async (t) => {
    const port = await freePort();
    const files = {
      'node_modules/flawed/index.js': `exports.stall = () => { for (;;); }; exports.read = () => require('fs').readFileSync('app.cjs');`,
      'app.cjs': `const flawed = require('flawed'), actions = { ...flawed, own() { for (;;); } };
      const server = require('http').createServer((request, response) => {
        actions[request.url.slice(1)]();
        response.end();
      }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
    };
    const config = { permissions: { packages: {} }, telemetry: { prometheus: `127.0.0.1:${port}` } };
    const server = await serve(t, config, { files });
    const headers = { 'x-prometheus-scrape-timeout-seconds': '10' };
    const scrape = async (from) => (await get(port, '/metrics', { from, headers })).body;
    // Two servers of a redundant pair take turns.
    const [first, second] = [[], []];
    const scrapeBoth = async () => (first.push(await scrape('127.0.0.2')), second.push(await scrape('127.0.0.3')));
    await scrapeBoth();
    await scrapeBoth();
    for (const url of ['/own', '/stall', '/read']) await server.get(url);
    await scrapeBoth();
    await scrapeBoth();

    const denials = 'stanchion_denials_total{permission="read",package="flawed"}';
    assert.equal(samplesIn(first.at(-1)).get(denials), '1');
    const [timedOut, denied] = ['timeouts', 'denials'].map((name) => `increase(stanchion_${name}_total[5m]) > 0`);
    const firing = (labels) => `ALERTS{alertstate="firing",${labels}}`;
    const shipped = {
      [firing('alertname="StanchionTimeouts"')]: 2,
      [firing('alertname="StanchionDenials",package="flawed"')]: 1,
      [firing('')]: 3,
    };
    const tests = [
      expecting(first.slice(0, 2), { [timedOut]: 0, [denied]: 0, [firing('')]: 0 }),
      expecting(first.slice(0, 3), { [timedOut]: 1 }),
      ...[first, second].map((scrapes) => expecting(scrapes, { [timedOut]: 2, [denied]: 1, ...shipped })),
      // If the scrape with the 0 is lost, the series is born at 1, and only the shipped rules notice.
      expecting([first[0], first[3], first[3]], { [denied]: 0, ...shipped }),
    ];
    promtool(['test', 'rules', path.join(project({ 'test.json': { rule_files: [rules], tests } }), 'test.json')]);
    promtool(['check', 'metrics'], first.at(-1));
  },
);

test('events from before the first scrape are shown at 0 to Prometheus alone', () => {
  const { Births } = internal('operations/telemetry/births');
  const snapshot = { series: { 'stanchion.denials': [{ labels: { package: 'early' }, value: 3 }] } };
  const seen = (births, ...scraper) => births.show(snapshot, ...scraper).series['stanchion.denials'][0].value;
  const [byHand, byPrometheus] = [new Births(), new Births()];
  assert.deepEqual([seen(byHand, 'curl', false), seen(byHand, 'prometheus', true)], [3, 3]);
  assert.deepEqual(
    [1, 2, 3].map(() => seen(byPrometheus, 'prometheus', true)),
    [0, 3, 3],
  );
});

test('the shipped rules name only metrics that exist', () => {
  const { METRICS } = internal('operations/telemetry/metrics');
  const names = METRICS.map(({ name, combine }) => name.replaceAll('.', '_') + (combine === 'sum' ? '_total' : ''));
  for (const name of fs.readFileSync(rules, 'utf8').match(/stanchion_\w+/g)) assert.ok(names.includes(name), name);
});
