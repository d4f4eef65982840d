import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nodeLine } from '../timeouts/support.mjs';
import { CRASHES, HONEST, STALLS, send } from './cases.mjs';
import { ROUNDS, assertContained, serveCase } from './support.mjs';

for (const crash of CRASHES) {
  test(`${crash.name} (${crash.source})`, async (t) => {
    const [plain, server] = await Promise.all([
      serveCase(t, crash, { plain: true }),
      serveCase(t, crash, { flags: [] }),
    ]);
    const plainOutcome = await send(plain.port, crash.fault);
    if (nodeLine > crash.lastLine) return assertContained(server, crash, plainOutcome);
    assert.equal((await plain.done).code, 1);
    await assertContained(server, crash, crash.outcome ?? 500);
    assert.equal(
      server.events('crash').filter(({ request, stack }) => request && /\n +at /.test(stack)).length,
      ROUNDS,
    );
  });
}

for (const stall of STALLS) {
  test(`${stall.name} (${stall.source})`, async (t) => {
    const plain = await serveCase(t, stall, { plain: true });
    assert.equal(await send(plain.port, HONEST), 200);
    const waited = new Promise((resolve) => setTimeout(resolve, 300, 'no answer'));
    assert.equal(await Promise.race([send(plain.port, stall.fault), waited]), 'no answer');
    await plain.stop();
    await assertContained(await serveCase(t, stall, { flags: ['--timeout', '50ms'] }), stall, 503);
  });
}
