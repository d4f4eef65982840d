import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runApp, runPlain } from '../permissions/support.mjs';
import { project } from '../support/project.mjs';

test('a large input is expanded in fewer turns of the event loop, to the same bytes', async () => {
  const cwd = project({
    'app.js': `const zlib = require('zlib'), { createHook } = require('async_hooks');
      const text = Buffer.concat([require('crypto').randomBytes(1 << 20), Buffer.alloc(7 << 20)]);
      const packed = zlib.gzipSync(text, { level: 1 }), streams = new Set();
      let turns = 0;
      createHook({ init: (id, type) => type === 'ZLIB' && streams.add(id), before: (id) => (turns += streams.has(id)) }).enable();
      zlib.gunzip(packed, (error, result) => console.log(JSON.stringify({ turns, isSame: text.equals(result) })));`,
  });
  const [plain, guarded] = [await runPlain(cwd), await runApp(cwd, ['--task-timeout', '10s'])];
  assert.deepEqual([plain.isSame, guarded.isSame], [true, true]);
  // Plain Node takes over 500 turns, until Node 26, which grows its chunks too.
  assert.ok(guarded.turns > 0 && guarded.turns <= Math.min(plain.turns, 64), `${plain.turns}, ${guarded.turns}`);
});
