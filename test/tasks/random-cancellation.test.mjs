import assert from 'node:assert/strict';
import { test } from 'node:test';
import { resultOf } from './program.mjs';
import { cancelAtRandom, timeouts } from './random-cancellation.mjs';
import { noStage, openStage } from './stage/stage.mjs';

test('operations cancelled at random give no wrong result, and leak nothing', { skip: noStage }, async (context) => {
  const stage = await openStage();
  context.after(stage.close);
  const { faults, finished, cancelled } = await resultOf(cancelAtRandom, {
    stage,
    timeouts,
    input: { count: 500, seed: 1 },
    deadlineMs: 40_000,
  });
  assert.deepEqual(faults, []);
  assert.ok(finished > 0 && cancelled >= 500);
});
