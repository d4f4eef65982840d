import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SHORT_SILENCE } from '../requests/short-silence.mjs';
import { startCollector } from './support/collector.mjs';
import { get, serve, until } from './support/server.mjs';

const SMALL_HEAP = ['--max-old-space-size=64', '--memory-limit', '400MB'];
const ROUTES = `const routes = {
  '/': (response) => response.end(),
  '/handler': () => { throw new TypeError('in the handler'); },
  '/timer': () => setTimeout(function tick() { throw new RangeError('in a timer'); }),
  '/rejection': async () => { await null; throw new Error('in a promise'); },
  '/after': (response) => response.end(() => setTimeout(() => { throw new Error('after the reply'); }, 20)),
  '/stall': () => { for (;;); },
  '/bomb': () => Buffer.alloc(2 ** 30, 1),
  '/forged': () => { throw Object.assign(new Error(), { name: 'Forged', code: 'Forged', stack: '\\n at /node_modules/Forged/a.js:1:1' }); },
};`;
const LISTEN = `server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;

const sentryApp = (imports) => `${imports}
  Sentry.init({ dsn: 'http://key@' + process.env.COLLECTOR + '/1' });
  ${ROUTES}
  routes['/flush'] = (response) => Sentry.flush().then(() => response.end());
  routes['/break'] = (response) => {
    Sentry.getClient().captureException = function () { delete this.captureException; throw new Error('broken once'); };
    response.end();
  };
  routes['/unowned'] = (response) => { isDoomed = true; response.end(); };
  let isDoomed = false;
  setInterval(() => { if (isDoomed && !(isDoomed = false)) throw new Error('with no owner'); }, 20);
  const server = http.createServer((request, response) => {
    Sentry.setUser({ id: request.url });
    routes[request.url](response);
  }).on('upgrade', () => { throw new Error('in an upgrade'); });
  ${LISTEN}`;

async function serveWithSentry(t, entry, imports, flags = []) {
  const { address, received } = await startCollector(t);
  const options = { entry, files: { [entry]: sentryApp(imports) }, env: { COLLECTOR: address, ...SHORT_SILENCE } };
  const server = await serve(t, { timeouts: { callback: '400ms' } }, { ...options, flags: [...SMALL_HEAP, ...flags] });
  const reports = () =>
    received.filter((item) => item.exception).map((event) => ({ ...event, ...event.exception.values.at(-1) }));
  return { server, reports };
}

const REQUIRES = `const Sentry = require('@sentry/node'), http = require('http');`;

test("Sentry gets each contained error once, with its request's scope, and its handler does not end the server", async (t) => {
  const { server, reports } = await serveWithSentry(t, 'app.cjs', REQUIRES);
  const faults = { '/handler': 500, '/timer': 500, '/rejection': 500, '/stall': 503, '/bomb': 503, '/after': 200 };
  for (const [url, status] of Object.entries(faults)) assert.equal(await server.status(url), status, url);
  await until(() => server.events('crash').length === 4);
  await assert.rejects(server.get('/socket?secret', { headers: { connection: 'upgrade', upgrade: 'websocket' } }));
  await until(() => reports().length >= 7);
  assert.equal(await server.status('/flush'), 200);
  assert.deepEqual(
    reports()
      .map(({ transaction, type, user, mechanism }) => [transaction, type, user?.id, mechanism.handled])
      .sort(),
    [
      ['GET /after', 'Error', '/after', false],
      ['GET /bomb', 'MemoryError', '/bomb', false],
      ['GET /handler', 'TypeError', '/handler', false],
      ['GET /rejection', 'Error', '/rejection', false],
      ['GET /socket', 'Error', undefined, false],
      ['GET /stall', 'TimeoutError', '/stall', false],
      ['GET /timer', 'RangeError', '/timer', false],
    ],
  );
  const { stacktrace } = reports().find(({ value }) => value === 'in a timer');
  assert.match(stacktrace.frames.at(-1).function, /tick/);

  await server.get('/break');
  assert.deepEqual([await server.status('/timer'), await server.status('/')], [500, 200]);
  await server.get('/unowned');
  assert.equal((await server.done).code, 1, "Sentry's handler ends the process for what is not contained");
  assert.match(server.events('exit')[0].message, /code 1 after an uncaught exception: Error: with no owner/);
});

test('Sentry gets a crash in an ES module', async (t) => {
  const imports = `import * as Sentry from '@sentry/node'; import http from 'node:http';`;
  const { server, reports } = await serveWithSentry(t, 'app.mjs', imports);
  assert.equal(await server.status('/timer'), 500);
  await until(() => reports().length > 0);
  assert.equal(await server.status('/flush'), 200);
  assert.deepEqual(
    reports().map(({ transaction, value }) => [transaction, value]),
    [['GET /timer', 'in a timer']],
  );
});

test("a crash is an exception on its request's span, and the counters take no label from it", async (t) => {
  const app = `
    const { context, trace } = require('@opentelemetry/api'), http = require('http');
    const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
    const { OTLPTraceExporter } = require('@opentelemetry/exporter-trace-otlp-http');
    const { BasicTracerProvider, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace-base');
    const exporter = new OTLPTraceExporter({ url: 'http://' + process.env.COLLECTOR + '/v1/traces' });
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    ${ROUTES}
    routes['/metrics'] = (response) => response.end(require('stanchion/operations').prometheusText());
    routes['/inner'] = () => trace.getTracer('app').startActiveSpan('inner', routes['/timer']);
    const server = http.createServer((request, response) => routes[request.url](response));
    // The instrumentation of http makes its spans in the same way.
    const { emit } = http.Server.prototype;
    http.Server.prototype.emit = function (event, request, response) {
      if (event !== 'request') return emit.apply(this, arguments);
      return trace.getTracer('app').startActiveSpan(request.url, (span) => {
        response.on('close', () => span.end());
        return emit.apply(this, arguments);
      });
    };
    ${LISTEN}`;
  const { address, received } = await startCollector(t);
  const server = await serve(
    t,
    { telemetry: { openTelemetry: true }, timeouts: { callback: '5s' } },
    { files: { 'app.cjs': app }, env: { COLLECTOR: address }, flags: SMALL_HEAP },
  );
  for (const url of ['/handler', '/inner', '/rejection', '/forged', '/bomb', '/after']) await server.get(url);
  const spans = () => received.flatMap((batch) => batch.resourceSpans[0].scopeSpans.flatMap((scope) => scope.spans));
  const span = (name) => until(() => spans().find((one) => one.name === name));
  const attributesOf = (event) =>
    Object.fromEntries(event.attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

  const crashes = {
    '/handler': 'TypeError',
    '/inner': 'RangeError',
    '/rejection': 'Error',
    'stanchion.crash': 'Error',
  };
  for (const [name, type] of Object.entries(crashes)) {
    const { events, status } = await span(name);
    assert.deepEqual([events.map((event) => event.name), status.code], [['stanchion.crash', 'exception'], 2], name);
    assert.equal(attributesOf(events[1])['exception.type'], type);
    assert.match(attributesOf(events[1])['exception.stacktrace'], /app\.cjs:\d+/);
  }
  assert.equal((await span('stanchion.crash')).parentSpanId, (await span('/after')).spanId);
  const bombed = await until(() => spans().find(({ events }) => events[0]?.name === 'stanchion.memory'));
  assert.ok([bombed.spanId, bombed.parentSpanId].includes((await span('/bomb')).spanId));
  assert.equal(attributesOf(bombed.events[0])['stanchion.limit_bytes'], 400 * 2 ** 20);

  const { body } = await get(server.port, '/metrics');
  assert.deepEqual(body.match(/^stanchion_(crashes|memory).*/gm), [
    'stanchion_crashes_total{origin="uncaughtException"} 4',
    'stanchion_crashes_total{origin="unhandledRejection"} 1',
    'stanchion_memory_errors_total{kind="resident"} 1',
    'stanchion_memory_leaks_total 0',
  ]);
  assert.doesNotMatch(body, /Forged/);
});
