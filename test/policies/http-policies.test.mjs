import assert from 'node:assert/strict';
import http2 from 'node:http2';
import querystring from 'node:querystring';
import { test } from 'node:test';
import fc from 'fast-check';
import { MODES, eventsOf, internal, library, readyMade, serve } from './support.mjs';

const { pathTraversalFilter, restrictClients, secureCookies, securityHeaders } = readyMade;
const app = library(
  `const fs = require('fs'), path = require('path');
  exports.reply = (res, ...head) => res.writeHead(200, ...head).end('ok');
  exports.end = (res) => res.end('ok');
  exports.url = (req, res) => res.end(req.url);
  exports.plugin = (fastify, _options, done) => (fastify.get('/', (_request, reply) => reply.send('ok')), done());
  exports.koaFiles = (root) => async (context) => {
    context.body = await fs.promises.readFile(path.join(root, decodeURIComponent(context.path)), 'utf8').catch(() => 'missing');
  };`,
  {
    'secret.txt': 'secret',
    'public/a.txt': 'a',
    'public/v1..2.txt': 'v',
    'public/private/b.txt': 'b',
    'public/private-not.txt': 'n',
  },
);
const withoutDate = ({ headers }) => ({ ...headers, date: undefined });

for (const [mode, base] of MODES) {
  const load = (name, policy) => app.safeRequire(name, [base, policy]);

  test(`securityHeaders sends exactly what helmet does, ${mode}`, async (t) => {
    const site = (express, ...middleware) => express().use(...middleware, (_req, res) => res.json({}));
    const [plain, helmet, ours] = await Promise.all(
      [
        site(app.require('express')),
        site(app.require('express'), app.require('helmet')()),
        site(load('express', securityHeaders())),
      ].map(async (server) => withoutDate(await (await serve(t, server))('/'))),
    );
    assert.deepEqual(ours, helmet);
    assert.deepEqual([plain['x-powered-by'], plain['content-security-policy']], ['Express', undefined]);
  });

  test(`secureCookies marks cookies however they are set, ${mode}`, async (t) => {
    const lib = load('lib', [securityHeaders(), secureCookies({ sameSite: 'Lax', readableByScripts: ['csrf'] })]);
    const cookies = ['a=Secure', 'b=1; secure; SameSite=None', 'csrf=1'];
    const ways = [
      (res) => lib.end(res.setHeader('Set-Cookie', cookies)),
      (res) => lib.reply(res, Object.freeze({ 'set-cookie': cookies })),
      (res) =>
        lib.reply(
          res,
          'Fine',
          cookies.flatMap((cookie) => ['Set-Cookie', cookie]),
        ),
      (res) =>
        lib.reply(
          res,
          cookies.map((cookie) => ['Set-Cookie', cookie]),
        ),
      // As a session middleware does, at the last moment.
      (res) => {
        const { writeHead } = res;
        res.writeHead = (...args) => writeHead.apply(res.setHeader('Set-Cookie', cookies), args);
        lib.end(res);
      },
    ];
    const request = await serve(t, (req, res) =>
      (ways[req.url.slice(1)] ?? (() => res.setHeader('Set-Cookie', cookies).end()))(res),
    );
    const expected = [
      'a=Secure; Secure; HttpOnly; SameSite=Lax',
      `${cookies[1]}; HttpOnly`,
      'csrf=1; Secure; SameSite=Lax',
    ];
    for (const index of ways.keys())
      assert.deepEqual((await request(`/${index}`)).headers['set-cookie'], expected, `way ${index}`);
    assert.deepEqual((await request('/own')).headers['set-cookie'], cookies);
  });

  test(`pathTraversalFilter shields st, ${mode}`, async (t) => {
    const denials = eventsOf(t, 'denial');
    const mount = (st) => serve(t, st({ path: app.file('public'), url: '/files' }));
    const [plain, safe] = [
      await mount(app.require('st')),
      await serve(t, withFallback(load('st', pathTraversalFilter()))),
    ];
    const attacks = [
      '/files/%2e%2e/secret.txt',
      '/files/.%2E/secret.txt',
      '/files/..%2fsecret.txt',
      '/files../secret.txt',
    ];
    for (const url of attacks) {
      assert.equal((await plain(url)).body, 'secret', url);
      assert.equal((await safe(url)).status, 404, url);
    }
    assert.equal(denials.length, attacks.length);
    assert.deepEqual([(await safe('/files/a%2etxt?x=1..2')).body, (await safe('/files/v1..2.txt')).body], ['a', 'v']);
  });

  test(`pathTraversalFilter holds when a framework reads the URL for the library, ${mode}`, async (t) => {
    const answers = [];
    for (const lib of [app.require('lib'), load('lib', pathTraversalFilter())]) {
      const koa = new (app.require('koa'))().use(lib.koaFiles(app.file('public')));
      answers.push((await (await serve(t, koa.callback()))('/%2e%2e/secret.txt')).body);
    }
    assert.deepEqual(answers, ['secret', 'missing']);
  });
}

