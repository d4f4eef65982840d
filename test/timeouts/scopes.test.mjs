import assert from 'node:assert/strict';
import { test } from 'node:test';
import { said } from './support.mjs';

const API = `const { runWithTimeout, withoutTimeout, remainingTime } = require('stanchion');
  const budgetOf = (work) => { try { work(); } catch (error) { return error.budgetMs; } };`;

for (const plain of [false, true]) {
  const setting = plain ? 'without the preload' : 'under the preload';

  test(`runWithTimeout returns results, passes errors on and stops stalls ${setting}`, async () => {
    const results = await said(
      `${API} const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
      say(runWithTimeout(() => 42, 500));
      say(outcome(() => runWithTimeout(() => null.x, 500)));
      say([spin, redos, () => fib(90)].map((stall) => budgetOf(() => runWithTimeout(stall, 15))));
      say(outcome(() => burn(40)));`,
      { plain },
    );
    assert.deepEqual(results, [42, 'TypeError', [15, 15, 15], 'finished']);
  });

  test(`scopes nest ${setting}`, async () => {
    const results = await said(
      `${API}
      say(budgetOf(() => runWithTimeout(() => runWithTimeout(redos, 5000), 30)));
      say(runWithTimeout(() => [budgetOf(() => runWithTimeout(redos, 10)), remainingTime() > 1000], 5000));
      say(runWithTimeout(() => [withoutTimeout(() => (burn(120), String(remainingTime()))), remainingTime() > 40], 80));
      say(budgetOf(() => withoutTimeout(() => runWithTimeout(redos, 10))));
      say(runWithTimeout(() => { const before = remainingTime(); burn(150); return [before <= 900, before - remainingTime() > 100]; }, 900));`,
      { plain },
    );
    assert.deepEqual(results, [30, [10, true], ['Infinity', true], 10, [true, true]]);
  });
}

test('a larger budget replaces the callback’s, and a smaller one runs within it', async () => {
  const results = await said(`${API}
    setTimeout(() => say([outcome(() => runWithTimeout(() => burn(120), 5000)), outcome(() => burn(10))]));
    setTimeout(() => say([outcome(() => withoutTimeout(() => burn(120))), outcome(() => burn(10))]));
    setTimeout(() => say(budgetOf(() => { for (;;) runWithTimeout(() => burn(1), 50); })));`);
  assert.deepEqual(results, [['finished', 'finished'], ['finished', 'finished'], 60]);
});

test('with no budget, remainingTime is Infinity', async () => {
  const source = `${API} setTimeout(() => say(String(remainingTime())));`;
  assert.deepEqual(await said(source, { plain: true }), ['Infinity']);
  assert.deepEqual(await said(source, { flags: ['--timeout', 'off'] }), ['Infinity']);
});

test('wrong arguments get a coded error', async () => {
  const [errors] = await said(
    `${API} say([[1, 1], [spin], [spin, '5'], [spin, 0], [spin, NaN]].map((args) => {
      try { runWithTimeout(...args); } catch ({ name, code }) { return name + ' ' + code; }
    }));`,
    { plain: true },
  );
  const names = ['TypeError', 'TypeError', 'TypeError', 'RangeError', 'RangeError'];
  assert.deepEqual(
    errors,
    names.map((name) => `${name} ERR_STANCHION_INVALID_ARGUMENT`),
  );
});
