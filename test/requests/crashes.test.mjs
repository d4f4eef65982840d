// An uncaught error fails the request that it surely belongs to. Any other ends the process as on plain Node.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { SHORT_SILENCE } from './short-silence.mjs';
import { LISTEN, connect, logged, routed, serve, statusOf } from './support.mjs';

const OWNED = {
  'the handler': `boom`,
  'a tick': `() => process.nextTick(boom)`,
  'a microtask': `() => queueMicrotask(boom)`,
  'a timer': `() => setTimeout(boom, 1)`,
  'an interval': `() => setInterval(boom, 1)`,
  'an immediate': `() => setImmediate(boom)`,
  'an async handler': `async () => { await require('timers/promises').setTimeout(1); boom(); }`,
  'a rejection with no error': `async () => { await null; throw 'text'; }`,
  'a thrown null': `() => setTimeout(() => { throw null; })`,
  'an error whose getters throw': `() => { throw new Proxy({}, { get: boom }); }`,
  'a stack overflow': `() => setImmediate(function down() { down(); down(); })`,
  'an error event': `() => { const emitter = new (require('events'))(); setTimeout(() => emitter.emit('error', new Error('boom'))); }`,
  'a listener for the body': `(req) => req.on('data', boom)`,
  'the end of the body': `(req) => req.resume().on('end', boom)`,
  'a stream that the body is piped to': `(req) => req.pipe(new (require('stream').Writable)({ write: boom }))`,
  'a missing file': `(req, res) => require('fs').createReadStream('missing').pipe(res)`,
  'a file callback': `() => require('fs').readFile(__filename, boom)`,
  'a lookup callback': `() => require('dns').lookup('localhost', boom)`,
  'a crypto callback': `() => require('crypto').pbkdf2('a', 'b', 1, 8, 'sha256', boom)`,
  'a zlib callback': `() => require('zlib').gzip('text', boom)`,
  'a body that is no gzip': `(req) => req.pipe(require('zlib').createGunzip())`,
  'a command callback': `() => require('child_process').exec('true', boom)`,
  'an outbound call that is refused': `() => require('http').get('http://127.0.0.1:1')`,
  'the reply to an outbound call': `(req) => require('http').get({ host: '127.0.0.1', port: req.socket.localPort }, boom)`,
  'the body of that reply': `(req) => require('http').get({ host: '127.0.0.1', port: req.socket.localPort }, (reply) => reply.resume().on('end', boom))`,
};
const POST = { method: 'POST', body: 'text' };
const SERVER = routed(Object.values(OWNED).map((handler, index) => `'/${index}': ${handler}`));

test('each of these ends plain Node', async (t) => {
  for (const [index, name] of Object.keys(OWNED).entries()) {
    const server = await serve(t, SERVER, { plain: true });
    assert.equal(await statusOf(server, `/${index}`, POST), 'cut off', name);
    assert.notEqual((await server.done).code, 0, name);
  }
});

for (const [variant, options] of Object.entries({
  'by default': {},
  'with async hooks': { config: { timeouts: { trackRequests: true } } },
  'with no timeouts': { flags: ['--timeout', 'off', '--task-timeout', 'off', '--memory-limit', 'off'] },
})) {
  test(`a crash fails its own request, and one that is waiting gets its answer, ${variant}`, async (t) => {
    const waiting = `let waiting; routes['/wait'] = (req, res) => say(!!(waiting = res)); routes['/release'] = (req, res) => (waiting.end('mine'), res.end());
      process.on('uncaughtException', () => process.exit(9));`;
    const server = await serve(t, SERVER + waiting, options);
    const bystander = server.get('/wait');
    await server.waitFor(/true/);
    for (const [index, name] of Object.keys(OWNED).entries()) {
      const statuses = [await statusOf(server, `/${index}?secret`, POST), await statusOf(server, '/')];
      assert.deepEqual(statuses, [500, 200], `${name}\n${server.output.stderr.slice(-1500)}`);
    }
    await server.get('/release');
    assert.equal(await (await bystander).text(), 'mine');
    assert.deepEqual(
      server.events('crash').map(({ request }) => request.path),
      Object.keys(OWNED).map((_, index) => `/${index}`),
    );
  });
}