function withFallback(st) {
  const files = st({ path: app.file('public'), url: '/files' });
  return (req, res) => files(req, res) || res.writeHead(404).end();
}

test("securityHeaders takes changes, and keeps a response's own headers", async (t) => {
  const lib = app.safeRequire(
    'lib',
    securityHeaders({ 'x-frame-options': 'DENY', 'Origin-Agent-Cluster': false, 'X-Extra': '1' }),
  );
  const { headers } = await (
    await serve(t, (_req, res) => lib.reply(res, { 'Referrer-Policy': 'origin', 'X-Powered-By': 'x' }))
  )('/');
  const names = ['x-frame-options', 'origin-agent-cluster', 'x-extra', 'referrer-policy', 'x-powered-by'];
  assert.deepEqual(
    names.map((name) => headers[name]),
    ['DENY', undefined, '1', 'origin', undefined],
  );
});

test('a plugin that adds its own handlers needs the membrane, and is told so', async (t) => {
  process.removeAllListeners('warning');
  const warnings = eventsOf(t, 'warning');
  const seen = [];
  for (const [, base] of MODES) {
    const fastify = app.require('fastify')();
    t.after(() => fastify.close());
    await fastify
      .register(app.safeRequire('lib', [base, securityHeaders()]).plugin)
      .listen({ port: 0, host: '127.0.0.1' });
    const { body, headers } = await (await serve(t, fastify.server))('/');
    seen.push([body, headers['x-frame-options'], warnings.splice(0).map(({ code }) => code)]);
  }
  assert.deepEqual(seen, [
    ['ok', undefined, ['STANCHION_POLICY_NEEDS_MEMBRANE']],
    ['ok', 'SAMEORIGIN', []],
  ]);
});

test('rules on IncomingMessage and ServerResponse hold over HTTP/2', async (t) => {
  const lib = app.safeRequire('lib', [securityHeaders(), pathTraversalFilter({ replacement: '/no' })]);
  const server = http2.createServer(lib.url);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const client = http2.connect(`http://127.0.0.1:${server.address().port}`);
  t.after(() => (client.destroy(), server.close()));
  const stream = client.request({ ':path': '/%2e%2e/x' });
  const headers = await new Promise((resolve) => stream.on('response', resolve));
  assert.deepEqual([(await stream.toArray()).join(''), headers['x-content-type-options']], ['/no', 'nosniff']);
});

test('the filter sees through any mix of encodings, and passes ordinary URLs', () => {
  const { climbs } = internal('ready-made/url-decoding.js');
  const dot = fc.constantFrom('.', '%2e', '%2E', '%c0%ae', '%e0%80%ae', '%u002e', '%uff0e', '%ef%bc%8e', '.%09');
  const slash = fc.constantFrom('/', '\\', '%2f', '%5C', '%c0%af', '%c1%9c', '%u2215', '%ef%bc%8f');
  const name = fc
    .stringMatching(/^[\p{L}\d_ %-]{1,6}(\.{1,2}[a-z]{1,3})?$/u)
    .filter((text) => !/%[\da-fu]/i.test(text));
  const folders = fc.array(name, { maxLength: 4 }).map((names) => `/${names.map(encodeURIComponent).join('/')}`);
  const encodeAgain = (text, times) => (times === 0 ? text : encodeAgain(text.replaceAll('%', '%25'), times - 1));
  const attack = (start, parts, times) => climbs(`${start}${encodeAgain(parts.join(''), times)}x`);
  fc.assert(fc.property(folders, fc.tuple(slash, dot, dot, slash), fc.nat(9), attack), { seed: 5, numRuns: 1000 });
  fc.assert(
    fc.property(folders, (url) => !climbs(url)),
    { seed: 5, numRuns: 500 },
  );
  for (const url of ['/a/..', '/a/..?x', '/..;/x', '/....//x', '/a%00.png', '/?/../x', '/%%32%65%%32%65/x'])
    assert.ok(climbs(url), url);
  assert.equal(querystring.unescape(querystring.unescape('/%ef%bc%ae./%')), '/../%');
  for (const url of ['/%ef%bc%ae./%', '/%ef%bc%ae./%u002e']) assert.ok(climbs(url), url);
  for (const url of [
    '/%e4%b8%80/100%25',
    '/?q=...%e4%b8%af',
    '/.well-known/x',
    '/wait...',
    '/a/./b',
    '/100%',
    '/?range=1..9',
  ])
    assert.ok(!climbs(url), url);
});

