import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';

test('doctor finds the protections working, and names what is not covered', async () => {
  const { code, stdout } = await stanchion(['doctor', '--json'], { deadlineMs: 120_000 });
  const { checks } = JSON.parse(stdout);
  const named = (wanted) =>
    checks
      .filter(({ status }) => status === wanted)
      .map(({ name }) => name)
      .join();
  assert.deepEqual([code, named('failed')], [0, ''], stdout);
  assert.match(named('covered'), /loops,regexps,recursion/);
  assert.match(named('covered'), /a throw in a timer,.*resident limit,a loop that fills the heap/);
  assert.match(checks.find(({ name }) => name === 'resident limit').detail, /^\d+ MB, the container's/);
  for (const gap of ['sort', 'normalize', 'fill', 'BigInt', 'no sure owner', 'segfaults', 'Workers', 'slow leak'])
    assert.match(named('uncovered'), new RegExp(gap));
  assert.equal(new Set(checks.map(({ section }) => section)).size, 7);
});
