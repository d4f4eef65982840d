import assert from 'node:assert/strict';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { assertAll, denialsIn, fixture, policy, probeProject, runApp, runPlain } from './support.mjs';

const servers = (grants, files) =>
  probeProject('network-routes.cjs', {
    'stanchion.json': policy({ probe: grants }),
    'context.js': fixture('network-context.cjs'),
    ...files,
  });

test('every route to the network works with a grant', async () => {
  const cwd = servers({ net: ['127.0.0.0/30', '*.test', 'unix:./app.sock', 'unix:./probe.sock'] });
  assertAll(await runApp(cwd), 'ok');
  assert.deepEqual(denialsIn(cwd), []);
});

test('every route is denied without one, pooled sockets and redirects too', async () => {
  const cwd = servers({ net: ['127.0.0.2'] });
  assertAll(await runApp(cwd), 'EACCES');
  assert.deepEqual(new Set(denialsIn(cwd).map((denial) => denial.package)), new Set(['probe']));
});

test('a denied address cannot be reached through a name or another spelling', async () => {
  const probe = `const net = require('net'), { once } = require('events');
    const to = (options) => () => once(net.connect(options), 'connect');
    const lookup = (_, { all }, done) => setImmediate(done, null, all ? [{ address: '127.0.0.1', family: 4 }] : '127.0.0.1', 4);
    module.exports = ({ port, open }) => ({
      name: to({ port, host: 'alias.test', lookup }),
      hexadecimal: to({ port, host: '0x7f.1' }),
      mapped: to({ port, host: '::ffff:127.0.0.1' }),
      localhost: to({ port }),
      other: to({ port: new URL(open).port, host: '127.0.0.2' }),
    });`;
  const cwd = servers({ net: true, deny: { net: ['127.0.0.1'] } }, { 'node_modules/probe/index.js': probe });
  assertAll(await runApp(cwd), 'EACCES', { other: 'ok' });
});

test('leave to listen is not leave to connect', async () => {
  const outcomes = await runApp(servers({ net: ['listen:localhost', '127.0.0.2'] }));
  const listens = ['listen', 'http listen', '_createServerHandle', '_listen2', 'BoundSocket', 'udp bind'];
  assertAll(outcomes, 'EACCES', Object.fromEntries(listens.map((name) => [name, 'ok'])));
});

test('listen finds `_listen2` as Node left it, since Node 27 warns of any other', async () => {
  const cwd = project({
    'stanchion.json': policy({}),
    // It stands in for Node's deprecated function, and says who called it.
    'early.js': `const { prototype } = require('net').Server, { _listen2: bind } = prototype;
      prototype._listen2 = function (...args) {
        console.log(new Error().stack.split('\\n')[2]);
        return bind.apply(this, args);
      };`,
    'app.js': `const server = require('net').createServer().listen(0, '127.0.0.1', () => server.close());`,
  });
  const args = ['-r', './early.js', '-r', 'stanchion/register', 'app.js'];
  const { stdout, stderr } = await node(args, { cwd, env: { STANCHION_TIMEOUT: 'off' } });
  assert.match(stdout, /listenInCluster \(node:net:/, stderr);
});

test('a Request keeps its own dispatcher, and its addresses are still checked', async () => {
  const cwd = project({
    'stanchion.json': policy({ client: { net: ['127.0.0.1'] } }),
    'node_modules/client/index.js': `module.exports = (url, init) =>
      fetch(new Request(url, init)).then((response) => response.text(), (error) => error.code);`,
    'app.js': `const http = require('http'), { once } = require('events'), send = require('client');
      const serve = async (host) => {
        const server = http.createServer(({ url, headers }, response) => url === '/'
          ? response.end([host, headers['x-via']].join(' ').trim())
          : response.writeHead(302, { location: url.slice(1) }).end());
        await once(server.listen(0, host), 'listening');
        return 'http://' + host + ':' + server.address().port + '/';
      };
      (async () => {
        const [granted, other] = [await serve('127.0.0.1'), await serve('127.0.0.2')];
        new Headers();
        const key = Symbol.for('undici.globalDispatcher.' + (parseInt(process.versions.undici) >= 8 ? 2 : 1));
        const pool = globalThis[key], agent = new pool.constructor();
        // The app's own connection, which stays open in the agent.
        await (await fetch(other, { dispatcher: agent })).text();
        const dispatcher = {
          dispatch: (options, handler) => agent.dispatch({ ...options, headers: { 'x-via': 'proxy' } }, handler),
        };
        console.log(JSON.stringify({
          own: await send(granted, { dispatcher }),
          shared: await send(granted + granted),
          denied: [await send(other, { dispatcher }), await send(granted + other, { dispatcher }), await send(granted + other)],
          isPoolBack: globalThis[key] === pool,
        }));
        process.exit();
      })();`,
  });
  const [plain, guarded] = await Promise.all([runPlain(cwd), runApp(cwd)]);
  assert.deepEqual([plain.own, plain.denied], ['127.0.0.1 proxy', ['127.0.0.2 proxy', '127.0.0.2 proxy', '127.0.0.2']]);
  assert.deepEqual(guarded, { ...plain, denied: ['EACCES', 'EACCES', 'EACCES'] });
});
