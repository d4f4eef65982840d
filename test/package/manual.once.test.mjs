// Holds the pages that describe the whole package to what the package has.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const root = path.resolve(import.meta.dirname, '../..');
const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
const manifest = JSON.parse(fs.readFileSync(`${packageRoot}/package.json`));
const index = read('docs/api.md');

/** The names that a declaration file exports, types included. */
function declaredIn(file) {
  const text = fs.readFileSync(file, 'utf8');
  const single = text.match(/(?<=^export (?:declare )?(?:interface|type|class|function) )\w+/gm) ?? [];
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(
    ([, names]) => names.match(/\w+(?=\s*(,|$))/g) ?? [],
  );
  const passedOn = [...text.matchAll(/^export \* from '(.+)\.js'/gm)].flatMap(([, other]) =>
    declaredIn(path.join(file, '..', `${other}.d.ts`)),
  );
  return [...single, ...listed, ...passedOn];
}

test('the API index has each entry point, and under it each of its exports', () => {
  const require = createRequire(path.join(project(), 'app.js'));
  const sections = index.split(/^## /m);
  const checked = [];
  for (const subpath of Object.keys(manifest.exports)) {
    const entry = path.posix.join('stanchion', subpath);
    const section = sections.find((text) => text.startsWith(`\`${entry}\`\n`));
    assert.ok(section, `docs/api.md has no section for ${entry}`);
    // Loading the preload would protect this process.
    if (/register|json/.test(subpath)) continue;
    const exports = require(entry);
    const values = typeof exports === 'string' ? [] : Object.keys(exports);
    for (const name of [...values, ...declaredIn(require.resolve(entry).replace(/\.js$/, '.d.ts'))]) {
      assert.match(section, new RegExp(`\`${name}[\`(]`), `docs/api.md lacks ${name} of ${entry}`);
      checked.push(name);
    }
  }
  for (const name of ['safeRequire', 'PolicyLike', 'Ban', 'setPRNG']) assert.ok(checked.includes(name), name);
});

test('the API index has each command and each header', async () => {
  const commands = (await stanchion(['--help'])).stdout.match(/(?<=^ {2})\w+/gm);
  const headers = fs.readdirSync(`${packageRoot}/include/stanchion`).filter((file) => file.endsWith('.h'));
  assert.ok(commands.includes('run') && headers.includes('task.h'));
  const expected = [...commands.map((name) => `\`stanchion ${name}`), ...headers.map((name) => `stanchion/${name}\``)];
  assert.deepEqual(
    expected.filter((text) => !index.includes(text)),
    [],
  );
});

test('the files and folders that the audit guide names exist', () => {
  const named = read('docs/auditing.md').match(/(?<=`)(src|native|include|scripts|test)\/[a-z\d/.-]*(?=`)/g);
  assert.ok(named.includes('src/permissions/judge/judge.ts'));
  assert.deepEqual(
    named.filter((file) => !fs.existsSync(path.join(root, file))),
    [],
  );
});
