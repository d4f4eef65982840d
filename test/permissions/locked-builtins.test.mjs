import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startStanchion } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';
import { RUN, fixture, policy, runApp, thirdParty } from './support.mjs';

const GRANTS = { 'serve-static': { read: ['./public'], env: true, eval: true }, lodash: { eval: true } };
/** These cannot be refused, and are undone instead. */
const UNDONE = ['swapConstructor', 'addToRegExps'];

async function serve(t, builtins) {
  const files = {
    'app.js': fixture('locked-server.cjs'),
    'public/a.txt': 'a',
    'stanchion.json': policy(GRANTS, { builtins }),
  };
  const cwd = project(files, { packages: thirdParty });
  const server = startStanchion([...RUN, 'app.js'], { cwd });
  t.after(() => server.stop());
  const [, port, attempts] = await server.waitFor(/port (\d+) (\S+)\n/);
  const get = async (url) => (await fetch(`http://127.0.0.1:${port}/${url}`)).text();
  return { cwd, server, get, attempts: attempts.split(',') };
}

test('pollution fails harmlessly under the lock, and ordinary code goes on working', async (t) => {
  const { cwd, server, get, attempts } = await serve(t, 'locked');
  for (const name of attempts) assert.equal(await get(`try/${name}`), String(UNDONE.includes(name)), name);
  assert.equal(await get('harmed/swapConstructor'), 'false');
  assert.deepEqual(
    [await get('ordinary'), await get('a.txt'), await get('derive'), await get('stall')],
    ['fine', 'a', '8', 'ERR_STANCHION_TIMEOUT'],
  );
  await get('uncaught');
  for (let turn = 0; (await get('harmed/addToRegExps')) === 'true'; turn++) await sleep(50, assert.ok(turn < 200));
  await server.stop('SIGTERM');

  const events = readEvents(path.join(cwd, 'events.jsonl'));
  const refused = events.filter(({ permission }) => permission === 'builtins');
  assert.deepEqual(refused.map((event) => `${event.package} ${event.resource}`).sort(), [
    'lodash.set Array.prototype.second',
    'lodash.set Object.keys',
    'lodash.set Object.prototype.hasOwnProperty.call',
    'lodash.set Object.prototype.toString',
    'unowned Object.prototype.constructor',
    'unowned RegExp.prototype.marker',
  ]);
  assert.ok(events.some(({ code }) => code === 'STANCHION_LOCKED_BUILTINS'));
});

test('without the lock each attempt does its harm', async (t) => {
  const { get, attempts } = await serve(t, undefined);
  // These two break what the other attempts rely on.
  const last = ['swapConstructor', 'shadowCall'];
  for (const name of [...attempts.filter((each) => !last.includes(each)), ...last])
    assert.equal(await get(`try/${name}`), 'true', name);
});

test('a job stays open, and a Worker is locked at its first message while the program serves', async () => {
  const cwd = project({
    'stanchion.json': policy({}, { builtins: 'locked' }),
    'worker.js': `const { parentPort } = require('worker_threads');
      Array.prototype.polyfill = true;
      parentPort.on('message', () => parentPort.postMessage([[].polyfill, Object.isExtensible(Object.prototype)]));`,
    'app.js': `const { once } = require('events'), { Worker } = require('worker_threads');
      const ask = async (worker) => (worker.postMessage(0), (await once(worker, 'message'))[0]);
      (async () => {
        const early = new Worker('./worker.js');
        const job = [await ask(early), Object.isExtensible(Object.prototype)];
        await once(require('net').createServer().listen(0, '127.0.0.1'), 'listening');
        const serving = [await ask(early), await ask(new Worker('./worker.js')), Object.isExtensible(Object.prototype)];
        console.log(JSON.stringify({ job, serving }));
        process.exit();
      })();`,
  });
  assert.deepEqual(await runApp(cwd), { job: [[true, true], true], serving: [[true, false], [true, false], false] });
});
