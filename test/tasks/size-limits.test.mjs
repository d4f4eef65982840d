import assert from 'node:assert/strict';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { notApplicable } from '../support/needs.mjs';
import { isLineBefore } from '../support/node-version.mjs';
import { project } from '../support/project.mjs';

const PROGRAMS = {
  'a prime candidate that is too long for OpenSSL': `const candidate = Buffer.alloc(2 ** 26).fill(9, 0, 1);
    try { require('crypto').checkPrime(candidate, () => process.exit(1)); } catch ({ code }) { console.log(code); }`,
  'output over a lowered kMaxLength': `const buffer = require('buffer'), { kMaxLength } = buffer;
    buffer.kMaxLength = 100;
    const zlib = require('zlib');
    buffer.kMaxLength = kMaxLength;
    zlib.brotliDecompress(zlib.brotliCompressSync('z'.repeat(500)), ({ code }) => console.log(code));`,
};

const takesAnyCandidate = process.version.startsWith('v20.') || isLineBefore('22.14');

for (const [name, source] of Object.entries(PROGRAMS)) {
  const options = notApplicable(source.includes('checkPrime') && takesAnyCandidate, 'this Node does not refuse it.');
  test(`${name} is refused as on plain Node`, options, async () => {
    const cwd = project({ 'app.js': source });
    const expected = await node(['app.js'], { cwd });
    assert.match(expected.stdout, /^ERR_/);
    assert.deepEqual(await stanchion(['run', 'app.js'], { cwd }), expected);
  });
}
