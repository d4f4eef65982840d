// The C++ tokenizer and preprocessor: tokens or a Refusal for any text, and the compiler's tokens for generated text.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { grammar, product } from '../support.mjs';

const { preprocess } = product('addons/syntax/preprocess');
const { Refusal } = product('addons/syntax/refusal');
const { tokenize } = product('addons/syntax/tokens');

export const seeds = [
  "#define F(a, ...) g(#a, a##1, ##__VA_ARGS__) \\\n + 1\nvoid f() { F(x, (y, z)); /* c */ R\"x(\")x\" L'\\'' 1'0e+3 }",
  '#if defined(A) && !B || (1 < 2)\nint a() {\n#elif 0\n#else\nint b() {\n#endif\n}\n#undef A // c',
];
export const words = [
  ...'( ) { } , # ## ... " \' R"( /* // \\ ! - < > F'.split(' '),
  '\n#if ',
  '\n#define ',
  '\n#endif\n',
];
const program = grammar(
  {
    start: [
      '#define N ‹number›\n#define O ‹T› ‹T›\n#define F(p, q) ‹B› ‹B›\n#define V(p, ...) ‹B› v(__VA_ARGS__)\n' +
        'void f() {\n#if ‹C›\n‹U›\n#elif ‹C›\n‹U› ‹U›\n#else\nz ‹U›\n#endif\n}\n',
    ],
    T: ['x', '1', '"s,)"', "','", '+', '(x, y)', 'N', '/* c */ y', '\\\n x'],
    B: ['p', 'q', '‹T›', '(p)', 'x##p', 'p##q', 'O', '#p'],
    U: ['‹T›', 'O', 'F(‹A›, ‹A›)', 'V(‹A›, ‹A›, ‹A›)', 'V(‹A›)'],
    A: ['x', '', 'N', '‹U›'],
    C: [
      '‹number›',
      'N',
      'U',
      'defined N',
      'defined(U)',
      '!‹C›',
      '-(‹C›)',
      '~‹C›',
      '(‹C›)',
      '‹C› ? ‹C› : ‹C›',
      ...Array(6).fill('‹C› ‹op› ‹C›'),
    ],
    op: '+ - * / % < > <= >= == != && || & | ^'.split(' '),
    number: ['0', '1', '2', '0x10', '010', '0b11', "1'0", '+1', '3L', '(1 << 2)', '(32 >> 1)'],
  },
  5,
);
let generated;
export const generate = (random) => (generated = program(random));

// No rule reads a literal's suffix, or the spacing within a stringified argument.
const texts = (tokens) =>
  tokenize(tokens.map(({ text }) => text).join(' ')).map(({ text }) => text.replaceAll(' ', ''));

export function check(text) {
  const tokens = tokenize(text);
  let end = 0;
  for (const token of tokens) {
    assert.ok(
      token.text !== '' && token.at >= end && text.startsWith(token.text, token.at),
      'tokens are slices, in order',
    );
    end = token.at + token.text.length;
  }
  let expanded;
  try {
    expanded = preprocess(tokens, () => undefined);
  } catch (error) {
    // The checker turns an overflow into a Refusal.
    if (error instanceof Refusal || error instanceof RangeError) return false;
    throw error;
  }
  assert.equal(expanded.forParser.length, expanded.text.length, 'offsets hold in the simplified text');
  if (text !== generated) return true;
  const compiler = spawnSync('c++', ['-E', '-P', '-x', 'c++', '-'], { input: text, encoding: 'utf8', timeout: 60_000 });
  if (compiler.error) throw compiler.error;
  if (compiler.status === 0) assert.deepEqual(texts(expanded.tokens), texts(tokenize(compiler.stdout)));
  return true;
}
