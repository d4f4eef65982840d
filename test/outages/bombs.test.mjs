import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BOMBS, send } from './cases.mjs';
import { ROUNDS as USUAL_ROUNDS, assertContained, serveCase, statusMb } from './support.mjs';

const LIMIT_MB = 768;
/** Twenty of each take minutes, so the checks for every commit ask for fewer. */
const ROUNDS = Number(process.env.STANCHION_TEST_BOMBS ?? USUAL_ROUNDS);
// The budget is so long that the clock cannot do the work.
const flags = ['--max-old-space-size=256', '--memory-limit', `${LIMIT_MB}MB`, '--timeout', '30s'];

/** Stands in for a container, which would kill the process at its limit. */
function killAtLimit(server) {
  const timer = setInterval(() => statusMb(server, 'VmRSS') > LIMIT_MB && server.stop(), 10);
  return server.done.finally(() => clearInterval(timer));
}

for (const bomb of BOMBS) {
  test(`${bomb.name} (${bomb.source})`, async (t) => {
    const plain = await serveCase(t, bomb, { plain: true, flags });
    const [outcome, { signal }] = await Promise.all([send(plain.port, bomb.fault), killAtLimit(plain)]);
    assert.deepEqual([outcome, /^SIG(ABRT|KILL|TRAP)$/.test(signal)], ['closed', true]);

    const server = await serveCase(t, bomb, { flags });
    await assertContained(server, bomb, 503, ROUNDS);
    const events = server.events('memory').filter(({ repeat }) => !repeat);
    assert.deepEqual(
      events.map(({ request }) => request?.path),
      Array(ROUNDS).fill('/fault'),
    );
    assert.deepEqual(server.events('timeout'), []);
    assert.ok(statusMb(server, 'VmHWM') < LIMIT_MB, `${statusMb(server, 'VmHWM')} MB at the peak`);
  });
}