test('restrictClients keeps the given clients from the given files, under any spelling', async (t) => {
  const rule = { clients: ['127.0.0.2/31'], paths: ['/private'] };
  const request = await serve(t, app.safeRequire('st', restrictClients(rule))(app.file('public')));
  const spellings = [
    '/private/b.txt',
    '/%70rivate/b.txt',
    '/./private//b.txt?x',
    '/x/../private/b.txt',
    '/private%2fb.txt',
    '/private\\b.txt',
    'http://host/private/b.txt',
  ];
  for (const url of spellings) {
    assert.equal((await request(url)).body, 'b', url);
    assert.equal((await request(url, { localAddress: '127.0.0.3' })).status, 404, url);
  }
  assert.equal((await request('/private-not.txt', { localAddress: '127.0.0.3' })).body, 'n');

  const proxied = restrictClients({
    clients: ['2001:db8::/32', '192.0.2.1'],
    paths: ['/static/private/b.txt'],
    addressOf: (req) => req.headers.from,
  });
  const viaExpress = await serve(
    t,
    app
      .require('express')()
      .use('/static', app.safeRequire('st', proxied)(app.file('public'))),
  );
  const statuses = [];
  for (const from of ['192.0.2.2', '2001:db8::1', '::ffff:192.0.2.1', 'unknown']) {
    statuses.push((await viaExpress('/static/private/b.txt', { headers: { from } })).status);
  }
  assert.deepEqual(statuses, [200, 404, 404, 404]);
});

test('bad options are refused with their remedy', () => {
  const mistakes = [
    [() => securityHeaders({ 'X-A': 'a\r\nX-B: b' }), /one line of ASCII/],
    [() => securityHeaders({ hsts: false }), /Strict-Transport-Security/],
    [() => secureCookies({ samesite: 'Lax' }), /Did you mean "sameSite"/],
    [() => secureCookies({ sameSite: 'lux' }), /'Strict', 'Lax' or 'None'/],
    [() => pathTraversalFilter({ replacement: 'x' }), /URL path/],
    [() => restrictClients({ clients: ['10.0.0.0/33'], paths: [] }), /10\.0\.0\.0\/8/],
    [() => restrictClients({ clients: [], paths: ['/a/*'] }), /file or folder/],
    [() => restrictClients({ clients: '10.0.0.1', paths: [] }), /list of strings/],
    [() => readyMade.hostAllowList(['https://example.com']), /example\.com:443/],
    [() => readyMade.chroot(app.file('absent')), /folder that exists/],
    [() => readyMade.readOnlyFileSystem({ writes: 'no' }), /'deny' or 'drop'/],
    [() => readyMade.timeBudget('50'), /Did you mean "50ms"/],
  ];
  for (const [mistake, message] of mistakes) assert.throws(mistake, { code: 'ERR_STANCHION_POLICY', message });
});

test('a rule on the URL holds for a request that has crossed the membrane of another library', async (t) => {
  const [, [, membrane]] = MODES;
  const lib = app.safeRequire('lib', [membrane, pathTraversalFilter()]);
  const framework = library(
    "exports.listen = (handler) => require('http').createServer(handler).listen(0, '127.0.0.1');",
  );
  const get = await serve(t, framework.safeRequire('lib', membrane).listen(lib.url));
  assert.deepEqual([(await get('/a.txt')).body, (await get('/../secret.txt')).body], ['/a.txt', '/blocked-by-policy']);
});
