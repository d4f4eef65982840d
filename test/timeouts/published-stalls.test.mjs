import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertStallsOnPlainNode, run, said } from './support.mjs';

const SLOW_RANGE = `'>=1.2.3' + ' '.repeat(2e5) + '<1.3.0'`;

// Releases with published denial-of-service flaws. Names with `old-` are aliases, since Express needs newer ones.
const STALLS = {
  moment: `library('('.repeat(2e5))`,
  semver: `new library.Range(${SLOW_RANGE})`,
  'old-minimatch': `library.braceExpand('{'.repeat(2e5))`,
  'old-path-to-regexp': `library('/:a-:b-:c').exec('/a' + '-a'.repeat(4000) + '/a')`,
  'ansi-regex': `library().test('\\x1b[' + ';'.repeat(2e5))`,
  'image-size': `library.imageSize(new Uint8Array([0, 0, 0, 0, ...Buffer.from('JXL ')]))`,
  'old-ms': `library('5'.repeat(2e5) + ' minutea')`,
};

for (const [name, call] of Object.entries(STALLS)) {
  test(`${name} stalls plain Node, and its caller catches a TimeoutError`, async () => {
    const load = `const library = require('${name}');`;
    const [results] = await Promise.all([
      said(`${load} setTimeout(() => say(outcome(() => ${call})));`),
      assertStallsOnPlainNode(load, call),
    ]);
    assert.deepEqual(results, ['TimeoutError']);
  });
}

test('the catch in semver.validRange cannot turn the timeout into null', async () => {
  const { stdout, events } = await run(
    `const semver = require('semver'); setTimeout(() => say(outcome(() => semver.validRange(${SLOW_RANGE}))));`,
  );
  assert.equal(stdout, '"TimeoutError"\n');
  assert.deepEqual(
    events('timeout').map((event) => [event.name, event.package]),
    [['TimeoutError', 'semver']],
  );
});
