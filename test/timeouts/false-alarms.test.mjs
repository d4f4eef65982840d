import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { node, start } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { HELPERS, fixture, launch, run, said } from './support.mjs';

const flags = ['--timeout', '100ms'];

async function assertUntroubled(program) {
  const { code, stdout, stderr } = await program.done;
  assert.deepEqual({ code, timeouts: program.events('timeout') }, { code: 0, timeouts: [] }, stderr);
  assert.match(stdout, /done/);
}

for (const [name, schedule] of Object.entries({
  timers: 'setTimeout(work)',
  immediates: 'setImmediate(work)',
  ticks: 'process.nextTick(work)',
  'timers that await': 'setTimeout(async () => { await null; work(); })',
  'timers that queue a tick that awaits': 'setTimeout(() => process.nextTick(async () => { await null; work(); }))',
})) {
  test(`many short ${name} in one turn of the loop are separate callbacks`, async () => {
    const source = `let left = 80; const work = () => { burn(3); if (--left === 0) say('done'); };
      setImmediate(() => { for (let n = 0; n < 80; n++) ${schedule}; burn(2); });`;
    await assertUntroubled(launch(source, { flags }));
  });
}

for (const watchdog of ['lazy', 'precise']) {
  const options = { flags: [...flags, '--watchdog', watchdog] };

  test(`${watchdog}: continuations in one drain have a budget each, and only the long one is stopped`, async () => {
    const source = `setTimeout(async () => {
      const works = Array.from({ length: 12 }, (_, n) => (n === 6 ? spin : () => burn(n % 2 ? 60 : 8)));
      say(await Promise.all(works.map(async (work) => { await null; return outcome(work); })));
    });`;
    const expected = Array.from({ length: 12 }, (_, n) => (n === 6 ? 'TimeoutError' : 'finished'));
    assert.deepEqual(await said(source, options), [expected]);
  });

  test(`${watchdog}: thousands of tiny continuations in one drain are not stopped`, async () => {
    const source = `setTimeout(async () => {
      await Promise.all(Array.from({ length: 2000 }, async () => { await null; burn(0.1); await null; burn(0.1); }));
      say('done');
    });`;
    await assertUntroubled(launch(source, options));
  });

  test(`${watchdog}: a garbage collection is charged to nobody`, async () => {
    const source = `require('v8').setFlagsFromString('--expose-gc');
      const gc = require('vm').runInNewContext('gc');
      globalThis.kept = Array.from({ length: 2e6 }, (_, n) => ({ n, next: [n] }));
      setTimeout(() => {
        for (const began = performance.now(); performance.now() - began < 250; ) gc();
        burn(30);
        say('done');
      });`;
    await assertUntroubled(launch(source, options));
  });
}

test('the first steps of one chain share a budget when lazy, and have their own when precise', async () => {
  const source = `setTimeout(async () => {
    const outcomes = [];
    for (let n = 0; n < 8 && !outcomes.includes('TimeoutError'); n++) { await null; outcomes.push(outcome(() => burn(40))); }
    say(outcomes.includes('TimeoutError'));
  });`;
  assert.deepEqual(await said(source, { flags }), [true]);
  assert.deepEqual(await said(source, { flags: [...flags, '--watchdog', 'precise'] }), [false]);
});

test('time spent stopped is not charged', async () => {
  const program = launch(
    `setTimeout(() => { process.kill(process.pid, 'SIGSTOP'); say(require('stanchion').remainingTime() > 50); burn(30); say('done'); }); say('ready');`,
    { flags },
  );
  await program.waitFor(/ready/);
  const resume = setInterval(() => program.child.kill('SIGCONT'), 400);
  await program.done.finally(() => clearInterval(resume));
  await assertUntroubled(program);
  assert.match(program.output.stdout, /true/);
});

function pausedHost() {
  const library = path.join(project({}), 'paused-host.so');
  execFileSync('c++', ['-shared', '-fPIC', '-o', library, fixture('paused-host.cc')]);
  return library;
}

test('a loop is stopped even if no timer tick is ever counted', async () => {
  const env = { LD_PRELOAD: pausedHost(), STUCK_TICK_CLOCK: '1' };
  assert.deepEqual(await said(`setTimeout(() => say(outcome(spin)));`, { env }), ['TimeoutError']);
});

test('a pause of the virtual machine is not charged, though the CPU clock counts it', async () => {
  const LD_PRELOAD = pausedHost();
  // Code is stopped only once it has been seen running for 30 ms, so it goes on for well over that after the pause.
  const source = `setTimeout(() => {
    say(outcome(() => { burn(25); require('fs').writeSync(2, 'pausing'); process.kill(process.pid, 'SIGSTOP'); burn(130); }));
    setTimeout(() => say(outcome(spin)));
  });`;
  async function outcomes(env) {
    const program = launch(source, { flags: ['--timeout', '300ms'], env: { LD_PRELOAD, ...env } });
    await program.waitFor(/pausing/, 'stderr');
    const resume = setInterval(() => program.child.kill('SIGCONT'), 800);
    const { stdout } = await program.done.finally(() => clearInterval(resume));
    return stdout.trim().split('\n').map(JSON.parse);
  }
  assert.deepEqual(await Promise.all([outcomes({ NO_TICK_CLOCK: '1' }), outcomes()]), [
    ['TimeoutError', 'TimeoutError'],
    ['finished', 'TimeoutError'],
  ]);
});

