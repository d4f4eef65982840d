import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { project } from '../support/project.mjs';
import { ADDONS, checkFolder, fixFolder, load } from './support/checker.mjs';
import { generatedAddon } from './support/generated-addon.mjs';

const binding = (body) => ADDONS.nan(body)['a.cc'];
const times = (count, write) => Array.from({ length: count }, (_, index) => write(index)).join('\n');

const INPUTS = {
  'a binary file': [/binary/, Buffer.from([0x7f, 0, 1, 2])],
  'a huge file': [/larger than 8 MB/, binding('') + ' '.repeat(9 << 20)],
  'deep brackets': [/brackets nest/, binding('('.repeat(100_000))],
  'a long chain': [/nests/, binding(`int n = 1${' + n'.repeat(20_000)};`)],
  'a macro bomb': [
    /macro M40 expands to too much/,
    `#define M0 x\n${times(40, (n) => `#define M${n + 1} M${n} M${n}`)}\n${binding('M40')}`,
  ],
  'a bomb of nothing': [
    /too much/,
    `#define M0\n${times(40, (n) => `#define M${n + 1} M${n} M${n}`)}\n${binding('M40')}`,
  ],
  'a bomb of pastes': [
    /too much/,
    `#define J(a) a##a\n#define D(a) J(a)\n${binding(`${'D('.repeat(40)}x${')'.repeat(40)}`)}`,
  ],
  'calls that never close': [/too much|nest/, `#define F(a) a\n${binding('F( '.repeat(50_000))}`],
  'endless branches': [
    /too many branches/,
    binding(times(3000, (n) => `int v${n} = f(); if (info[${n}]->IsString()) v${n} = 1;`)),
  ],
  'broken syntax': [/part of Run did not parse/, binding('int a = 1 @ 2;')],
};

for (const [name, [reason, content]] of Object.entries(INPUTS)) {
  test(`${name} is listed, and the next file is still checked`, async () => {
    const { skipped, findings } = await checkFolder(
      project({ 'a.cc': content, 'b.cc': binding('CHECK(info[0]->IsNull());') }),
    );
    assert.deepEqual([skipped.map(({ file }) => file), findings.map(({ file }) => file)], [['a.cc'], ['b.cc']]);
    assert.match(skipped[0].reason, reason);
  });
}

test('damaged source and build files never throw', async () => {
  const [source] = Object.values(generatedAddon(24).files);
  const gyp = "{'targets': [{'conditions': [['OS==\"linux\"', {'defines': ['A=1']}]]}]}";
  const pieces = [
    '{',
    '}',
    '(',
    ')',
    ';',
    '"',
    '<',
    '>',
    '::',
    '[&]',
    '\n#if A\n',
    '\n#else\n',
    '\n#define info(',
    'case 1:',
    'new ',
    '?',
    'assert(',
    '',
  ];
  const cuts = fc.array(fc.tuple(fc.nat(), fc.nat(30), fc.constantFrom(...pieces)), { minLength: 1, maxLength: 4 });
  const folder = project();
  const property = fc.asyncProperty(cuts, async (list) => {
    const damage = (text) =>
      list.reduce(
        (rest, [at, gone, piece]) => rest.slice(0, at % rest.length) + piece + rest.slice((at % rest.length) + gone),
        text,
      );
    fs.writeFileSync(path.join(folder, 'a.cc'), damage(source));
    fs.writeFileSync(path.join(folder, 'binding.gyp'), damage(gyp));
    for (const { line } of (await checkFolder(folder)).findings) assert.ok(line <= damage(source).split('\n').length);
    await fixFolder(folder);
  });
  await fc.assert(property, { seed: 11, numRuns: Number(process.env.RUNS ?? 300) });
});

test('tokens are slices of the text, in order', () => {
  const { tokenize } = load('syntax/tokens.js');
  const text = fc.array(fc.constantFrom(...'aR"\'(/*\\\n 1.#é', '//', '*/')).map((parts) => parts.join(''));
  const holds = (source) =>
    tokenize(source).every(
      ({ text: token, at }, index, all) => source.startsWith(token, at) && token && at > (all[index - 1]?.at ?? -1),
    );
  fc.assert(fc.property(text, holds), { seed: 3, numRuns: 2000 });
});
