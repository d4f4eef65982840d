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

test('a test of the system inside parentheses does not settle the whole condition', () => {
  for (const condition of ['fast==1 and (OS=="mac" or OS=="linux")', 'not (fast==1 and OS=="win")']) {
    const gyp = `{'conditions': [['${condition}', {'defines': ['A']}, {'defines': ['B']}]]}`;
    assert.deepEqual(
      releaseSettings(parseGyp(gyp)).map(({ text, certain }) => `${text} ${certain}`),
      ['A false', 'B false'],
    );
  }
});
