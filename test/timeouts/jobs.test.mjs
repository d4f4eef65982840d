import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { HELPERS, run, said } from './support.mjs';

const defaults = { flags: [] };
const configured = (source, config) => ({ 'app.cjs': HELPERS + source, 'stanchion.json': config });

/** Prints the running callback's budget, to the nearest second. */
const BUDGET = `const { once } = require('events'); const { setTimeout: sleep } = require('timers/promises');
  const budget = () => say(Math.ceil(require('stanchion').remainingTime() / 1000));`;

test('a job with no budget set just runs', async () => {
  const source = `setTimeout(() => { burn(100); require('child_process').execSync('sleep 1.1'); say('done'); });`;
  assert.deepEqual(await said(source, defaults), ['done']);
  assert.equal((await run(source, { flags: ['--timeout', '300ms'] })).code, 1);
});

test('the normal budget holds while a server listens, from the callback that hears of it', async () => {
  const source = `${BUDGET} setTimeout(async () => {
    budget();
    const servers = [1, 2].map(() => require('net').createServer().listen(0, '127.0.0.1'));
    await once(servers[0], 'listening'); budget();
    await once(servers[0].close(), 'close'); await sleep(1); budget();
    await once(servers[1].close(), 'close'); budget();

    const socket = require('dgram').createSocket('udp4');
    const server = require('dgram').createSocket('udp4').bind(0, '127.0.0.1');
    await once(server, 'listening'); budget();
    await new Promise((sent) => socket.send('x', server.address().port, '127.0.0.1', sent));
    await once(server.close(), 'close'); budget();
    socket.close();
  });`;
  assert.deepEqual(await said(source, defaults), [60, 1, 1, 60, 1, 60]);
});

test('a budget that was set holds in a job too', async () => {
  const source = `${BUDGET} setTimeout(budget);`;
  assert.deepEqual(await said(source, { flags: ['--timeout', '1s'] }), [1]);
  assert.deepEqual(await said(source, { flags: [], env: { STANCHION_TIMEOUT: '2s' } }), [2]);
  assert.deepEqual(await said(configured(source, { timeouts: { callback: '3s' } }), defaults), [3]);
});

test("a job's tasks have the start-up budget, in its Workers too", async () => {
  const task = `require('crypto').pbkdf2('a', 'b', 1e9, 8, 'sha512', (error) => console.log(error.budgetMs));`;
  const source = `${task} new (require('worker_threads').Worker)(${JSON.stringify(task)}, { eval: true });`;
  assert.deepEqual(await said(configured(source, { timeouts: { startup: '700ms' } }), defaults), [700, 700]);
});

test('cluster workers and servers that are handed their connections have the normal budget', async () => {
  const source = `${BUDGET} const cluster = require('cluster');
    if (cluster.isPrimary) {
      cluster.fork().on('exit', () => {
        const server = require('http').createServer();
        server.emit('connection', new (require('stream').PassThrough)());
        setTimeout(() => { budget(); process.exit(); });
      });
    } else {
      require('net').createServer().listen(0, '127.0.0.1', () => { budget(); process.exit(); });
    }`;
  assert.deepEqual(await said(source, defaults), [1, 1]);
});

test("Stanchion's metrics endpoint does not make a server of a job", async () => {
  const source = `${BUDGET} const server = require('net').createServer().listen(0, '127.0.0.1', async () => {
    await sleep(100);
    say(process.report.getReport().libuv.filter(({ type }) => type === 'tcp').length);
    await once(server.close(), 'close');
    budget();
  });`;
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const config = { telemetry: { prometheus: `127.0.0.1:${port}` } };
  assert.deepEqual(await said(configured(source, config), defaults), [2, 60]);
});

for (const [name, [source, remedy]] of Object.entries({
  'in a timer': [`setTimeout(spin); setInterval(() => {}, 1000);`, '--timeout'],
  'after an await': [`(async () => { await require('timers/promises').setTimeout(1); spin(); })();`, '--timeout'],
  'of a task': [`require('util').promisify(require('crypto').pbkdf2)('a', 'b', 1e9, 8, 'sha512');`, '--task-timeout'],
  'inside another error': [
    `setTimeout(() => { try { spin(); } catch (cause) { throw new Error('import failed', { cause }); } });`,
    '--timeout',
  ],
  'after the last server has closed': [
    `const server = require('net').createServer().listen(0, '127.0.0.1', () => server.close(() => setTimeout(spin)));`,
    '--timeout',
  ],
})) {
  test(`an uncaught timeout ${name} ends a job with 1, and names the remedy`, async () => {
    const flags = ['--timeout', '60ms', '--task-timeout', '60ms'];
    const { code, stderr } = await run(`${source} (error) => error.code === 'ERR_STANCHION_TIMEOUT';`, { flags });
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`Error: .*To allow more time, raise ${remedy} `));
    assert.match(stderr, /code: 'ERR_STANCHION_TIMEOUT'/);
  });
}

test("a job's own handlers see its timeouts and denials", async () => {
  const source = `for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, (error) => say([event, error.code]));
    setTimeout(spin, 1);
    setTimeout(async () => spin(), 2);
    setTimeout(() => require('fs').readFileSync('/etc/passwd'), 3);`;
  const files = configured(source, { permissions: { app: { deny: { read: ['/etc/passwd'] } } } });
  assert.deepEqual(await said(files), [
    ['uncaughtException', 'ERR_STANCHION_TIMEOUT'],
    ['unhandledRejection', 'ERR_STANCHION_TIMEOUT'],
    ['uncaughtException', 'EACCES'],
  ]);
});

test('a Worker that opted in contains its timeout only while the main thread listens', async () => {
  const worker = `const { Worker } = require('worker_threads');
    const start = () => new Worker('setTimeout(() => { for (;;); })', { eval: true })
      .on('error', (error) => say(error.name)).on('exit', (code) => { say(code); process.exit(); });`;
  const outcomeOf = (source) =>
    said(configured(worker + source, { timeouts: { workers: true } }), { flags: ['--timeout', '200ms'] });
  assert.deepEqual(await outcomeOf(`start();`), ['TimeoutError', 1]);
  assert.deepEqual(await outcomeOf(`require('net').createServer().listen(0, '127.0.0.1', start);`), [0]);
});
