import assert from 'node:assert/strict';
import querystring from 'node:querystring';
import { test } from 'node:test';
import fc from 'fast-check';
import { internal } from './support.mjs';

const { climbs, pathsOf } = internal('ready-made/url-decoding.js');

const lenient = (text) => querystring.unescape(text);
const normalize = (text) => text.normalize('NFKC');
const read = (url, steps) => steps.reduce((text, step) => step(text), url);

for (const [name, url, steps] of [
  ['a look-alike dot escaped to different depths', '/%2e%25ef%bc%8e/', [unescape, lenient, normalize]],
  ['low bytes that spell a look-alike dot', `/.${encodeURI('ǯƼƎ')}/%25`, [decodeURIComponent, lenient, normalize]],
  ['a letter that would start an overlong form', '/%c3%80%ef%bc%8e%ef%bc%8e/', [decodeURIComponent, normalize]],
  ['a low byte that normalizing would lose', `/.${encodeURI('\u212e\u2a2f')}%25`, [decodeURIComponent, lenient]],
]) {
  test(`${name} climbs`, () => {
    assert.match(read(url, steps), /\.\.\//);
    assert.equal(climbs(url), true);
  });
}

test('the paths of a URL are those of every order of decoding and trimming', () => {
  const pathname = (url) => new URL(url, 'http://host').pathname;
  for (const [url, steps] of [
    ['/%c5%b0rivate?%25', [decodeURIComponent, lenient, pathname]],
    ['/%25ef%bd%90rivate', [unescape, lenient, normalize]],
    ['/%2fhost/private', [decodeURIComponent, pathname]],
  ]) {
    assert.equal(read(url, steps), '/private');
    assert.ok(pathsOf(url).includes('/private'), url);
  }
  assert.ok(!pathsOf('/%c5%b0rivate').includes('/private'), 'with no malformed escape, nothing is cut to bytes');
});

test('names in any script pass, with a percent sign, in URLs nested three deep', () => {
  const words = [
    'café',
    'Отчёт за год',
    '一月的报告是这个',
    '日本語のﾌｧｲﾙ',
    '한국어',
    'تقرير',
    'हिन्दी',
    '😀',
    '100%',
    '½ m²',
  ];
  const name = fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 4 }).map((parts) => parts.join(' '));
  const page = fc.tuple(name, name).map((names) => names.map(encodeURIComponent));
  const nest = (inner, [file, query]) => `/a/${file}.txt?q=${query}&next=${encodeURIComponent(inner)}`;
  const urls = fc.array(page, { minLength: 1, maxLength: 4 }).map((pages) => pages.reduce(nest, '/'));
  const passes = (url) => !climbs(url) && pathsOf(url) !== undefined;
  fc.assert(fc.property(urls, passes), { seed: 8, numRuns: 100 });
  assert.ok(passes('/caf%25C3%25A9/100%2525.txt'));
});

test('a URL that would take long to follow is refused', () => {
  for (const url of [`/%${'25'.repeat(32_000)}`, `/a${'%cc%81%cc%a8'.repeat(5000)}`]) {
    assert.deepEqual([climbs(url), pathsOf(url)], [true, undefined]);
  }
});
