// Which code gets the error: only what has itself run long, and whatever swallows it and tries again.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HELPERS, assertStallsOnPlainNode, run, said } from './support.mjs';

const flags = ['--timeout', '20ms'];

/** A package whose calls are short, and which is left inconsistent by an exception in the middle of one. */
const LEDGER = `const state = { debit: 0, credit: 0, noise: 0 };
  function audit(count) { for (let n = 0; n < count; n++) state.noise = /^(a|b)+$/.test('abab') + n; }
  exports.transfer = () => { state.debit++; audit(40); [1, 2, 3].forEach(audit); state.credit++; };
  exports.isBalanced = () => state.debit === state.credit;`;

for (const [name, runaway] of Object.entries({
  'a loop': 'for (;;) transfer();',
  'nested loops': 'for (;;) for (let n = 0; n < 5; n++) transfer();',
  recursion: '(function paths(n) { transfer(); return n && paths(n - 1) + paths(n - 1); })(64);',
  'an await loop': 'for (;;) { await null; transfer(); }',
})) {
  test(`a library call that has just begun finishes, when ${name} keeps making it`, async () => {
    const source = `${HELPERS} const { transfer, isBalanced } = require('ledger');
      (async () => {
        const seen = new Set();
        for (let round = 0; round < 25; round++) {
          await new Promise(setImmediate);
          try { ${runaway} } catch (error) { seen.add(error.name + ' ' + isBalanced()); }
        }
        say([...seen]);
      })();`;
    const files = { 'app.cjs': source, 'node_modules/ledger/index.js': LEDGER };
    assert.deepEqual(await said(files, { flags }), [['TimeoutError true']]);
  });
}

test('an error at any moment of such a call, as from vm’s own timeout, does unbalance it', async () => {
  const source = `${HELPERS} const { transfer, isBalanced } = require('ledger');
    for (let round = 0; round < 25; round++) outcome(() => require('vm').runInNewContext('for (;;) transfer()', { transfer }, { timeout: 2 }));
    say(isBalanced());`;
  const files = { 'app.cjs': source, 'node_modules/ledger/index.js': LEDGER };
  assert.deepEqual(await said(files, { plain: true }), [false]);
});

test('code that passes its deadline and then finishes is logged, and not stopped', async () => {
  const source = `const { remainingTime } = require('stanchion');
    setTimeout(() => say(outcome(() => { while (remainingTime() > 0); burn(10); })));`;
  const { stdout, events } = await run(source, { flags: ['--timeout', '400ms'] });
  assert.equal(stdout, '"finished"\n');
  assert.deepEqual(
    events('timeout').map(({ interrupted }) => interrupted),
    [false],
  );
});

test('short Sync calls finish after the deadline, and the loop that makes them is stopped', async () => {
  const source = `const { gzipSync, gunzipSync } = require('zlib');
    const text = JSON.stringify(Array.from({ length: 3000 }, (_, id) => ({ id })));
    const packed = gzipSync(text);
    const calls = [() => JSON.parse(text), () => gunzipSync(packed), () => require('fs').readFileSync('/proc/self/stat')];
    calls.forEach((call) => setTimeout(() => {
      let open = 0;
      say([outcome(() => { for (;;) { open++; call(); open--; } }), open]);
    }));`;
  assert.deepEqual(await said(source, { flags: ['--timeout', '1s'] }), Array(3).fill(['TimeoutError', 0]));
});

test('catch and finally have time to do their own work', async () => {
  const source = `setTimeout(() => { try { spin(); } catch (error) { burn(40); say(error.name); } finally { say('cleaned'); } });`;
  assert.deepEqual(await said(source, { flags: ['--timeout', '200ms'] }), ['TimeoutError', 'cleaned']);
});

