import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project } from '../support/project.mjs';
import { HELPERS, node, run, said } from './support.mjs';

test('the error is a real TimeoutError whose stack starts at the culprit', async () => {
  const source = `const { TimeoutError } = require('stanchion');
function looping() { for (;;); }
function matching() { return /^(x+)+$/.test('x'.repeat(50) + '?'); }
function recursing(n) { return n && recursing(n - 1) + recursing(n - 1); }
for (const culprit of [looping, matching, recursing]) setTimeout(() => {
  try { culprit(60); } catch (error) {
    const frame = error.stack.split('\\n').find((line) => line.includes('app.cjs'));
    const { name, code, kind, budgetMs, elapsedMs } = error;
    console.log(JSON.stringify([error instanceof TimeoutError, name, code, kind, budgetMs, elapsedMs >= 60, /at (\\w+).*:(\\d+):/.exec(frame).slice(1)]));
  }
});`;
  const facts = [true, 'TimeoutError', 'ERR_STANCHION_TIMEOUT', 'callback', 60, true];
  assert.deepEqual(await said({ 'app.cjs': source }), [
    [...facts, ['looping', '2']],
    [...facts, ['matching', '3']],
    [...facts, ['recursing', '4']],
  ]);
});

test('optimized loops run their finally in ES modules, however they were loaded', async () => {
  const loop = `export default function () { const keep = { mark: 'ran' }; try { for (;;); } finally { globalThis.marks.push(keep.mark); } }`;
  const [marks] = await said({
    'app.mjs': `import { createRequire } from 'node:module';
      import { TimeoutError } from 'stanchion';
      import imported from './imported.mjs';
      const { default: dynamic } = await import('./dynamic.mjs');
      const { default: inline } = await import('data:text/javascript,' + encodeURIComponent(${JSON.stringify(loop)}));
      const { direct, nested } = createRequire(import.meta.url)('./required.mjs');
      globalThis.marks = [];
      for (const work of [imported, dynamic, inline, direct, nested]) {
        await new Promise(setImmediate);
        try { work(); } catch (error) { if (!(error instanceof TimeoutError)) throw error; }
      }
      console.log(JSON.stringify(marks));`,
    'imported.mjs': loop,
    'dynamic.mjs': loop,
    'nested.mjs': loop,
    'required.mjs': `export { default as nested } from './nested.mjs'; ${loop.replace('default function', 'function direct')}`,
  });
  assert.deepEqual(marks, Array(5).fill('ran'));
});

test('continuations of fs.promises and WebAssembly are watched too', async () => {
  const results = await said(`setImmediate(async () => {
    await require('fs').promises.stat('.');
    say(outcome(spin));
    await WebAssembly.compile(Buffer.from('0061736d01000000', 'hex'));
    say(outcome(redos));
  });`);
  assert.deepEqual(results, ['TimeoutError', 'TimeoutError']);
});

test('a forced overflow in a regexp is the TimeoutError at first sight, and leaves the stack as deep as before', async () => {
  const source = `const { TimeoutError } = require('stanchion');
    const depth = () => { let n = 0; try { (function dive() { n++; dive(); })(); } catch (error) { return [n, error.name]; } };
    const sights = [
      async () => { try { redos(); } catch (error) { return error instanceof TimeoutError && !(error instanceof RangeError); } },
      async () => { try { redos(); } catch ({ code, statusCode }) { return code === 'ERR_STANCHION_TIMEOUT' && statusCode === 503; } },
      () => Promise.resolve().then(redos).then(null, (error) => error.message.includes('budget')),
      () => new Promise(redos).then(null, (error) => Object.getPrototypeOf(error) === TimeoutError.prototype),
      async () => { let seen; outcome(() => { try { redos(); } finally { seen = depth(); } }); return seen[0] > 5000; },
    ];
    (async () => {
      for (const sight of sights) { await new Promise(setImmediate); say(await sight()); }
      say([depth()[1], new RangeError().name, 'code' in RangeError.prototype, Error.stackTraceLimit]);
    })();`;
  assert.deepEqual(await said(source), [...Array(5).fill(true), ['RangeError', 'RangeError', false, 10]]);
});

for (const [name, prepare] of Object.entries({
  'is 0': 'Error.stackTraceLimit = 0',
  'is deleted': 'delete Error.stackTraceLimit',
  'is frozen': 'Object.freeze(Error)',
})) {
  test(`regexps are stopped when Error.stackTraceLimit ${name}`, async () => {
    const source = `${prepare}; for (const at of [1, 2]) setTimeout(() => say(outcome(redos)), at);`;
    assert.deepEqual(await said(source), ['TimeoutError', 'TimeoutError']);
  });
}

