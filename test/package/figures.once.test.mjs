// A benchmark's targets are shown in bench/targets.md, and stay out of the manual.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { markdownOf, targetsPage } from '../../bench/support/markdown.mjs';
import { atLeast, atMost } from '../../bench/support/targets.mjs';

const about = { id: 'sample', title: 'A sample', machine: 'a machine' };
const measured = { baseline: 50, name: 'lazy', ratio: 1.1, low: 1.05, high: 1.15 };
const ratios = {
  ...about,
  kind: 'ratios',
  baseline: 'plain',
  unit: 'ms',
  rows: [
    { ...measured, group: 'Over', target: atMost(1.06), paper: 1.24 },
    { ...measured, group: 'Within', target: atLeast(0.93) },
    { ...measured, group: 'Free' },
  ],
};
const results = {
  ...about,
  kind: 'results',
  rows: [
    { group: 'Late', result: '3 s', target: 'under 1 s', met: false },
    { group: 'Counted', result: '7' },
  ],
};
const rowsOf = (markdown) => markdown.split('\n').filter((line) => line.startsWith('| '));

test("the manual gets measurements and a paper's figure, and no target or verdict", () => {
  assert.deepEqual(rowsOf(markdownOf(ratios) + markdownOf(results)), [
    '|  | plain, ms | lazy |',
    '| Over | 50 | 1.100 (1.05 to 1.15); paper 1.24 |',
    '| Within | 50 | 1.100 (1.05 to 1.15) |',
    '| Free | 50 | 1.100 (1.05 to 1.15) |',
    '| Measure | Result |',
    '| Late | 3 s |',
    '| Counted | 7 |',
  ]);
});

test('the page of targets has each one, with its figure and its verdict', () => {
  const page = targetsPage([ratios, results]);
  assert.match(page, /^1 of 3 targets are met\.$/m);
  assert.deepEqual(rowsOf(page), [
    '| Measure | Latest | Target | Verdict |',
    '| Over: lazy | 1.100 (1.05 to 1.15) | at most 1.06 | **missed** |',
    '| Within: lazy | 1.100 (1.05 to 1.15) | at least 0.93 | met |',
    '| Measure | Latest | Target | Verdict |',
    '| Late | 3 s | under 1 s | **missed** |',
  ]);
});
