// A tracer wraps the network, so its frames are the nearest to every connection.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project } from '../support/project.mjs';
import { denialsIn, learn, learned, policy, runApp, thirdParty } from './support.mjs';

const CLIENT = `const http = require('http'), net = require('net'), { once } = require('events');
  const ways = [
    (host, port) => once(http.get({ host, port, agent: false }), 'response'),
    (host, port) => once(new net.Socket().connect(port, host), 'connect'),
  ];
  module.exports = (host, port) =>
    Promise.all(ways.map((way) => way(host, port).then(() => 'ok', (error) => error.package)));`;

const FILES = {
  'node_modules/first/index.js': CLIENT,
  'node_modules/second/index.js': CLIENT,
  'tracing.js': `const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
    require('@opentelemetry/api').context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    new (require('@opentelemetry/instrumentation-http').HttpInstrumentation)({ requestHook: () => (exports.traced = true) });
    new (require('@opentelemetry/instrumentation-net').NetInstrumentation)();
    new (require('@opentelemetry/instrumentation-dns').DnsInstrumentation)();`,
  'app.js': `const tracing = require('./tracing.js'), { once } = require('events');
    const listen = async (host) => {
      const server = require('net').createServer((socket) => socket.on('error', () => {}).end('HTTP/1.1 204 OK\\r\\n\\r\\n'));
      await once(server.listen(0, host), 'listening');
      return [host, server.address().port];
    };
    (async () => {
      const [one, two] = [await listen('127.0.0.1'), await listen('127.0.0.2')];
      const own = [...(await require('first')(...one)), ...(await require('second')(...two))];
      const other = process.env.STRAY && (await require('first')(...two));
      console.log(JSON.stringify({ own, other, traced: tracing.traced }));
      process.exit();
    })();`,
};
const stray = { env: { STRAY: '1' } };
const own = Array(4).fill('ok');

test('under a tracer, each package learns its own hosts and is held to them', async () => {
  const cwd = project(FILES, { packages: thirdParty });
  await learn(cwd);
  const hosts = Object.entries(learned(cwd)).flatMap(([name, { net }]) => (net ? [[name, net]] : []));
  assert.deepEqual(Object.fromEntries(hosts), { first: ['127.0.0.1'], second: ['127.0.0.2'] });
  assert.deepEqual(await runApp(cwd, [], stray), { own, other: ['first', 'first'], traced: true });
  assert.deepEqual(new Set(denialsIn(cwd).map((denial) => denial.package)), new Set(['first']));
});

test('a tracer that the policy gives hosts is charged itself, and so lends them to all', async () => {
  const grants = { net: ['127.0.0.0/30'], env: true, hrtime: true };
  const tracers = { '@opentelemetry/instrumentation-http': grants, '@opentelemetry/instrumentation-net': grants };
  const cwd = project({ ...FILES, 'stanchion.json': policy(tracers) }, { packages: thirdParty });
  assert.deepEqual(await runApp(cwd, [], stray), { own, other: ['ok', 'ok'], traced: true });
});

/** It has a collector of its own, and wraps the network as dd-trace and elastic-apm-node do. */
const AGENT = `const { Hook } = require('require-in-the-middle');
  const http = require('http');
  const wrap = (owner, key) => {
    const original = owner[key];
    owner[key] = function (...args) { exports.traced = true; return original.apply(this, args); };
  };
  exports.start = () => {
    new Hook(['http', 'net'], (builtin, name) => (name === 'net' ? wrap(builtin.Socket.prototype, 'connect') : wrap(builtin, 'get'), builtin));
    wrap(globalThis, 'fetch');
    return exports;
  };
  exports.report = (host, port) => require('events').once(http.get({ host, port }), 'response');`;

test('under any other tracer too, and its own host is lent to nobody', async () => {
  const client = CLIENT.replace('const ways = [', '$& (host, port) => fetch(`http://${host}:${port}`),');
  const files = {
    'node_modules/first/index.js': client,
    'node_modules/second/index.js': client,
    'node_modules/agent/index.js': AGENT,
    'node_modules/agent/package.json': { dependencies: { 'require-in-the-middle': '*' } },
    'tracing.js': `module.exports = require('agent').start(); process.getBuiltinModule('http');`,
    'app.js': FILES['app.js']
      .replace('const other =', "const three = await listen('127.0.0.3'); await tracing.report(...three); $&")
      .replace("(await require('first')(...two))", "[...$&, ...(await require('first')(...three))]"),
  };
  const cwd = project(files, { packages: thirdParty });
  await learn(cwd);
  const hosts = Object.entries(learned(cwd)).flatMap(([name, { net }]) => (net ? [[name, net]] : []));
  assert.deepEqual(Object.fromEntries(hosts), { agent: ['127.0.0.3'], first: ['127.0.0.1'], second: ['127.0.0.2'] });
  const expected = { own: Array(6).fill('ok'), other: Array(6).fill('first'), traced: true };
  assert.deepEqual(await runApp(cwd, [], stray), expected);
});

test("a package that wraps a built-in, and not require, does not get its caller's grants", async () => {
  const patcher = `const { Socket } = require('net'), { connect } = Socket.prototype;
    Socket.prototype.connect = function (...args) { return connect.apply(this, args); };
    module.exports = () => new Socket().connect(1, '127.0.0.1').on('error', (error) => console.log(JSON.stringify(error.package)));`;
  const files = {
    'node_modules/patcher/index.js': patcher,
    'node_modules/agent/index.js': AGENT,
    'node_modules/agent/package.json': { dependencies: { 'require-in-the-middle': '*' } },
    'app.js': `const connect = require('patcher'); require('agent').start(); require('net'); connect();`,
    'stanchion.json': policy({ 'require-in-the-middle': { loader: true } }),
  };
  assert.equal(await runApp(project(files, { packages: thirdParty })), 'patcher');
});
