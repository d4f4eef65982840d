import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { stanchion, startNode } from '../support/child.mjs';
import { fixture } from './support.mjs';

const kinds = Object.keys(createRequire(import.meta.url)(fixture('runaways.cjs')).runaways);

for (const [name, watchdog, rounds, env] of [
  ['the lazy watchdog', 'lazy', 3, {}],
  ['the precise watchdog, under AsyncLocalStorage', 'precise', 2, { SOAK_STORAGE: '1' }],
]) {
  test(`${name} stops every kind of runaway, with no lost promise or skipped finally`, async () => {
    const args = ['run', '--timeout', '10ms', '--watchdog', watchdog, fixture('soak.cjs'), String(rounds), '7'];
    const { code, stdout, stderr } = await stanchion(args, { env: { ...env, SOAK_NAMES: '1' }, deadlineMs: 120_000 });
    assert.equal(code, 0, stderr);
    const { timeouts, faults } = JSON.parse(stdout);
    assert.deepEqual({ timeouts, faults }, { timeouts: rounds * kinds.length, faults: [] });
  });
}

test('on plain Node the first runaway never ends', async () => {
  const { hung, stdout } = await startNode([fixture('soak.cjs'), '1', '7', 'regexp'], { deadlineMs: 700 }).done;
  assert.deepEqual({ hung, stdout }, { hung: true, stdout: '' });
});
