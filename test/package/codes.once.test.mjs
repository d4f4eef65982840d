// The codes that the source raises, the table in src/kernel/codes.ts and docs/errors.md agree.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

const root = path.resolve(import.meta.dirname, '../..');
const TABLE = 'src/kernel/codes.ts';
const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');

/** Skips what Cargo has built, which is large. */
function sourcesIn(folder) {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return entry.name === 'target' ? [] : sourcesIn(file);
    return /\.(?:[cm]?[jt]s|rs|c|cc|h)$/.test(file) && file !== TABLE ? [file] : [];
  });
}

const withoutComments = (text) => text.replace(/^\s*(?:\/\/|\/\*|\* ).*/gm, '');
const source = ['src', 'native', 'include'].flatMap(sourcesIn).map(read).map(withoutComments).join('\n');
const declared = [...read(TABLE).matchAll(/^ {2}(\w*STANCHION_\w+):\s+(['"])(.+)\2;$/gm)].map((it) => [it[1], it[3]]);
const codes = declared.map(([code]) => code);

/** Variables and macros start as warnings do, so a warning is known by where it stands. */
const raisedIn = (text) => text.match(/ERR_STANCHION_\w+|(?<=warn\(\s*'|code: '| \[)STANCHION_\w+(?=['\]])/g) ?? [];

test('the search finds each way to raise a code, and no variable', () => {
  const sample = `fail('ERR_STANCHION_A'); warn(\n'STANCHION_B'); { code: 'STANCHION_C' }; "Text. [STANCHION_D]";
    const VARIABLE = 'STANCHION_E';`;
  assert.deepEqual(raisedIn(sample), ['ERR_STANCHION_A', 'STANCHION_B', 'STANCHION_C', 'STANCHION_D']);
  assert.deepEqual(raisedIn(read('native/crates/sandbox/src/main.rs')), ['ERR_STANCHION_SANDBOX']);
});

test('every code that is raised is declared', () => {
  const undeclared = raisedIn(source).filter((code) => !codes.includes(code));
  assert.deepEqual(undeclared, []);
});

test('every code that is declared is raised', () => {
  const unused = codes.filter((code) => !source.includes(`'${code}'`) && !source.includes(`[${code}]`));
  assert.deepEqual(unused, []);
});

test('docs/errors.md has the same codes and meanings, each with a remedy and a page', () => {
  const rows = read('docs/errors.md').matchAll(/^\| `(\w*STANCHION_\w+)` \| (.+) \| .+ \| \[.+\]\(.+\) \|$/gm);
  const documented = [...rows].map(([, code, meaning]) => [code, meaning]);
  assert.deepEqual(documented, declared);
});
