// The checkpoint finder. Rewritten code must have Acorn's tree plus a checkpoint at each site, and must run the same.
import assert from 'node:assert/strict';
import vm from 'node:vm';
import { grammar, orNothing, product, reference } from '../support.mjs';

const { insertCheckpoints } = product('budgets/time/checkpoints/insert');
const { originalColumn } = product('budgets/time/checkpoints/positions');
const { ALARM } = product('budgets/time/checkpoints/text');
const acorn = reference('acorn');

export const seeds = [
  'x: for (let i = 0; f(); i++) { if (f()) continue x; else while (f()) log(i) }',
  'if (f()) do log("é😀")\r\nwhile (f())\nelse log(`${async () => { for (a of b); }}`)',
  'import a from "a"; for await (const x of a) await x; export default async x => ({ x })',
  '#!/bin/node\nclass A { static async *m() { "use strict"\n yield* /for(;;)/g } static { while (f()); } }',
];
export const words = [
  ...'for while do async await yield let function* => ; { } ( ) / ` ${ <!-- --> /* */ // , ? : in of using'.split(' '),
  '\n',
  '"use strict"',
  'for(;f();)',
];
const program = grammar(
  {
    start: ['‹S›‹n›‹S›'],
    S: [
      'log(‹E›);',
      '‹E›\n',
      ';',
      '{‹S›‹n›‹S›}',
      'while‹n›(f())‹n›‹S›',
      'do ‹S› while‹n›(f())‹n›',
      'for‹n›(var i = ‹E›;f();)‹n›‹S›',
      'for‹n›(let k of [1,2])‹n›‹S›',
      'for (var k in {a:1,b:2}) {if (f()) ‹jump›; ‹S›}',
      'if (f()) ‹S›',
      'if (f()) ‹S› else ‹S›',
      'try {‹S›} catch (e) {log(e)} finally {‹S›}',
      'try {‹S›} catch‹n›{‹S›}',
      'try {‹S›} catch‹n›(‹n›e‹n›)‹n›{‹S›}',
      'try {‹S›} catch ({length = ‹E›}) {log(length); ‹S›}',
      'switch (f()) {case true: ‹S› default: ‹S›}',
      'with ({}) ‹S›',
      'throw 7;',
      'var v;',
    ],
    E: [
      '1',
      'f()',
      '"😀"',
      '(‹E›, ‹E›)',
      'f() ? ‹E› : ‹E›',
      '`${‹E›}`',
      '[...(function‹n›*‹n›(){‹D›‹S› yield ‹E›})()]',
      '[...({*‹n›m(){‹D›‹S›}}).m()]',
      '(async‹b›function(){‹D›‹S›})().catch(log)',
      '(async‹b›()=>‹n›{‹D›‹S›})().catch(log)',
      '(async x=>‹n›‹E›)().then(log, log)',
      '(async x=>‹n›await ‹E›)().then(log, log)',
      '[1,2].map(x=>‹n›‹E›)',
      '(function r(){‹D›if (f()) r(); ‹S›})()',
      '(function(){‹D›‹S› return this === undefined})()',
    ],
    D: ['', '"use strict";', '"use strict"\n', '"a" // c\n'],
    jump: ['break', 'continue'],
    b: [' ', '/**/'],
    n: ['', ' ', '\n', '\r\n', '\u2028', '/*é*/', '//\n'],
  },
  5,
);

const LOOP = /^(While|DoWhile|For|ForIn|ForOf)Statement$/;
const isCheckpoint = (node) => (node?.test?.left ?? node?.test)?.expression?.object?.property?.name === ALARM;

/** A `catch` without the name and the `try` that the rewriter may have given it. */
function plainCatch(clause) {
  const [first, added] = clause.body.body;
  if (!isCheckpoint(first)) return clause;
  if (added?.block?.body[0]?.argument?.name === '$stanchionError') return added.handler;
  const body = isCheckpoint(added?.finalizer?.body[0]) ? added.block : clause.body;
  return { ...clause, param: clause.param.name === '$stanchionError' ? null : clause.param, body };
}

function treeOf(source, sourceType) {
  return orNothing(() => acorn.parse(source, { ecmaVersion: 'latest', sourceType, allowReturnOutsideFunction: true }));
}

/** The tree without places, empty statements and checkpoints, and the kinds of the sites that lack a checkpoint. */
function plain(tree) {
  const unchecked = [];
  const text = JSON.stringify(tree, (key, value) => {
    if (key === 'start' || key === 'end' || typeof value === 'bigint') return undefined;
    if (Array.isArray(value)) {
      return value.filter((item) => item?.type !== 'EmptyStatement' && !(isCheckpoint(item) && !item.alternate));
    }
    while (isCheckpoint(value)) value = value.alternate;
    if (value?.type === 'CatchClause') {
      if (!isCheckpoint(value.body.body[0])) unchecked.push(value.type);
      return plainCatch(value);
    }
    if (LOOP.test(value?.type) || value?.async || value?.generator) {
      const { body } = value;
      if (!isCheckpoint(body) && !(body.type === 'BlockStatement' && body.body.some(isCheckpoint))) {
        unchecked.push(value.generator && !value.async ? 'generator' : value.type);
      }
    }
    return value;
  });
  return { text, unchecked };
}

const realm = vm.createContext({}, { microtaskMode: 'afterEvaluate' });
/** `f` answers in a fixed pattern and then always false, which ends the generated loops. */
const START = new vm.Script(`var trace = [], calls = 0, i, k, v;
  var f = () => ++calls < 40 && calls % 3 > 0;
  var show = (x) => typeof x === 'function' ? 'function' : x instanceof Error ? x.name : String(x);
  var log = (x) => trace.push(show(x));
  i = k = v = undefined;`);
process.on('unhandledRejection', () => {});

function behaviour(source) {
  START.runInContext(realm);
  const result = orNothing(() => String(vm.runInContext(source, realm)));
  // A script that throws leaves its promise jobs to the next one.
  vm.runInContext('', realm);
  return { result, trace: [...realm.trace], calls: realm.calls };
}

/** Only what the grammar made is run, since a mutant may loop for ever. */
let generated;
export const generate = (random) => (generated = program(random));

export function check(source) {
  const rewritten = insertCheckpoints(source, { typescript: true });
  const sourceType = ['script', 'module'].find((type) => treeOf(source, type));
  // Long inputs are there to overflow the native stack, and the comparison would overflow this one.
  if (!sourceType || source.length > 4000 || source.includes('use asm')) return false;
  const output = rewritten?.source ?? source;
  const after = treeOf(output, sourceType);
  assert.ok(after, `does not parse: ${output}`);
  const { text, unchecked } = plain(after);
  assert.equal(text, plain(treeOf(source, sourceType)).text, `has another tree: ${output}`);
  // A generator that never yields is never resumed, so a file with nothing else may be passed over.
  const needed = rewritten || /\byield\b/.test(source) ? unchecked : unchecked.filter((kind) => kind !== 'generator');
  assert.deepEqual(needed, [], `lacks a checkpoint: ${output}`);
  if (!rewritten) return true;

  const [lines, originalLines] = [output, source].map((each) => each.split(/\r\n|[\n\r\u2028\u2029]/));
  const script = { insertions: rewritten.insertions, lineOffset: 0, columnOffset: 0 };
  assert.deepEqual(
    lines.map((line, row) => originalColumn(script, row + 1, line.length + 1)),
    originalLines.map((line) => line.length + 1),
    'the end of each line maps back',
  );
  if (source === generated) assert.deepEqual(behaviour(output), behaviour(source));
  return true;
}
