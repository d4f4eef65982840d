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

/** The files that a source imports, for their values or their types, at once or later. */
const importsOf = (file, text = read(file)) =>
  [...text.matchAll(/(?:from |import |require\(|import\()'(\.[^']+\.m?js)'/g)].map(([, specifier]) =>
    path.join(file, '..', specifier).replace(/js$/, 'ts'),
  );

test('imports point only down the layers', () => {
  const wrong = sources.flatMap((file) =>
    importsOf(file)
      .filter(
        (target) => rankOf(file) < Infinity && layerOf(target) !== layerOf(file) && rankOf(target) >= rankOf(file),
      )
      .map((target) => `${file} -> ${target}`),
  );
  assert.deepEqual(wrong, []);
});

/** One circle for each import that closes one, as `a -> b -> a`. */
function circlesIn(files, targetsOf) {
  const circles = [];
  const finished = new Set();
  function visit(file, trail) {
    if (trail.includes(file)) return void circles.push([...trail.slice(trail.indexOf(file)), file].join(' -> '));
    if (finished.has(file) || !files.includes(file)) return;
    for (const target of new Set(targetsOf(file))) if (target !== file) visit(target, [...trail, file]);
    finished.add(file);
  }
  for (const file of files) visit(file, []);
  return circles;
}

test('no imports run in a circle in the code that loads into a server', () => {
  const loaded = sources.filter((file) => layerOf(file) !== 'addons');
  // An import of types alone is gone from the code that loads.
  const loadedBy = (file) => importsOf(file, read(file).replace(/import type [^;]*;/g, ''));
  assert.deepEqual(circlesIn(loaded, loadedBy), []);
  assert.deepEqual(
    circlesIn(['a', 'b'], (file) => (file === 'a' ? ['b'] : ['a'])),
    ['a -> b -> a'],
  );
});

test('no imports run in a circle in the tasks crate', () => {
  const crate = 'native/crates/tasks/src';
  const files = filesIn(crate, /\.rs$/);
  /** The file that defines what a path such as `node::port::Port` names, seen from `folder`. */
  function fileOf(folder, [name, ...rest]) {
    const inner = path.join(folder, name ?? '.');
    if (name && files.includes(path.join(inner, 'mod.rs'))) return fileOf(inner, rest);
    return files.includes(`${inner}.rs`) ? `${inner}.rs` : path.join(folder, 'mod.rs');
  }
  function usedBy(file) {
    const [code] = read(file).split('#[cfg(test)]\nmod tests');
    const folder = path.dirname(file);
    const used = [...code.matchAll(/\b(crate|super)::((?:\w+::)*)(\w+|\{[^;]*\})/g)].flatMap(([, from, stem, last]) =>
      last.match(/[\w:]+/g).map((leaf) => fileOf(from === 'crate' ? crate : folder, (stem + leaf).split('::'))),
    );
    // A folder's mod.rs passes on what the files beside it define.
    return file.endsWith('mod.rs') ? [...used, ...files.filter((other) => path.dirname(other) === folder)] : used;
  }
  assert.ok(usedBy(path.join(crate, 'node/exports.rs')).includes(path.join(crate, 'jobs/lookup.rs')));
  assert.deepEqual(circlesIn(files, usedBy), []);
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
