import assert from 'node:assert/strict';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { FAMILY, STRICT, WAYS_TO_START } from './untouched.mjs';

const SAYS_OFF = /^stanchion: warning: The mode is off.*\[STANCHION_OFF\]\n$/;
const plain = await node(['app.js'], { cwd: project(FAMILY) });

test('the program that these tests run can tell when it is protected', async () => {
  assert.deepEqual([plain.code, plain.stdout.match(/ read\b/g)?.length, plain.stderr], [0, 5, '']);
  const { stdout } = await stanchion(['run', 'app.js'], { cwd: project({ ...FAMILY, 'stanchion.json': STRICT }) });
  assert.equal(stdout.match(/ EACCES\b/g)?.length, 5, stdout);
});

for (const [way, [args, variables]] of Object.entries(WAYS_TO_START)) {
  test(`by ${way}, the variable and the key each leave the program, its Workers and its children untouched`, async () => {
    const runs = await Promise.all([
      node(args, {
        cwd: project({ ...FAMILY, 'stanchion.json': STRICT }),
        env: { ...variables, STANCHION_MODE: 'off' },
      }),
      node(args, { cwd: project({ ...FAMILY, 'stanchion.json': { ...STRICT, mode: 'off' } }), env: variables }),
    ]);
    for (const { code, stdout, stderr } of runs) {
      assert.deepEqual([code, stdout], [0, plain.stdout], stderr);
      assert.match(stderr, SAYS_OFF);
    }
  });
}

test('the flag beats the variable, the other flags, and a file with a mistake', async () => {
  const cwd = project({ ...FAMILY, 'stanchion.json': '{ oops' });
  const flags = ['--mode', 'off', '--sandbox', '--deny-read=secret'];
  const { stdout, stderr } = await stanchion(['run', ...flags, 'app.js'], { cwd, env: { STANCHION_MODE: 'enforce' } });
  assert.equal(stdout, plain.stdout);
  assert.match(stderr, SAYS_OFF);
});

test('the flag beats the key in the other direction too', async () => {
  const cwd = project({ ...FAMILY, 'stanchion.json': { ...STRICT, mode: 'off' } });
  const { stdout } = await stanchion(['run', '--mode', 'enforce', 'app.js'], { cwd });
  assert.equal(stdout.match(/ EACCES\b/g)?.length, 5, stdout);
});

test('runWithTimeout keeps its limit, as it does on plain Node', async () => {
  const cwd = project({
    'app.js': `const { remainingTime, runWithTimeout } = require('stanchion');
      console.log(remainingTime());
      try { runWithTimeout(() => /^(x+)+$/.test('x'.repeat(50) + '?'), 20); } catch (error) { console.log(error.name); }`,
  });
  assert.equal((await stanchion(['run', '--mode', 'off', 'app.js'], { cwd })).stdout, 'Infinity\nTimeoutError\n');
});
