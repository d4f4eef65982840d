// Older packages read `RegExp.$1` some time after the match. A guard that runs a regexp in between would change it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { policy, runApp, runPlain } from '../permissions/support.mjs';
import { project } from '../support/project.mjs';

const source = fs.readFileSync(path.join(import.meta.dirname, 'last-match-calls.cjs'), 'utf8');
const files = { 'app.js': `require('calls')`, 'node_modules/calls/index.js': source };
for (const round of [1, 2, 3]) {
  files[`node_modules/calls/module${round}.js`] = 'for (let n = 0; n < 2; n++) exports.n = n;';
  files[`node_modules/calls/data${round}.json`] = {};
}
const grants = { read: true, write: true, net: true, env: true, run: true, sys: true, eval: true, hrtime: true };

test('a call that leaves the last match alone on plain Node does so under the guards', async () => {
  const plain = await runPlain(project(files));
  assert.ok(plain.changed.includes('a match 1') && plain.changed.length < plain.count / 3, plain.changed.join());
  const settings = { 'by default': {}, 'with permissions': policy({ calls: grants }) };
  const differences = {};
  for (const [name, config] of Object.entries(settings)) {
    const guarded = await runApp(project({ ...files, 'stanchion.json': config }));
    assert.equal(guarded.count, plain.count);
    differences[name] = guarded.changed.filter((call) => !plain.changed.includes(call));
  }
  assert.deepEqual(differences, { 'by default': [], 'with permissions': [] });
});
