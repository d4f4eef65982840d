// The two ways in docs/crypto.md to put a drop-in where the import cannot be changed: a bundler's alias, and a shim.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { requirePeer } from './product.mjs';

const app = `import { compareSync, hashSync } from 'bcrypt';
  import nacl from 'tweetnacl';
  console.log(compareSync('a', hashSync('a', 4)), nacl.sign(new Uint8Array(1), nacl.sign.keyPair().secretKey).length);`;
const alias = { bcrypt: 'stanchion/crypto/bcrypt', tweetnacl: 'stanchion/crypto/tweetnacl' };

async function runBundle(format, external) {
  const cwd = project({ 'app.mjs': app });
  const outfile = path.join(cwd, format === 'esm' ? 'out/app.mjs' : 'out/app.cjs');
  const options = { absWorkingDir: cwd, entryPoints: ['app.mjs'], bundle: true, platform: 'node', logLevel: 'error' };
  await requirePeer('esbuild').build({ ...options, alias, external, format, outfile });
  return node([outfile], { cwd });
}

for (const format of ['cjs', 'esm']) {
  test(`a ${format} bundle works with stanchion left out, and otherwise the error says to leave it out`, async () => {
    const [apart, inside] = await Promise.all([runBundle(format, ['stanchion']), runBundle(format, [])]);
    assert.equal(apart.stdout, 'true 65\n', apart.stderr);
    assert.match(inside.stderr, /Error: A bundler has copied stanchion\/crypto .* as external/);
  });
}

test('a shim of one line serves named and default imports', async () => {
  const shims = Object.entries(alias).map(([name, entry]) => [
    `node_modules/${name}/index.js`,
    `module.exports = require('${entry}');`,
  ]);
  const { stdout, stderr } = await node(['app.mjs'], {
    cwd: project({ 'app.mjs': app, ...Object.fromEntries(shims) }),
  });
  assert.equal(stdout, 'true 65\n', stderr);
});
