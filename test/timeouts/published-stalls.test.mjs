import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SLOW_RANGE, STALLS } from './published-stalls.mjs';
import { assertStallsOnPlainNode, run, said } from './support.mjs';

for (const [name, call] of Object.entries(STALLS)) {
  test(`${name} stalls plain Node, and its caller catches a TimeoutError`, async () => {
    const load = `const library = require('${name}');`;
    const [results] = await Promise.all([
      said(`${load} setTimeout(() => say(outcome(() => ${call})));`),
      assertStallsOnPlainNode(load, call),
    ]);
    assert.deepEqual(results, ['TimeoutError']);
  });
}

test('the catch in semver.validRange cannot turn the timeout into null', async () => {
  const { stdout, events } = await run(
    `const semver = require('semver'); setTimeout(() => say(outcome(() => semver.validRange(${SLOW_RANGE}))));`,
  );
  assert.equal(stdout, '"TimeoutError"\n');
  assert.deepEqual(
    events('timeout').map((event) => [event.name, event.package]),
    [['TimeoutError', 'semver']],
  );
});
