import assert from 'node:assert/strict';
import { test } from 'node:test';
import { soak } from '../../bench/harm/soak.mjs';
import { needs } from '../support/needs.mjs';
import { startDatabases } from './support/databases.mjs';

test(
  'timeouts at random moments in real libraries break no invariant, and the next client is served',
  needs('postgres', 'redis', 'mariadb'),
  async (t) => {
    const { faults, thrown, thrownIn } = await soak({
      count: 400,
      seed: 7,
      env: await startDatabases(t),
      maxFaults: 1,
    });
    assert.deepEqual(faults, []);
    assert.ok(thrown >= 400);
    for (const [subject, count] of Object.entries(thrownIn))
      assert.ok(count >= 10, `${subject} drew ${count} timeouts`);
  },
);
