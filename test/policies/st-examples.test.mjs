import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { startNode, startStanchion } from '../support/child.mjs';
import { MODES, get, program, serve } from './support.mjs';

const source = path.resolve(import.meta.dirname, '../../examples/policies');
const names = fs.readdirSync(source).filter((name) => /\.(js|txt)$|^stanchion/.test(name));
for (const folder of ['policies', 'public'])
  names.push(...fs.readdirSync(`${source}/${folder}`).map((name) => `${folder}/${name}`));
const LARGE = 'streamed in many chunks\n'.repeat(20_000);
const app = program({
  ...Object.fromEntries(names.map((name) => [name, fs.readFileSync(path.join(source, name))])),
  'public/large.txt': LARGE,
});
const policies = app.require('./policies/all.js');
const HSTS = 'max-age=3600; includeSubDomains';
const ATTACK = '/%2e%2e/secret.txt';

async function launch(t, start, args) {
  const server = start(args, { cwd: app.folder, env: { PORT: '0' } });
  t.after(() => server.stop());
  const [, port] = await server.waitFor(/port (\d+)/);
  return (url) => get(port, url);
}

async function assertShielded(request) {
  assert.match((await request(ATTACK)).body, /tried to leave/);
  assert.match((await request('/hello.html')).body, /Hello from st/);
  const large = await request('/large.txt');
  assert.equal(large.body, LARGE);
  for (const { headers } of [large, await request('/missing')])
    assert.equal(headers['strict-transport-security'], HSTS);
}

test('st 0.2.4 alone gives the secret away and sends no HSTS header', async (t) => {
  const { body, headers } = await (await launch(t, startNode, ['plain-server.js']))(ATTACK);
  assert.match(body, /must never be served/);
  assert.equal(headers['strict-transport-security'], undefined);
});

test('safe-server.js is shielded with no preload', async (t) => {
  await assertShielded(await launch(t, startNode, ['safe-server.js']));
});

test('plain-server.js is shielded by stanchion.json alone', async (t) => {
  await assertShielded(await launch(t, startStanchion, ['run', 'plain-server.js']));
});

test('logging-server.js serves, and its log is never written', async (t) => {
  await assertShielded(await launch(t, startNode, ['logging-server.js']));
  assert.equal(fs.existsSync(app.file('access.log')), false);

  const unshielded = await serve(t, app.require('./logging-st.js')(app.file('public'), app.file('plain.log')));
  await unshielded('/hello.html');
  assert.equal(fs.readFileSync(app.file('plain.log'), 'utf8'), 'GET /hello.html\n');
});

const site = program({
  'views/page.cached': 'page',
  'node_modules/cached/index.js': `exports.__express = (file, _, done) =>
        require('fs').writeFile(file + '.out', 'cache', (error) => done(error, 'rendered'));`,
});
// Express finds an engine from its own folder, which here is a link to another tree.
process.env.NODE_PATH = site.file('node_modules');
process.getBuiltinModule('node:module')._initPaths();

for (const [mode, base] of MODES) {
  test(`st is shielded ${mode}, gzip included`, async (t) => {
    const request = await serve(t, app.safeRequire('st', [base, policies])(app.file('public')));
    await assertShielded(request);
    const { headers } = await request('/large.txt', { headers: { 'accept-encoding': 'gzip' } });
    assert.deepEqual([headers['content-encoding'], headers['strict-transport-security']], ['gzip', HSTS]);
  });

  test(`writes are dropped ${mode}`, async (t) => {
    const st = app.safeRequire('./logging-st.js', [base, policies]);
    await assertShielded(await serve(t, st(app.file('public'), app.file('dropped.log'))));
    assert.equal(fs.existsSync(app.file('dropped.log')), false);
  });

  test(`a plain copy of st and the program's own routes are unaffected ${mode}`, async (t) => {
    const safe = app.safeRequire('st', [base, policies])(app.file('public'));
    const plain = app.require('st')(app.file('public'));
    const request = await serve(t, (req, res) => (req.headers.safe ? safe : plain)(req, res));
    assert.match((await request(ATTACK, { headers: { safe: '1' } })).body, /tried to leave/);
    const { body, headers } = await request(ATTACK);
    assert.match(body, /must never be served/);
    assert.equal(headers['strict-transport-security'], undefined);
  });

  test(`st is shielded as middleware of a plain Express ${mode}`, async (t) => {
    const server = app.require('express')();
    server.use(app.safeRequire('st', [base, policies])(app.file('public')));
    await assertShielded(await serve(t, server));
  });

  for (const start of ['listen', 'createServer']) {
    test(`the same rules hold on Express ${mode}, started with ${start}`, async (t) => {
      const express = app.safeRequire('express', [base, policies]);
      const server = express();
      server.get('/json', (_req, res) => res.json({ ok: true }));
      server.get('/head', (_req, res) => res.writeHead(201).end());
      server.get('/file', (_req, res) => res.sendFile(app.file('public/large.txt')));
      server.post('/echo', express.json(), (req, res) => res.json(req.body));
      server.use(app.require('st')(app.file('public')));
      const request = await serve(t, start === 'listen' ? server.listen(0, '127.0.0.1') : server);

      await assertShielded(request);
      for (const url of ['/json', '/head', '/file']) {
        assert.equal((await request(url)).headers['strict-transport-security'], HSTS, url);
      }
      const headers = { 'content-type': 'application/json' };
      const echo = await fetch(`http://127.0.0.1:${request.port}/echo`, { method: 'POST', headers, body: '{"a":[1]}' });
      assert.deepEqual([await echo.json(), echo.headers.get('strict-transport-security')], [{ a: [1] }, HSTS]);
    });
  }

  test(`a write from under Express is dropped ${mode}`, async (t) => {
    const render = async (express) => {
      fs.rmSync(site.file('views/page.cached.out'), { force: true });
      const server = express().set('views', site.file('views'));
      server.get('/', (_req, res) => res.render('page.cached'));
      assert.equal((await (await serve(t, server))('/')).body, 'rendered');
      return fs.existsSync(site.file('views/page.cached.out'));
    };
    assert.equal(await render(site.safeRequire('express', [base, policies])), false);
    assert.equal(await render(site.require('express')), true);
  });

  test(`the same rules hold on Koa and Fastify ${mode}`, async (t) => {
    const koa = new (app.safeRequire('koa', [base, policies]))();
    koa.use((context) => void (context.body = context.path));
    const fastify = app.safeRequire('fastify', [base, policies])();
    fastify.get('/your_attack_is_detected.html', async () => '/your_attack_is_detected.html');
    await fastify.listen({ port: 0, host: '127.0.0.1' });
    t.after(() => fastify.close());
    const { port } = fastify.server.address();
    const viaKoa = await serve(t, koa.callback());
    assert.equal((await viaKoa('/')).headers['strict-transport-security'], HSTS);
    const { body, headers } = await get(port, ATTACK);
    assert.deepEqual([body, headers['strict-transport-security']], ['/your_attack_is_detected.html', HSTS]);
  });
}