test('a crash is logged with its stack and route, and monitors and the channel get the error itself', async (t) => {
  const source = `${routed(`'/throws': () => { throw new TypeError('first\\n    at forged (/etc/forged.js:1:1)\\x1b[2J'); }, '/rejects': async () => boom(), '/later': () => setTimeout(boom)`)}
    process.on('uncaughtExceptionMonitor', (error, origin) => say(['monitor', error.name, origin]));
    require('diagnostics_channel').subscribe('stanchion:crash', ({ error }) => say(['channel', error instanceof Error]));`;
  const server = await serve(t, source);
  for (const route of ['/throws', '/rejects', '/later']) assert.equal(await statusOf(server, route), 500);
  const [first, second] = await logged(server, 'crash', 3);
  assert.deepEqual(first.request, { method: 'GET', path: '/throws', address: '127.0.0.1' });
  assert.match(first.location, /app\.cjs:\d+$/);
  assert.deepEqual(
    [first.name, first.answered, second.origin, 'error' in first],
    ['TypeError', true, 'unhandledRejection', false],
  );
  assert.match(
    server.output.stderr,
    /^stanchion: crash: uncaught exception: TypeError: first.*during GET \/throws.*\n +at .*app\.cjs/,
  );
  assert.doesNotMatch(server.output.stderr, /\n +at forged/);
  assert.ok(!server.output.stderr.includes('\x1b'));
  await server.waitFor(/(?:channel[^]*){3}/);
  const heard = server.output.stdout
    .split('\n')
    .filter((line) => line.includes('monitor'))
    .map(JSON.parse);
  assert.deepEqual(
    heard.map(([, name, origin]) => `${name} ${origin}`),
    ['TypeError uncaughtException', 'Error unhandledRejection', 'Error uncaughtException'],
  );
});

test('a crash after the reply is contained, and the reply stands', async (t) => {
  const source = `const app = require('express4')().get('/', (req, res) => res.send('ok'));
    app.get('/twice', (req, res) => { res.send('first'); require('fs').stat('.', () => res.send('second')); });
    app.get('/accepted', async (req, res) => { res.sendStatus(202); await require('timers/promises').setTimeout(50); boom(); });
    app.get('/written', (req, res) => { res.end('first'); res.write('more'); });
    app.get('/begun', (req, res) => { res.write('half'); setTimeout(boom, 20); });
    app${LISTEN}`;
  const server = await serve(t, source);
  const statuses = [];
  for (const route of ['/twice', '/accepted', '/written', '/begun']) {
    statuses.push(await statusOf(server, route));
    await logged(server, 'crash', statuses.length);
  }
  assert.deepEqual([...statuses, await statusOf(server, '/')], [200, 202, 200, 'cut off', 200]);
});

test('requests behind a crashed one on the same connection get their own answers', async (t) => {
  const socket = connect(await serve(t, routed(`'/sync': boom, '/later': () => setTimeout(boom, 5)`)));
  const request = (route, last = '') => `GET ${route} HTTP/1.1\r\nhost: test\r\n${last}\r\n`;
  socket.write(request('/sync') + request('/') + request('/later') + request('/', 'connection: close\r\n'));
  assert.deepEqual((await socket.toArray()).join('').match(/(?<=HTTP\/1.1 )\d+/g), ['500', '200', '500', '200']);
});

test('what the program catches itself is no crash', async (t) => {
  const server = await serve(
    t,
    routed(`'/caught': (req, res) => res.end(outcome(() => req.on('data', boom).emit('data', 'x')))`),
  );
  assert.equal(await (await server.get('/caught')).text(), 'Error');
  assert.deepEqual(server.events('crash'), []);
});

test('a stray rejection that the program listens for leaves a slow request its own answer', async (t) => {
  const source = `${routed(`'/stray': (req, res) => { Promise.reject(new Error('stray')); setTimeout(() => res.end(), 1500); }, '/fatal': async () => boom()`)}
    process.on('unhandledRejection', () => process.exit(9));`;
  const server = await serve(t, source, { env: SHORT_SILENCE });
  assert.deepEqual(await Promise.all([statusOf(server, '/stray'), statusOf(server, '/fatal')]), [200, 500]);
  assert.equal(server.events('crash').length, 2);
});

test('where rejections only warn, they are no crashes', async (t) => {
  const source = routed(
    `'/stray': (req, res) => { Promise.reject(new Error('stray')); setTimeout(() => res.end(), 50); }`,
  );
  const server = await serve(t, source, { flags: ['--unhandled-rejections=warn'] });
  assert.equal(await statusOf(server, '/stray'), 200);
  assert.deepEqual(server.events('crash'), []);
});

test('an outbound call that crashed gives its connection back', async (t) => {
  const source = `const agent = new (require('http').Agent)({ keepAlive: true, maxSockets: 1 });
    const call = (req, listener) => require('http').get({ agent, host: '127.0.0.1', port: req.socket.localPort }, listener);
    ${routed(`'/bad': (req) => call(req, boom), '/good': (req, res) => call(req, (reply) => reply.pipe(res))`)}`;
  const server = await serve(t, source);
  const statuses = [];
  for (const route of ['/good', '/bad', '/good', '/bad', '/good']) statuses.push(await statusOf(server, route));
  assert.deepEqual(statuses, [200, 500, 200, 500, 200]);
});

const ECHO = `const echo = require('net').createServer((socket) => socket.pipe(socket)).listen(0, '127.0.0.1');
  const open = () => require('net').connect(echo.address().port, '127.0.0.1');`;

