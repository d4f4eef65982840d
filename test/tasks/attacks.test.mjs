import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { BUDGET_MS, GROUPS, attacksOf, startAttacks, whySkipped } from './attacks/suite.mjs';
import { noStage, openStage } from './stage/stage.mjs';

const stage = noStage ? undefined : await openStage();

async function outcomesOf(group) {
  const run = startAttacks({ group, guarded: true, stage });
  await run.waitFor(/"finished"/).catch(() => {});
  // The kernel lets no process end while a FUSE server holds one of its requests.
  const releasing = group === 'fuse' && setInterval(stage.release, 20);
  const ending = await run.done;
  clearInterval(releasing);
  const lines = ending.stdout.split('\n').filter(Boolean).map(JSON.parse);
  return { ending, errors: new Map(lines.filter((line) => line.ended).map((line) => [line.ended, line.error])) };
}

describe('every blocking call ends in a TimeoutError', { concurrency: 3 }, () => {
  after(() => stage?.close());
  for (const group of GROUPS) {
    describe(group, { skip: whySkipped(group) }, () => {
      let outcomes;
      before(async () => (outcomes = await outcomesOf(group)));

      for (const [name, { sync }] of Object.entries(attacksOf(group))) {
        test(name, () => {
          assert.ok(outcomes.errors.has(name), 'it never ended');
          const { name: type, code, budgetMs, elapsedMs, kind, operation, message } = outcomes.errors.get(name) ?? {};
          const expected = { type: 'TimeoutError', code: 'ERR_STANCHION_TIMEOUT', budgetMs: BUDGET_MS };
          assert.deepEqual({ type, code, budgetMs }, expected, message);
          assert.match(operation, /^(fs|dns|crypto|zlib|child_process|sqlite)\.\w/);
          assert.ok(elapsedMs >= BUDGET_MS, `it was cut short after ${elapsedMs} ms`);
          if (sync) assert.equal(kind, 'callback');
        });
      }

      test('and then the process exits by itself', () => {
        const { code, hung, stderr } = outcomes.ending;
        assert.deepEqual({ code, hung }, { code: 0, hung: false }, stderr.slice(-2000));
      });
    });
  }
});