for (const flag of ['--frozen-intrinsics', '--stack-trace-limit=23', '--stack-size=200', '--jitless']) {
  test(`loops and regexps are stopped under ${flag}`, async () => {
    const source = `for (const stall of [spin, redos, redos]) setTimeout(() => say(outcome(stall)));`;
    const cwd = project({ 'app.cjs': HELPERS + source, 'stanchion.json': { timeouts: { callback: '60ms' } } });
    const { stdout, stderr } = await node([flag, '--require', 'stanchion/register', 'app.cjs'], { cwd });
    assert.equal(stdout, '"TimeoutError"\n'.repeat(3), stderr);
  });
}

test('WebAssembly, Atomics.wait and JSON.stringify behave as on plain Node', async () => {
  // One module exports add(i32, i32) and a table that holds it. The other imports add, and exports it again.
  const adder =
    '0061736d0100000001070160027f7f017f03020100040401700001070b02036164640000017401000907010041000b01000a09010700200020016a0b';
  const importer = '0061736d0100000001070160027f7f017f020901016d03616464000007070103616464' + '0000';
  const source = `const load = (hex, imports) => new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(hex, 'hex')), imports);
    const first = load('${adder}'), { add, t } = first.exports, second = load('${importer}', { m: { add } });
    const table = new WebAssembly.Table({ element: 'anyfunc', initial: 1 });
    table.set(0, add);
    say([add(2, 3), add.name, add.length, first.exports === first.exports, Object.isFrozen(first.exports), t.get(0) === add]);
    say([second.exports.add(4, 5), table.get(0) === add, first instanceof WebAssembly.Instance, first.constructor === WebAssembly.Instance]);
    const cell = new Int32Array(new SharedArrayBuffer(4)), circle = [];
    circle.push(circle);
    say([Atomics.wait(cell, 0, 1), Atomics.wait(cell, 0, 0, 1), outcome(() => Atomics.wait([], 0, 0)), Atomics.wait.length, Atomics.wait.name]);
    say([JSON.stringify({ a: [1] }, null, 1), JSON.stringify({ a: 1, b: 2 }, ['b']), JSON.stringify(say), outcome(() => JSON.stringify(circle)), JSON.stringify.length]);`;
  const [guarded, plain] = await Promise.all([said(source), said(source, { plain: true })]);
  assert.deepEqual(plain[0], [5, '0', 2, true, true, true]);
  assert.deepEqual(guarded, plain);
});

test('WebAssembly is stopped in a start function, through a table, and behind `promising`', async () => {
  // Each has one function, which loops. The first starts it, and the second exports it and a table that holds it.
  const [head, code] = ['0061736d0100000001040160000003020100', '0a0901070003400c000b0b'];
  const [starting, exporting] = [
    `${head}080100${code}`,
    `${head}04040170000107090201660000017401000907010041000b0100${code}`,
  ];
  const source = `const load = (hex) => new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(hex, 'hex'))).exports;
    const { f, t } = load('${exporting}');
    for (const work of [() => load('${starting}'), t.get(0), WebAssembly.promising?.(f) ?? f]) {
      setTimeout(async () => { try { await work(); } catch (error) { say(error.name); } });
    }`;
  assert.deepEqual(await said(source), Array(3).fill('TimeoutError'));
});

test('a stall at the stack limit is stopped', async () => {
  const program = `function dive() { try { dive(); } catch (error) { if (error instanceof RangeError) spin(); throw error; } }
    setTimeout(() => say(outcome(dive)));`;
  assert.deepEqual(await said(program), ['TimeoutError']);
});

test('a timeout that is first reported near the stack limit does not crash V8', async () => {
  for (const height of [20, 150, 400, 700]) {
    const program = `let above = -1;
      function dive() { try { dive(); } catch (error) { if (++above === ${height}) spin(); throw error; } }
      setTimeout(() => { setTimeout(say, 1, 'served'); outcome(dive); });`;
    assert.deepEqual(await said(program, { flags: ['--timeout', '20ms'] }), ['served']);
  }
});

test('a stall that cannot be cut short is still reported', async () => {
  const { code, events } = await run(`setTimeout(() => 7n ** 12_000_000n);`, { flags: ['--timeout', '40ms'] });
  assert.equal(code, 0);
  assert.deepEqual(
    events('timeout').map(({ interrupted }) => interrupted),
    [false],
  );
});

