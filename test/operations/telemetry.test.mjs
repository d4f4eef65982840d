import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { freePort, get, serve, until } from './support/server.mjs';

const valueOf = (text, series) =>
  Number(
    text
      .split('\n')
      .find((line) => line.startsWith(`${series} `))
      ?.split(' ')
      .at(-1),
  );
const TIMEOUTS = 'stanchion_timeouts_total{kind="callback"}';

describe('telemetry', { concurrency: 2 }, () => {
  test('Prometheus text has the counters and a histogram of callbacks, even for a banned scraper', async (t) => {
    const port = await freePort();
    const server = await serve(t, { offenders: { strikes: 2 }, telemetry: { prometheus: `127.0.0.1:${port}` } });
    for (const url of ['/caught', '/caught', '/']) await server.get(url);
    const { headers, body } = await get(port, '/metrics');
    assert.match(headers['content-type'], /^text\/plain; version=0\.0\.4/);
    for (const line of body.trimEnd().split('\n')) assert.match(line, /^(# (HELP|TYPE) \w+ .+|\w+(\{.+\})? [\d.e-]+)$/);
    const counters = [TIMEOUTS, 'stanchion_bans_total', 'stanchion_refused_requests_total', 'stanchion_banned_clients'];
    assert.deepEqual(
      counters.map((series) => valueOf(body, series)),
      [2, 1, 1, 1],
    );

    const buckets = Array.from(body.matchAll(/_bucket\{le="(.+)"\} (\d+)/g), ([, le, count]) => [
      Number(le),
      Number(count),
    ]);
    const total = valueOf(body, 'stanchion_callback_duration_seconds_count');
    assert.ok(buckets.every(([, count], at) => count >= (buckets[at - 1]?.[1] ?? 0)));
    assert.equal(buckets.at(-1)[1], total);
    assert.ok(total - buckets.findLast(([le]) => le < 0.09)[1] >= 2, 'both stalls are in slow buckets');
    assert.ok(valueOf(body, 'stanchion_callback_duration_seconds_sum') >= 0.19);
    assert.equal((await get(port, '/')).status, 404);

    const second = await serve(t, { telemetry: { prometheus: `127.0.0.1:${port}` } });
    await second.waitFor(/EADDRINUSE.*STANCHION_METRICS_UNAVAILABLE/, 'stderr');
    assert.equal(await second.status('/'), 200);
  });

  test("a cluster's primary serves its workers' sum, which does not fall when one ends", async (t) => {
    const port = await freePort();
    const server = await serve(t, { telemetry: { prometheus: `127.0.0.1:${port}` } }, { env: { WORKERS: '2' } });
    const timeouts = async () => valueOf((await get(port, '/metrics')).body, TIMEOUTS);
    await server.get('/caught');
    await server.get('/caught');
    await until(async () => (await timeouts()) === 2);
    await server.get('/exit');
    await server.waitFor(/after 3 workers/);
    assert.equal(await timeouts(), 2);
  });

  test('diagnostics_channel and the OpenTelemetry SDK get the events and the metrics', async (t) => {
    const app = `
      const { context, metrics, trace } = require('@opentelemetry/api');
      const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
      const { MeterProvider, MetricReader } = require('@opentelemetry/sdk-metrics');
      const { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace-base');
      const [exporter, reader, heard] = [new InMemorySpanExporter(), new MetricReader(), []];
      for (const type of ['timeout', 'ban']) require('diagnostics_channel').subscribe('stanchion:' + type, (event) => heard.push(event.type));
      context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
      trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

      async function collect() {
        const { resourceMetrics } = await reader.collect();
        const all = resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
        const spans = exporter.getFinishedSpans().map((span) => (
          { name: span.name, id: span.spanContext().spanId, parent: span.parentSpanContext?.spanId, events: span.events }));
        return { heard, spans, metrics: Object.fromEntries(all.map((one) => [one.descriptor.name, one.dataPoints])) };
      }
      const server = require('http').createServer(async (request, response) => {
        if (request.url === '/collect') return response.end(JSON.stringify(await collect()));
        trace.getTracer('app').startActiveSpan(request.url, (span) => {
          try { for (;;); } catch (error) { if (error.code !== 'ERR_STANCHION_TIMEOUT') throw error; }
          const end = () => (span.end(), response.end());
          if (request.url === '/open') setImmediate(setImmediate, setImmediate, end);
          else end();
        });
      });
      setTimeout(() => {
        metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
        server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));
      }, 50);`;
    const server = await serve(
      t,
      { offenders: { strikes: 2 }, telemetry: { openTelemetry: true } },
      { files: { 'app.cjs': app } },
    );
    await server.get('/open', { from: '127.0.0.2' });
    await server.get('/ended', { from: '127.0.0.2' });
    await until(() => server.events('ban').length > 0);
    const { heard, spans, metrics } = JSON.parse((await server.get('/collect')).body);
    assert.deepEqual(heard, ['timeout', 'timeout', 'ban']);

    const span = (name) => spans.find((one) => one.name === name);
    const [{ name, attributes }] = span('/open').events;
    assert.deepEqual([name, attributes['stanchion.budget_ms']], ['stanchion.timeout', 100]);
    assert.match(attributes['stanchion.location'], /app\.cjs:\d+$/);
    assert.equal(span('stanchion.timeout').parent, span('/ended').id);
    assert.equal(span('stanchion.timeout').events[0].name, 'stanchion.timeout');
    const hotSpot = spans.flatMap(({ events }) => events).find((event) => event.name === 'stanchion.hot-spot');
    assert.equal(hotSpot.attributes['stanchion.state'], 'hot');
    assert.equal(hotSpot.attributes['stanchion.location'], attributes['stanchion.location']);
    assert.equal(metrics['stanchion.active_hot_spots'][0].value, 1);
    assert.equal(metrics['stanchion.timeouts'].find((point) => point.attributes.kind === 'callback').value, 2);
    assert.ok(metrics['stanchion.callback.duration.bucket'].at(-1).value >= 2);
  });
});