for (const [name, open, extraFlags] of [
  ['--inspect', '', ['--inspect=127.0.0.1:0']],
  ['an inspector opened later', `require('inspector').open(0, '127.0.0.1');`, []],
]) {
  test(`a pause under ${name} is not charged, and timeouts still work afterwards`, async () => {
    const source = `${open} process.stdin.once('data', () => {
      debugger;
      burn(20);
      setTimeout(() => { say(outcome(spin)); process.exit(); });
    }); setTimeout(() => say('ready'), 20);`;
    const program = launch(source, { flags: [...flags, ...extraFlags] });
    const [url] = await program.waitFor(/ws:\S+/, 'stderr');
    await program.waitFor(/ready/);
    const { default: WebSocket } = await import('./packages/node_modules/ws/wrapper.mjs');
    const socket = new WebSocket(url).on('error', () => {});
    socket.on('open', () => socket.send('{"id":1,"method":"Debugger.enable"}'));
    await new Promise((resolve) =>
      socket.on('message', (message) => {
        const { id, method } = JSON.parse(message);
        if (id === 1) program.child.stdin.write('go');
        if (method === 'Debugger.paused') resolve();
      }),
    );
    await sleep(400);
    socket.close();
    assert.match((await program.done).stdout, /TimeoutError/);
    assert.deepEqual(
      program.events('timeout').map(({ stack }) => /at (\w+)/.exec(stack)[1]),
      ['spin'],
    );
  });
}

test('the entry file and modules loaded later get the start-up budget', async () => {
  const slow = `${HELPERS} burn(150);`;
  await assertUntroubled(
    launch(
      {
        'app.cjs': `${slow} setTimeout(async () => { require('./slow.cjs'); burn(30); await import('./slow.mjs'); burn(30); say('done'); });`,
        'slow.cjs': slow,
        'slow.mjs': slow,
      },
      { flags },
    ),
  );
  const entry = `import { remainingTime } from 'stanchion'; ${HELPERS} if (remainingTime() > 50_000) { burn(150); say('done'); }`;
  await assertUntroubled(launch({ 'app.mjs': entry }, { flags }));
});

for (const [entry, source] of [
  ['app.cjs', `require('endless');`],
  ['app.mjs', `import 'endless/module.mjs';`],
]) {
  test(`a package that loops while ${entry} loads it is stopped, and the start fails`, async () => {
    const { code, stderr } = await run({
      [entry]: source,
      'node_modules/endless/index.js': 'for (;;);',
      'node_modules/endless/module.mjs': 'for (;;);',
      'stanchion.json': { timeouts: { startup: '200ms' } },
    });
    assert.equal(code, 1);
    assert.match(
      stderr,
      /TimeoutError: loading a module ran over the start-up budget of 200 ms\. To allow.*\n.*endless/,
    );
    assert.doesNotMatch(stderr, /checkpoints/);
  });
}

test('a loop around a cached require is no module load', async () => {
  assert.deepEqual(await said(`setTimeout(() => say(outcome(() => { for (;;) require('path'); })));`), [
    'TimeoutError',
  ]);
});

test('setting the protections up is not charged to the smallest budget', async () => {
  const files = { 'app.cjs': `console.log('done');`, 'stanchion.json': { permissions: { packages: {} } } };
  const { code, stdout, stderr } = await run(files, { flags: ['--timeout', '1ms'] });
  assert.deepEqual({ code, stdout }, { code: 0, stdout: 'done\n' }, stderr);
});

for (const args of [
  ['--import', 'stanchion/register', 'app.cjs'],
  ['--require', 'stanchion/register', '--import', './quick.mjs', 'app.cjs'],
  ['--require', 'stanchion/register', '--require', './app.cjs', 'quick.mjs'],
]) {
  test(`a start that times out ends the process: node ${args.join(' ')}`, async () => {
    const cwd = project({
      'app.cjs': 'setInterval(() => {}, 1000); for (;;);',
      'quick.mjs': '',
      'stanchion.json': { timeouts: { callback: '200ms', startup: '200ms' } },
    });
    const { code, stderr } = await node(args, { cwd });
    assert.equal(code, 1, stderr);
    assert.match(stderr, /TimeoutError/);
  });
}

for (const watchdog of ['lazy', 'precise']) {
  test(`${watchdog}: chains of ticks and promises are not charged for waiting for a CPU`, async (t) => {
    const [cpu] = /(?<=Cpus_allowed_list:\s*)\d+/.exec(fs.readFileSync('/proc/self/status', 'utf8'));
    const program = launch(
      `process.stdin.once('data', async () => {
        const [began, used] = [performance.now(), cpuMs()];
        const chain = async () => {
          for (; cpuMs() - used < 120; process.cpuUsage()) await new Promise(process.nextTick);
        };
        await Promise.all([1, 2].map(() => new Promise((resolve) => process.nextTick(() => resolve(chain())))));
        say({ starved: performance.now() - began > 400 }), say('done');
      }); say('ready');`,
      { flags: ['--timeout', '250ms', '--watchdog', watchdog] },
    );
    await program.waitFor(/ready/);
    const rival = start('taskset', ['-c', cpu, 'sh', '-c', 'echo began; while :; do :; done']);
    t.after(() => rival.stop());
    await rival.waitFor(/began/);
    execFileSync('taskset', ['-pc', cpu, String(program.child.pid)]);
    os.setPriority(program.child.pid, Math.min(os.getPriority() + 9, 19));
    program.child.stdin.end('go');
    await assertUntroubled(program);
    if (os.getPriority() <= 10) assert.match(program.output.stdout, /"starved":true/);
  });
}
