// JSON.parse in pieces, against JSON.parse.
import assert from 'node:assert/strict';
import { grammar, orNothing, product } from '../support.mjs';

const { parseInPieces } = product('budgets/time/json/parse-in-pieces');

export const seeds = [
  '{"a":[1,2,{"b":"x\\"],"}],"__proto__":{"c":[[],{}]},"a":null, "1":-0 }',
  ' [ [1] , [2] ] ',
  '"a"',
];
export const words = ['[', ']', '{', '}', ',', ':', '"', '\\', '"a":', '[]', '{}', ' ', 'null', '\\u0022'];
export const generate = grammar(
  {
    start: ['‹s›‹value›‹s›'],
    value: ['1', '‹key›', '-0', '[‹s›]', '{‹s›}', '[‹items›]', '[‹items›]', '{‹members›}', '{‹members›}'],
    items: ['‹s›‹value›‹s›', '‹items›,‹items›'],
    members: ['‹s›‹key›‹s›:‹s›‹value›‹s›', '‹members›,‹members›'],
    key: ['"a"', '"b"', '"0"', '"1"', '""', '"__proto__"', '"\\\\"', '"\\",]}"', '"\\u0061"'],
    s: ['', '', ' ', '\n'],
  },
  9,
);

export function check(text) {
  const expected = orNothing(() => JSON.parse(text));
  for (const pieceLength of [1, 2, 3, 7, 20, 16_384]) {
    const parse = () => parseInPieces(text, pieceLength, () => {});
    if (expected === undefined) assert.throws(parse, SyntaxError);
    // The comparisons recurse, so they would overflow on long runs of brackets.
    else if (text.length > 2000) parse();
    else {
      const actual = parse();
      assert.deepEqual(actual, expected);
      assert.equal(JSON.stringify(actual), JSON.stringify(expected), 'the order of keys');
    }
  }
  return expected !== undefined;
}
