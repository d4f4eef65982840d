import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from './support/checker.mjs';

const { parseGyp, releaseSettings } = load('project/gyp.js');

test('a very long chain of conditions is read to its end', () => {
  const chain = `'OS=="win"', {'defines': ['WIN']}, `.repeat(20_000);
  const settings = releaseSettings(parseGyp(`{'conditions': [[${chain} {'defines': ['OTHER']}]]}`));
  assert.deepEqual(
    settings.map(({ text, certain }) => [text, certain]),
    [['OTHER', true]],
  );
});
