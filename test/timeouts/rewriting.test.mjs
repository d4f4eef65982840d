import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import fc from 'fast-check';
import { packageRoot } from '../support/project.mjs';

const own = createRequire(`${packageRoot}/dist/budgets/time/`);
const { insertCheckpoints } = own('./checkpoints/insert.js');
const { originalColumn } = own('./checkpoints/positions.js');

const gap = fc.constantFrom('', ' ', '\n', '\r\n', '\u2028', '/* é😀 for(;;) */', '// while(1)\n');
const { statement } = fc.letrec((tie) => {
  const around = (...forms) =>
    fc
      .tuple(fc.constantFrom(...forms), gap, tie('statement'))
      .map(([form, space, body]) => form.replace('_', () => space + body));
  return {
    statement: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom(';', 'log(1);', 'log(`for(;;)`);', '{}', 'if(more())log(2);'),
      around('for(;more();)_', 'while(more())_', 'do _ while(more());', 'for(var a of[1,2])_', 'for(var k in{a:1})_'),
      around('{_}', 'if(more())_ else log(3);', 'if(more())_', 'try{_}finally{log(4)}'),
      around('try{throw 6}catch(e){log(e);_}', 'try{throw 7}catch{_}', 'try{throw[8]}catch([e]){log(e);_}'),
      around('[1,2].forEach(()=>{_});', '(function again(){if(more())again();_})();'),
      around('(async()=>{_})();', '[...function*(){"use strict"\nlog(5);_}()];', '(async()=>log(()=>{_}))();'),
    ),
  };
});

function trace(source) {
  const seen = [];
  let fuel = 20;
  new Function('log', 'more', source)(
    (value) => seen.push(typeof value === 'function' ? 0 : value),
    () => (seen.push('more'), fuel-- > 0 && fuel % 4 !== 0),
  );
  return seen;
}

const columnsOfLog = (source) =>
  source
    .split(/\r\n|[\n\u2028]/)
    .flatMap((text, line) => [...text.matchAll(/log\(/g)].map(({ index }) => [line + 1, index + 1]));

test('checkpoints change neither behaviour nor text nor positions', () => {
  let rewrittenCount = 0;
  const property = fc.property(statement, (source) => {
    let expected;
    try {
      expected = trace(source);
    } catch {
      return assert.equal(insertCheckpoints(source), undefined);
    }
    const rewritten = insertCheckpoints(source);
    if (!rewritten) return;
    rewrittenCount++;
    assert.deepEqual(trace(rewritten.source), expected);
    assert.equal(rewritten.source.replaceAll(/\/\*stanchion\*\/.*?\/\*\*\//g, ''), source);
    const script = { insertions: rewritten.insertions, lineOffset: 0, columnOffset: 0 };
    const mapped = columnsOfLog(rewritten.source).map(([line, column]) => [line, originalColumn(script, line, column)]);
    assert.deepEqual(mapped, columnsOfLog(source));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  assert.ok(rewrittenCount > 300);
});

test('nesting of any depth cannot overflow the parser’s stack', () => {
  for (const opening of ['(', '[', '{', '!', 'a=>', '`${', 'for(;;)', '({a:', 'class a{b(){', 'a=', 'new ', 'async(']) {
    assert.equal(insertCheckpoints(`for(;;);${opening.repeat(20_000)} )`, { typescript: true }), undefined);
  }
});
