import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

const root = path.resolve(import.meta.dirname, '../..');
const filesIn = (folder, pattern) =>
  fs
    .readdirSync(path.join(root, folder), { recursive: true })
    .filter((file) => pattern.test(file))
    .map((file) => path.join(folder, file));
const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
const sources = filesIn('src', /\.m?ts$/);
const pages = ['README.md', ...filesIn('docs', /\.md$/)];

const RANKS = {
  kernel: 0,
  host: 1,
  identity: 2,
  io: 3,
  config: 4,
  loader: 4,
  requests: 5,
  budgets: 6,
  permissions: 7,
  policies: 8,
  crypto: 8,
  operations: 8,
  addons: 8,
};
const layerOf = (file) => file.split(path.sep)[1];
const rankOf = (file) => RANKS[layerOf(file)] ?? Infinity;

test('imports point only down the layers', () => {
  const wrong = sources.flatMap((file) =>
    [...read(file).matchAll(/(?:from |require\(|import\()'(\.[^']+\.m?js)'/g)]
      .map(([, specifier]) => path.join(file, '..', specifier))
      .filter(
        (target) => rankOf(file) < Infinity && layerOf(target) !== layerOf(file) && rankOf(target) >= rankOf(file),
      )
      .map((target) => `${file} -> ${target}`),
  );
  assert.deepEqual(wrong, []);
});

test('every error and warning code is in the docs', () => {
  const docs = pages.map(read).join('');
  const codes = sources.flatMap(
    (file) => read(file).match(/(?<=')ERR_STANCHION_\w+|(?<=warn\(\s*')STANCHION_\w+/g) ?? [],
  );
  assert.ok(codes.length > 10);
  assert.deepEqual(
    [...new Set(codes)].filter((code) => !docs.includes(code)),
    [],
  );
});

test('the files and tests that the docs name exist', () => {
  const missing = [...pages, 'CHANGELOG.md'].flatMap((page) => {
    const linked = [
      ...read(page)
        .replace(/```[^]*?```|`.*?`/g, '')
        .matchAll(/\]\((?!https?:|#)([^)#\s]+)/g),
    ].map(([, link]) => path.join(page, '..', link));
    const named = read(page).match(/(?<![\w./])test\/[\w/.-]+\.test\.mjs/g) ?? [];
    return [...linked, ...named]
      .filter((file) => !fs.existsSync(path.join(root, file)))
      .map((file) => `${page}: ${file}`);
  });
  assert.deepEqual(missing, []);
});
