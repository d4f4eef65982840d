import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, stanchion, start, startStanchion } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';
import { internalPath } from './support/product.mjs';
import { serve, until } from './support/server.mjs';

const RUN = ['run', '--log', 'events.jsonl', 'app.cjs'];
const publisher = (body, files) =>
  project({
    'app.cjs': `const { publish } = require(${JSON.stringify(internalPath('kernel/events'))});\n${body}`,
    ...files,
  });
const eventsIn = (folder, type) => readEvents(path.join(folder, 'events.jsonl')).filter((event) => event.type === type);

function totalOf(events, type) {
  const counted = events.flatMap((event) => event.groups ?? []).filter((group) => group.type === type);
  return events.filter((event) => event.type === type).length + counted.reduce((sum, { count }) => sum + count, 0);
}

test('a timeout names its line, package and request, and nothing that the client sent besides the path', async (t) => {
  const server = await serve(
    t,
    {},
    {
      files: {
        'node_modules/slow/index.js': '\nmodule.exports = () => { for (;;); };',
        'app.cjs': `const slow = require('slow');
        const server = require('http').createServer(() => slow());
        server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
      },
    },
  );
  const headers = { authorization: 'Bearer SECRET', cookie: 'id=SECRET' };
  await server.get('http://user:SECRET@example.test/find?token=SECRET', { headers });
  const [line] = await server.waitFor(/stanchion: timeout: .*\n/, 'stderr');
  assert.match(line, /slow\/index\.js:2, in slow, during GET \/find from 127\.0\.0\.1\)/);
  const [event] = server.events('timeout');
  assert.equal(event.location, `${server.folder}/node_modules/slow/index.js:2`);
  assert.deepEqual([event.v, event.pid, event.package, event.budgetMs], [1, server.child.pid, 'slow', 100]);
  assert.doesNotMatch(fs.readFileSync(server.log, 'utf8') + server.output.stderr, /SECRET/);
});

test('a token in a path reaches neither log, and the words of a path do', async (t) => {
  const app = `const server = require('http').createServer(() => { throw new Error('boom'); });
    server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;
  const server = await serve(t, {}, { files: { 'app.cjs': app } });
  const tokens = [
    '9f86d081884c7d659a2feaa0c55ad015',
    '3b241101-e2bb-4255-8caf-4136c566a962',
    'V1StGXR8_Z5jdHi6B-myT',
    'qhzvkrwpxmtbdlgsnjfc',
    'eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln',
    'cart;jsessionid=1A530637289A03B0',
  ];
  const readable = ['/users/42', '/password-reset-form', '/api/v2/getUserPreferences', '/annual_report_2024.pdf'];
  for (const url of [...tokens.map((token) => `/reset/${token}/confirm`), ...readable]) await server.get(url);
  await until(() => server.output.stderr.includes(readable.at(-1)));
  const expected = [...tokens.map(() => '/reset/:id/confirm'), ...readable];
  assert.deepEqual(
    server.events('crash').map(({ request }) => request.path),
    expected,
  );
  assert.deepEqual(server.output.stderr.match(/(?<=during GET )\S+/g), expected);
});

test("secrets in an error's message reach no log or report, and an ordinary message stays whole", async (t) => {
  const masked = {
    'connect to postgres://app:SECRET@db:5432/shop failed': 'connect to postgres://***@db:5432/shop failed',
    'bad URL redis://:SE/C@RET#@cache': 'bad URL redis://***@cache',
    'clone https://SECRET@example.test/a.git': 'clone https://***@example.test/a.git',
    "Received ('amqp://app:SECRET...')": "Received ('amqp://***')",
    'GET /find?q=SECRET&page=2#code=SECRET gave 500': 'GET /find?q=***&page=***#code=*** gave 500',
    'refused Bearer SECRET and Basic YTpTRUNSRVQ=': 'refused Bearer *** and Basic ***',
    'Server=db;Password=SECRET; {"apiKey":"a SECRET"}': 'Server=db;Password=***; {"apiKey":"***"}',
    'jwt eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln expired': 'jwt *** expired',
    'no /reset/3b241101-e2bb-4255-8caf-4136c566a962/confirm': 'no /reset/***/confirm',
    'key V1StGXR8_Z5jdHi6B-myT or qhzvkrwpxmtbdlgsnjfc': 'key *** or ***',
    [`${'a '.repeat(235)}mysql://app:SECRET_and_more_of_it@db`]: `${'a '.repeat(235)}mysql://***`,
  };
  const readable = [
    "ENOENT: no such file or directory, open '/tmp/my-upload-Ab12Cd/node_modules/@scope/annual_report_2024.pdf'",
    'ERR_HTTP2_INVALID_STREAM: this.users.findUserByIdAndUpdate is not a function in XMLHttpRequestUpload',
    'connect ECONNREFUSED 192.168.100.200:5432 at 2026-01-31T06:50:38.000Z',
    'Basic authentication failed for http://registry.example.test:8080/@scope/name and http://[::1]:80',
    'Unexpected token: duplicate key value violates unique constraint "users_email_key"',
  ];
  const messages = [...Object.keys(masked), ...readable];
  const app = `const messages = require('./messages.json');
    const server = require('http').createServer(({ url }, response) => {
      if (url !== '/end') throw new Error(messages[url.slice(1)]);
      response.end();
      setInterval(() => { throw new Error(messages[0]); }, 1);
    });
    process.on('uncaughtException', () => process.exit(1));
    server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;
  const server = await serve(t, {}, { files: { 'app.cjs': app, 'messages.json': JSON.stringify(messages) } });
  for (const index of messages.keys()) await server.get(`/${index}`);
  await server.get('/end').catch(() => {});
  await server.done;
  const expected = [...Object.values(masked), ...readable].map((message) => `Error: ${message}`);
  assert.deepEqual(
    server.events('crash').map(({ message, stack }) => [message, stack.split('\n')[0]]),
    expected.map((summary) => [`uncaught exception: ${summary}`, summary]),
  );
  assert.match(server.events('exit')[0].message, /postgres:\/\/\*\*\*@db/);
  assert.doesNotMatch(fs.readFileSync(server.log, 'utf8') + server.output.stderr, /SECRET/);

  // A log that an earlier release wrote may hold them.
  fs.appendFileSync(server.log, `${JSON.stringify({ ...server.events('exit')[0], message: messages[1] })}\n`);
  const { stdout } = await stanchion(['report', server.log], { cwd: server.folder });
  assert.match(stdout, /redis:\/\/\*\*\*@cache/);
});

test('a flood is bounded, and every event in it is written or counted', async () => {
  const cwd = publisher(`
    for (let n = 0; n < 20000; n++) publish('denial', { message: 'x'.repeat(n % 2 ? 10 : 9000), package: 'p' + n });
    for (let n = 0; n < 1500; n++) publish('grant-used', { message: 'used', grant: String(n) });
    publish('novel', { message: 'still heard', big: 1n });
    process.on('exit', () => publish('denial', { message: 'last' }));`);
  const { code, stderr } = await stanchion(RUN, { cwd });
  assert.equal(code, 0);
  const events = readEvents(path.join(cwd, 'events.jsonl'));
  assert.equal(totalOf(events, 'denial'), 20_001);
  assert.ok(eventsIn(cwd, 'denial').length < 1100);
  assert.ok(events.every((event) => JSON.stringify(event).length < 4500));
  assert.equal(eventsIn(cwd, 'grant-used').length, 1500);
  assert.equal(eventsIn(cwd, 'novel')[0].big, '1');

  const shown = stderr.match(/^stanchion: denial/gm).length;
  const unshown = [...stderr.matchAll(/not shown: (\d+) denial/g)].reduce((sum, [, count]) => sum + Number(count), 0);
  assert.ok(shown < 40);
  assert.equal(shown + unshown, 20_001);
  assert.match(stderr, /novel: still heard/);
  assert.doesNotMatch(stderr, /grant-used|durations/);
});

test('logged text cannot forge a line or drive the terminal', async () => {
  const message = 'a\nstanchion: ban: forged\u001b[2J';
  const cwd = publisher(`publish('note', { message: ${JSON.stringify(message)} });`);
  const { stderr } = await stanchion(RUN, { cwd });
  assert.equal(stderr, 'stanchion: note: a\\u000astanchion: ban: forged\\u001b[2J\n');
  assert.equal(eventsIn(cwd, 'note')[0].message, message);
});

test('an event at the stack limit is still logged', async () => {
  const cwd = publisher(`
    let published = false;
    (function dive() {
      try { dive(); } catch {}
      if (!published) { publish('deep', { message: 'at the limit' }); published = true; }
    })();`);
  const { code, stderr } = await stanchion(RUN, { cwd });
  assert.equal(code, 0, stderr);
  assert.match(stderr, /deep: at the limit/);
  assert.ok(eventsIn(cwd, 'deep').length >= 1);
});

test('cluster workers append whole lines', async () => {
  const cwd = publisher(`
    const cluster = require('cluster');
    if (cluster.isPrimary) for (let n = 0; n < 3; n++) cluster.fork();
    else { for (let n = 0; n < 500; n++) publish('note', { message: 'x'.repeat(3000) }); process.exit(); }`);
  await stanchion(RUN, { cwd });
  const notes = eventsIn(cwd, 'note');
  assert.equal(notes.length, 1500);
  assert.equal(new Set(notes.map(({ pid }) => pid)).size, 3);
});

test('a full disk stops nothing, and what it lost is counted once there is room', async (t) => {
  // A limit on file size fails a write part-way, as a full disk does.
  const cwd = publisher(`
    for (let n = 0; n < 100; n++) publish('note', { message: 'x'.repeat(1000) });
    publish('grant-used', { message: 'used', grant: true });
    console.log('alive');
    process.stdin.resume();`);
  const child = start('bash', ['-c', 'ulimit -f 16; exec "$@"', '-', process.execPath, cli, ...RUN], { cwd });
  t.after(() => child.stop());
  await child.waitFor(/alive/);
  await child.waitFor(/Cannot write to .*STANCHION_LOG_FAILING/, 'stderr');
  const log = path.join(cwd, 'events.jsonl');
  const whole = fs.readFileSync(log, 'utf8').split('\n').slice(0, -1).map(JSON.parse);
  assert.ok(whole.length < 20);
  fs.truncateSync(log);
  await until(() => eventsIn(cwd, 'suppressed').length > 0);
  assert.equal(totalOf([...whole, ...readEvents(log)], 'note'), 100);
  assert.equal(eventsIn(cwd, 'grant-used').length, 1);

  const full = await stanchion(['run', '--log', '/dev/full', 'app.cjs'], { cwd, input: '' });
  assert.deepEqual([full.code, full.stdout], [0, 'alive\n']);
  assert.match(full.stderr, /ENOSPC/);
});

test('a stderr that is closed, or that nobody reads, stops nothing', async () => {
  const cwd = publisher(`process.stdin.resume().on('end', async () => {
    for (let n = 0; n < 1000; n++) { publish('type' + n, { message: 'x'.repeat(900) }); await new Promise((resolve) => n < 5 ? setTimeout(resolve, 5) : setImmediate(resolve)); }
    console.log('alive');
  });`);
  for (const action of ['destroy', 'pause']) {
    const { child, waitFor, done } = startStanchion(['run', 'app.cjs'], { cwd });
    child.stderr[action]();
    child.stdin.end();
    await waitFor(/alive/);
    child.stderr.resume();
    assert.equal((await done).code, 0);
  }
});

test('a torn last line is not continued, and a rotated log is followed', async () => {
  const cwd = publisher(
    `publish('before', { message: '' });
    require('fs').renameSync('events.jsonl', 'old.jsonl');
    setTimeout(() => publish('after', { message: '' }), 1100);`,
    { 'events.jsonl': '{"v":1,"ty' },
  );
  await stanchion(RUN, { cwd });
  assert.equal(JSON.parse(fs.readFileSync(path.join(cwd, 'old.jsonl'), 'utf8').split('\n')[1]).type, 'before');
  assert.equal(eventsIn(cwd, 'after').length, 1);
});

test('a log that cannot be opened is an error at start-up', async () => {
  const cwd = project({ 'app.cjs': 'console.log("ran")' });
  for (const log of ['missing/events.jsonl', '.']) {
    const { code, stdout, stderr } = await stanchion(['run', '--log', log, 'app.cjs'], { cwd });
    assert.deepEqual([code, stdout], [2, '']);
    assert.match(stderr, /Cannot open the log .*\((ENOENT|EISDIR)\).*ERR_STANCHION_LOG/);
  }
});

test('the log can go to stdout, and ends with the durations of callbacks', async () => {
  const cwd = project({
    'app.cjs': 'setTimeout(() => { for (const end = Date.now() + 30; Date.now() < end; ); }, 5);',
  });
  const { stdout } = await stanchion(['run', '--log', '/dev/stdout', 'app.cjs'], { cwd });
  const event = JSON.parse(stdout.trim().split('\n').at(-1));
  assert.deepEqual([event.type, event.budgetMs], ['durations', 1000]);
  assert.ok(event.counts.some((count, at) => count > 0 && event.boundsMs[at] >= 20));
});
