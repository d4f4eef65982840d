import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { keepAsking, loopbackAddresses } from './support/attack.mjs';
import { startRedis } from './support/redis.mjs';
import { serve, until } from './support/server.mjs';

test(
  'ten attackers are shut out of three instances, with Redis and then without, and no honest request is lost',
  needs('redis'),
  async (t) => {
    const redis = await startRedis(t, { deadlineMs: 120_000 });
    const config = { offenders: { strikes: 1, store: redis.url } };
    const fleet = await Promise.all([1, 2, 3].map(() => serve(t, config, { deadlineMs: 120_000 })));
    const ports = fleet.map(({ port }) => port);
    const honest = keepAsking(ports, ['127.0.0.1'], '/');
    t.after(honest.stop);

    const first = keepAsking(ports, loopbackAddresses(2, 10), '/stall');
    t.after(first.stop);
    await until(first.allRefused, 50_000);
    await redis.kill();
    const second = keepAsking(ports, loopbackAddresses(12, 10), '/stall');
    t.after(second.stop);
    await until(() => first.allRefused() && second.allRefused(), 50_000);

    await Promise.all([honest.stop(), first.stop(), second.stop()]);
    assert.deepEqual(Object.keys(honest.statuses), ['200']);
    assert.ok(first.statuses[503] <= 30);
    assert.equal(second.statuses[503], 30, 'with no store, each instance bans each address itself');
  },
);
