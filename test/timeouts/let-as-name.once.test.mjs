import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import vm from 'node:vm';
import { packageRoot } from '../support/project.mjs';

const own = createRequire(`${packageRoot}/dist/budgets/time/`);
const { insertCheckpoints } = own('./checkpoints/insert.js');

const LOOP = 'let /* é */ a, b; let [c] = [], {d} = {}; let\nyield; delete a.outlet; while (a) b;';

test('a script that names a variable `let` gets its checkpoints', () => {
  const rewritten = insertCheckpoints(LOOP).source;
  for (const end of [
    'let',
    'let // the end',
    'let /* a */ /* b */\n',
    '{ let }',
    'let, a',
    'let ? a : b',
    'let && a',
    'let++',
    'let`a`',
    'let\n1',
    'let\nif (a) b',
  ]) {
    assert.doesNotThrow(() => new vm.Script(LOOP + end), end);
    assert.equal(insertCheckpoints(LOOP + end)?.source, rewritten + end);
  }
});

test('a broken declaration is still left for V8 to report', () => {
  for (const end of ['let 1', 'let if', 'let [', 'let /*']) assert.equal(insertCheckpoints(LOOP + end), undefined, end);
});