test('clean-up finishes, however many errors came before', async () => {
  const source = `const release = (count) => { let left = count; for (let n = 0; n < count; n++) left--; return left; };
    setTimeout(async () => {
      let leaked = 0;
      await Promise.allSettled(Array.from({ length: 12 }, async () => {
        leaked += 5000;
        try { spin(); } finally { leaked -= 5000 - release(5000); }
      }));
      say(leaked);
    });`;
  assert.deepEqual(await said(source, { flags }), [0]);
});

// Each `catch` uses its error, or the timeout would simply carry on.
for (const [name, source] of Object.entries({
  'a loop around a loop': 'for (;;) try { spin(); } catch (error) { drop(error); }',
  'a loop around a regexp': 'for (;;) try { redos(); } catch (error) { drop(error); }',
  'a loop whose finally continues': 'for (;;) try { spin(); } finally { continue; }',
  'a retry in catch': '(function retry() { try { spin(); } catch (error) { drop(error); retry(); } })()',
  'recursion that catches at every level':
    '(function dive() { try { dive(); } catch (error) { drop(error); dive(); } })()',
  'recursion that ignores errors at every level': '(function dive() { try { dive(); } catch { dive(); } })()',
  'an async retry': '(async () => { for (;;) try { await null; spin(); } catch (error) { drop(error); } })()',
  'a promise retry': '(function retry() { Promise.resolve().then(spin).catch(retry); })()',
  'a retry on the next tick':
    '(function retry() { try { spin(); } catch (error) { drop(error); } process.nextTick(retry); })()',
})) {
  test(`swallowing the error does not help ${name}`, async () => {
    const program = `const drop = () => {};
      const server = require('net').createServer().listen(0, '127.0.0.1', () => setTimeout(() => {
        setTimeout(() => { say('served'); server.close(); }, 1);
        ${source};
      }));`;
    assert.deepEqual(await said(program, { flags }), ['served']);
  });
}

for (const [name, check] of Object.entries({
  'no binding': 'try { return STALL(); } catch { tidied++; return false; }',
  'an unused binding': 'try { return STALL(); } catch (error) { tidied++; return false; }',
  'another error in its place': 'try { return STALL(); } catch { tidied++; throw new TypeError(); }',
  'a break': 'do try { STALL(); } catch { tidied++; break; } while (true); return false;',
})) {
  test(`a catch with ${name} runs its body, and cannot swallow a timeout`, async () => {
    const source = `let tidied = 0;
      const isForbidden = (STALL) => { ${check} };
      for (const stall of [spin, redos]) setTimeout(() => say([outcome(() => isForbidden(stall)), tidied]));
      setTimeout(() => say(outcome(() => isForbidden(() => JSON.parse('{')))), 5);`;
    const usual = name.startsWith('another') ? 'TypeError' : 'finished';
    assert.deepEqual(await said(source), [['TimeoutError', 1], ['TimeoutError', 2], usual]);
  });
}

test('on plain Node that check never ends', () => assertStallsOnPlainNode('', 'try { redos(); } catch {}'));

test('a catch around an await cannot swallow it either, but one around runWithTimeout keeps its own', async () => {
  const source = `const { runWithTimeout } = require('stanchion');
    const slow = async () => { await null; redos(); };
    const check = async () => { try { await slow(); } catch { return false; } };
    setTimeout(async () => {
      say(await check().catch((error) => error.name));
      await new Promise(setImmediate);
      say(outcome(() => { try { runWithTimeout(redos, 10); } catch {} }));
    });`;
  assert.deepEqual(await said(source), ['TimeoutError', 'finished']);
});

test('a queue that waits for the task before it is not failed by that task’s timeout', async () => {
  const source = `let last = Promise.resolve();
    const enqueue = (work) => { const before = last; return (last = (async () => { try { await before; } catch {} return work(); })()); };
    setTimeout(async () => {
      const results = await Promise.allSettled([spin, () => 1, () => 2].map(enqueue));
      say(results.map(({ value, reason }) => value ?? reason.name));
    });`;
  assert.deepEqual(await said(source), [['TimeoutError', 1, 2]]);
});