test('audit mode reports the stall once, with its place, and enforces only runWithTimeout', async () => {
  const { stdout, events } = await run(
    {
      'app.cjs': `${HELPERS} const slow = require('slow'); setTimeout(() => { say(outcome(slow)); say(outcome(() => require('stanchion').runWithTimeout(spin, 5))); });`,
      'node_modules/slow/index.js': 'module.exports = () => { for (let n = 0; n < 4e8; n++); };',
    },
    { flags: ['--timeout', '30ms', '--mode', 'audit'] },
  );
  assert.equal(stdout, '"finished"\n"TimeoutError"\n');
  const [first, ...rest] = events('timeout');
  assert.deepEqual([first.v, first.enforced, first.package, first.budgetMs], [1, false, 'slow', 30]);
  assert.deepEqual(
    rest.map(({ budgetMs }) => budgetMs),
    [5],
  );
});

test('trace_events and the forced overflow work side by side', async () => {
  const { stdout, cwd, code } =
    await run(`const tracing = require('node:trace_events').createTracing({ categories: ['node.perf', 'node.console', 'v8'] });
    const steps = [() => {}, () => tracing.enable(), () => { console.count('traced'); tracing.disable(); }];
    steps.forEach((step, index) => setTimeout(() => { step(); say(outcome(redos)); }, index));`);
  assert.equal(code, 0);
  assert.equal(stdout.match(/TimeoutError/g).length, 3);
  assert.match(process.getBuiltinModule('fs').readFileSync(`${cwd}/node_trace.1.log`, 'utf8'), /count::traced/);
});

const WORKER = `${HELPERS} setTimeout(() => say([outcome(() => burn(200)), outcome(() => require('stanchion').runWithTimeout(redos, 10))]));`;
const START_WORKER = `new (require('worker_threads').Worker)('./worker.cjs', { env: {}, execArgv: [] });`;

test('Workers keep no callback budget unless they opt in', async () => {
  const files = { 'app.cjs': START_WORKER, 'worker.cjs': WORKER };
  assert.deepEqual(await said(files), [['finished', 'TimeoutError']]);
  const optedIn = [['TimeoutError', 'TimeoutError']];
  assert.deepEqual(await said({ ...files, 'stanchion.json': { timeouts: { workers: true } } }), optedIn);
  assert.deepEqual(await said({ ...files, 'worker.cjs': `require('stanchion/register'); ${WORKER}` }), optedIn);
});

test('a Worker can be terminated, and the process can exit, in the middle of stops', async () => {
  const results = await said(
    {
      'app.cjs': `${HELPERS} const { Worker } = require('worker_threads');
        (async () => {
          for (let round = 0; round < 3; round++) {
            const worker = new Worker('./worker.cjs');
            await new Promise((resolve) => worker.once('message', () => setTimeout(resolve, 9 + round * 3)));
            say(await worker.terminate());
          }
          new Worker('./worker.cjs').once('message', () => process.exit());
        })();`,
      'worker.cjs': `${HELPERS} setInterval(() => { outcome(redos); require('worker_threads').parentPort.postMessage(0); });`,
      'stanchion.json': { timeouts: { workers: true } },
    },
    { flags: ['--timeout', '10ms'] },
  );
  assert.deepEqual(results, [1, 1, 1]);
});

for (const signal of ['SIGWINCH', 'SIGCONT', 'SIGPIPE']) {
  test(`timeouts go on after the process sends itself ${signal}, for which Node runs its exit hooks`, async () => {
    const source = `setTimeout(() => {
      say(process.kill(process.pid, '${signal}'));
      say(outcome(spin));
      setTimeout(() => {
        say(outcome(() => { for (;;) process.kill(process.pid, '${signal}'); }));
        setTimeout(() => { say(outcome(redos)); process.exit(); });
      });
    });`;
    assert.deepEqual(await said(source), [true, 'TimeoutError', 'TimeoutError', 'TimeoutError']);
  });
}

test('a process that sends itself a fatal signal dies of it', async () => {
  const { signal } = await run(`setTimeout(() => { outcome(redos); process.kill(process.pid, 'SIGTERM'); spin(); });`);
  assert.equal(signal, 'SIGTERM');
});

test('a deadline that passes while generated code is being read gives a TimeoutError', async () => {
  const source = `const text = '/*' + ('for' + ' '.repeat(4000) + 'x ').repeat(3000) + '*/';
    const attempt = (left) => setTimeout(() => {
      say(outcome(() => { for (let n = 0; ; n++) new Function(text + n); }));
      if (left > 1) attempt(left - 1);
    });
    attempt(5);`;
  assert.deepEqual(await said(source, { flags: ['--timeout', '10ms'] }), Array(5).fill('TimeoutError'));
});
