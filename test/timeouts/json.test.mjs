import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import fc from 'fast-check';
import { packageRoot } from '../support/project.mjs';
import { assertStallsOnPlainNode, said } from './support.mjs';

const { parseInPieces } = createRequire(import.meta.url)(`${packageRoot}/dist/budgets/time/json/parse-in-pieces.js`);

function result(parse) {
  try {
    const value = parse();
    return [value, JSON.stringify(value)];
  } catch (error) {
    return error.name;
  }
}

function assertSameAsV8(text, pieceLength) {
  assert.deepEqual(
    result(() => parseInPieces(text, pieceLength, () => {})),
    result(() => JSON.parse(text)),
  );
}

const pieceLength = fc.integer({ min: 1, max: 12 });
const TOKENS = [
  '[',
  ']',
  '{',
  '}',
  ',',
  ':',
  '1',
  '"a"',
  '"__proto__":',
  '"a":',
  '"\\""',
  '"],"',
  ' ',
  '[]',
  '{}',
  '"',
];

test('parsing in pieces agrees with V8 on JSON', () => {
  const text = fc
    .tuple(fc.jsonValue({ depthSize: 'large' }), fc.nat(2))
    .map(([value, indent]) => JSON.stringify(value, null, indent));
  fc.assert(fc.property(text, pieceLength, assertSameAsV8), { seed: 2, numRuns: 1000 });
  for (let length = 1; length < 9; length++)
    assertSameAsV8('{"a":[1,2],"__proto__":{"b":1},"a":{"c":[[3]]},"0":1}', length);
});

test('it agrees on JSON with a flaw', () => {
  const flawed = fc
    .tuple(
      fc.constantFrom('[[1,2],[3,[4]],5]', '{"a":{"b":[1,{}],"c":2},"d":[[],[]]}', ' [ { "a" : [ ] } , 1 ] '),
      fc.nat(40),
      fc.nat(2),
      fc.array(fc.constantFrom(...TOKENS), { maxLength: 2 }),
    )
    .map(([text, at, cut, tokens]) => text.slice(0, at) + tokens.join('') + text.slice(at + cut));
  const soup = fc.array(fc.constantFrom(...TOKENS), { maxLength: 9 }).map((tokens) => tokens.join(''));
  fc.assert(fc.property(fc.oneof(flawed, soup), pieceLength, assertSameAsV8), { seed: 3, numRuns: 10_000 });
});

const HUGE = `const text = '[' + '{},'.repeat(1.5e7) + '{}]'; text.charCodeAt(9e6);`;

test('large JSON stalls plain Node, and is cut short in any shape', async () => {
  await assertStallsOnPlainNode(HUGE, 'JSON.parse(text)');
  const results = await said(`${HUGE}
    const deep = '['.repeat(2e7), asBuffer = Buffer.from(text);
    for (const work of [() => JSON.parse(text), () => JSON.parse(deep), () => JSON.parse(asBuffer, (key, value) => value)]) {
      setTimeout(() => say(outcome(work)));
    }`);
  assert.deepEqual(results, Array(3).fill('TimeoutError'));
});

test('large JSON that fits gives the same values and errors as on plain Node', async () => {
  const source = `const text = JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, name: 'n'.repeat(2000) })));
    setTimeout(() => {
      say(JSON.stringify(JSON.parse(text)) === text);
      say(JSON.parse(text, (key, value, context) => (key === 'id' ? context?.source ?? -value : value))[7].id);
      try { JSON.parse(text + ']'); } catch (error) { say(error.message); }
    });`;
  assert.deepEqual(await said(source, { flags: [] }), await said(source, { plain: true }));
});
