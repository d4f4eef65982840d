import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { start } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';

const IDLE = `setInterval(() => {}, 1000); console.log('ready');`;
const FILL_HEAP = `for (const kept = []; ; ) kept.push(new Array(1e5).fill(0.5));`;

/** `act` gets the child once it has printed that it is ready. No core file is written. */
async function run(program, { env, act } = {}) {
  const cwd = project({ 'app.cjs': program });
  const command = [process.execPath, '--max-old-space-size=24', '--require', 'stanchion/register', 'app.cjs'];
  const options = { cwd, env: { STANCHION_LOG: 'events.jsonl', STANCHION_MEMORY_LIMIT: 'off', ...env } };
  const began = new Date().toISOString();
  const running = start('sh', ['-c', 'ulimit -c 0; ulimit -n 256; exec "$@"', 'sh', ...command], options);
  if (act) await running.waitFor(/ready/).then(() => act(running.child));
  const result = await running.done;
  const exits = readEvents(path.join(cwd, 'events.jsonl')).filter(({ type }) => type === 'exit');
  for (const { time, pid } of exits) {
    assert.ok(time >= began && time <= new Date().toISOString() && pid === running.child.pid, time);
  }
  assert.doesNotMatch(result.stderr, /stanchion: exit/);
  return { ...result, exits };
}

test('an uncaught error is logged as the cause of the exit, with its stack', async () => {
  const { code, exits } = await run(`setTimeout(function job() { throw new TypeError('no\\nluck'); });`);
  const [{ message, cause, name, stack, location }] = exits;
  assert.deepEqual([code, exits.length, cause, name], [1, 1, 'uncaughtException', 'TypeError']);
  assert.equal(message, 'the process exited with code 1 after an uncaught exception: TypeError: no luck');
  assert.match(stack, /job/);
  assert.match(location, /app\.cjs:1$/);
});

const CONTAINED = `const server = require('http').createServer(async () => null.field).listen(0, '127.0.0.1', () =>
  require('http').get({ host: '127.0.0.1', port: server.address().port }, () => process.exit(3)));`;

for (const [name, program, expected] of [
  ['a rejection', `Promise.reject(new Error('x'))`, [['unhandledRejection', 1]]],
  ['a handler that throws', `process.on('uncaughtException', () => null.a); null.b`, [['uncaughtException', 7]]],
  ['a code that is set at exit', `process.on('exit', () => (process.exitCode = 4))`, [['exitCode', 4]]],
  ['an exit after a contained crash', CONTAINED, [['exitCode', 3]]],
  ['a handled error and a clean end', `process.on('uncaughtException', () => {}); null.b`, []],
]) {
  test(`the log is right about ${name}`, async () => {
    const { exits } = await run(program);
    assert.deepEqual(
      exits.map(({ cause, exitCode }) => [cause, exitCode]),
      expected,
    );
  });
}

test('running out of heap is logged, after a rotation too, and the process dies as it does with no log', async () => {
  const rotate = `try { require('fs').renameSync('events.jsonl', 'old.jsonl'); } catch {}`;
  const [logged, plain] = await Promise.all([
    run(`${rotate} ${FILL_HEAP}`, { env: { STANCHION_TIMEOUT: 'off' } }),
    run(FILL_HEAP, { env: { STANCHION_TIMEOUT: 'off', STANCHION_LOG: undefined } }),
  ]);
  const death = ({ signal, stderr }) => [signal, /FATAL ERROR.*/.test(stderr), stderr.match(/(?<=^ [12]: 0x\w+ ).*/gm)];
  assert.deepEqual(death(logged), death(plain));
  assert.deepEqual(
    logged.exits.map(({ message, cause, signal }) => [message, cause, signal]),
    [['the process aborted: out of memory', 'outOfMemory', plain.signal]],
  );
});

test('an abort is logged when no descriptor is free', async () => {
  const program = `try { for (;;) require('fs').openSync('/dev/null'); } catch {} process.abort();`;
  const { signal, exits } = await run(program, { env: { STANCHION_TIMEOUT: 'off' } });
  assert.deepEqual([signal, exits.map((event) => event.signal)], ['SIGABRT', ['SIGABRT']]);
});

test('a fatal signal is logged and still ends the process, and SIGTERM is left alone', async () => {
  for (const [sent, logged] of [
    ['SIGTRAP', ['SIGTRAP']],
    ['SIGTERM', []],
  ]) {
    const { signal, exits } = await run(IDLE, { act: (child) => child.kill(sent) });
    assert.deepEqual([signal, exits.map((event) => event.signal)], [sent, logged]);
  }
});
