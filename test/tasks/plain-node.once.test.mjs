// The control for attacks.test.mjs: without Stanchion, each attack is still going at four times the budget.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUDGET_MS, GROUPS, attacksOf, startAttacks, whySkipped } from './attacks/suite.mjs';
import { noStage, openStage } from './stage/stage.mjs';

const stage = noStage ? undefined : await openStage();

describe('on plain Node', () => {
  after(() => stage?.close());
  for (const group of GROUPS) {
    describe(group, { concurrency: /crypto|zlib/.test(group) ? 3 : 8, skip: whySkipped(group) }, () => {
      for (const only of Object.keys(attacksOf(group))) {
        test(`${only} stalls`, async () => {
          const run = startAttacks({ group, only, guarded: false, stage });
          await run.waitFor(/"started"/);
          await sleep(4 * BUDGET_MS);
          const { stdout, stderr } = run.output;
          // A process that FUSE holds ends when the stage closes.
          run.child.kill('SIGKILL');
          assert.doesNotMatch(stdout, /"ended"/);
          assert.equal(stderr.includes('Error'), false, stderr);
        });
      }
    });
  }
});