test('work after a reply is no loop for using several timers', async (t) => {
  const works = [
    'await sleep(2); await sleep(2)',
    'await Promise.all([1, 2, 3, 4, 5].map(() => sleep(2)))',
    'for (let retry = 0; retry < 5; retry++) await sleep(2 ** retry)',
    'for (let call = 0; call < 5; call++) { const limit = setTimeout(boom, 9000); await new Promise(setImmediate); clearTimeout(limit); }',
  ];
  const routes = works.map(
    (work, index) =>
      `'/${index}': async (req, res) => { await new Promise((resolve) => res.end(resolve)); ${work}; boom(); }`,
  );
  const server = await serve(t, `const sleep = require('util').promisify(setTimeout); ${routed(routes)}`);
  for (const index of works.keys()) assert.equal(await statusOf(server, `/${index}`), 200);
  await logged(server, 'crash', works.length);
  assert.equal(await statusOf(server, '/'), 200);
});

describe('the process ends as on plain Node', { concurrency: 2 }, () => {
  for (const [name, [prepare, handler, options]] of Object.entries({
    'in a timer from start-up': ['let due; setInterval(() => due && boom(), 5);', '() => (due = true)'],
    'in an interval that outlives its request': ['', '(req, res) => { res.end(); setInterval(boom, 50); }'],
    ...Object.fromEntries(
      Object.entries({
        'a chain of timers': '(function poll() { work(); setTimeout(poll, 5); })()',
        'a loop that awaits a timer': 'for (;;) work(await timers.setTimeout(5))',
        'a loop that awaits the scheduler': 'for (;;) work(await timers.scheduler.wait(5))',
        'a loop over an interval': 'for await (const _ of timers.setInterval(5)) work()',
      }).map(([name, loop]) => [
        `in ${name}, well after its request`,
        [
          `const timers = require('timers/promises'); let rounds = 0; const work = () => ++rounds === 6 && boom();`,
          `async (req, res) => { await new Promise((resolve) => res.end(resolve)); ${loop}; }`,
        ],
      ]),
    ),
    'on a connection that the request opened': [ECHO, `() => open().on('data', boom).write('x')`],
    'after a tick from such a connection': [ECHO, `() => open().on('data', () => process.nextTick(boom)).write('x')`],
    'in a callback that is bound to the request, and called by a shared connection': [
      ECHO,
      `() => open().on('data', require('async_hooks').AsyncResource.bind(boom)).write('x')`,
    ],
    'inside a stream that all requests write to': [
      `const log = new (require('stream').Writable)({ write: boom });`,
      `() => setTimeout(() => log.write('line'))`,
    ],
    'inside the async write of such a stream': [
      `const log = new (require('stream').Writable)({ async write() { await null; boom(); } });`,
      `() => log.write('line')`,
    ],
    'with --crashes exit': ['', 'boom', { flags: ['--crashes', 'exit'] }],
    'with "crashes": "exit"': ['', 'async () => boom()', { config: { crashes: 'exit' } }],
    'when the program emits the event itself': [
      `process.on('uncaughtException', () => process.exit(1));`,
      `() => process.emit('uncaughtException', new Error('boom'))`,
    ],
  })) {
    test(name, async (t) => {
      const ending = async (plain) => {
        const server = await serve(t, prepare + routed(`'/crash': ${handler}`), { ...options, plain });
        await statusOf(server, '/crash');
        const { code, stderr } = await server.done;
        return { code, error: stderr.match(/^Error: .*/m)?.[0], crashes: server.events('crash') };
      };
      const [expected, actual] = await Promise.all([ending(true), ending(false)]);
      assert.deepEqual(actual, { ...expected, code: 1 });
    });
  }
});

test('audit mode reports the crash that it would contain, and the process ends', async (t) => {
  for (const handler of ['boom', 'async () => boom()', '() => setTimeout(boom)']) {
    const server = await serve(t, routed(`'/crash': ${handler}`), { flags: ['--mode', 'audit'] });
    assert.equal(await statusOf(server, '/crash'), 'cut off');
    assert.equal((await server.done).code, 1);
    assert.deepEqual(
      server.events('crash').map(({ enforced, request }) => [enforced, request.path]),
      [[false, '/crash']],
    );
  }
});

test('crashes count toward a ban', async (t) => {
  const server = await serve(t, routed(`'/crash': boom`), { config: { offenders: { strikes: 2 } } });
  const statuses = [];
  for (const route of ['/crash', '/', '/crash', '/']) statuses.push(await statusOf(server, route));
  assert.deepEqual(statuses, [500, 200, 500, 429]);
});

test('a client that leaves in mid-request cannot end the process through a listener', async (t) => {
  const server = await serve(t, routed(`'/held': (req, res) => { res.on('close', boom); say('held'); }`));
  const socket = connect(server);
  socket.write('GET /held HTTP/1.1\r\nhost: test\r\n\r\n');
  await server.waitFor(/held/);
  await once(socket.destroy(), 'close');
  assert.equal((await logged(server, 'crash'))[0].request.path, '/held');
  assert.equal(await statusOf(server, '/'), 200);
});
