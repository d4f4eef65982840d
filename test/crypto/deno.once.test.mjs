import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { start } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const binaries = path.join(import.meta.dirname, 'packages/node_modules/@deno');
const binary = path.join(binaries, fs.readdirSync(binaries)[0], 'deno');
const env = { DENO_DIR: project(), DENO_NO_UPDATE_CHECK: '1', NO_COLOR: '1' };
const deno = (args, cwd) => start(binary, args, { cwd, env, deadlineMs: 120_000 }).done;

/** A project with its own copy of the package. Through a link, Deno would ask for read permission too. */
function installed(files, parts = ['package.json', 'dist', 'prebuilds']) {
  const folder = project({ 'package.json': { dependencies: { stanchion: '*' } }, ...files });
  const copy = path.join(folder, 'node_modules/stanchion');
  fs.unlinkSync(copy);
  for (const part of parts) fs.cpSync(path.join(packageRoot, part), path.join(copy, part), { recursive: true });
  return folder;
}

const main = `import { bcrypt, box, randomBytes } from 'stanchion/crypto';
  import dropIn, { compareSync } from 'stanchion/crypto/bcrypt';
  import nacl from 'stanchion/crypto/tweetnacl';
  const [nonce, { publicKey, secretKey }] = [randomBytes(24), box.keyPair()];
  const sealed = await box.async(Uint8Array.of(7), nonce, publicKey, secretKey);
  const aborted = await bcrypt.hash('a', 31, { signal: AbortSignal.timeout(20) }).catch((error) => error.name);
  console.log(compareSync('a', await dropIn.hash('a', 4)), nacl.box.open(sealed, nonce, publicKey, secretKey)[0], aborted);`;
const ALLOW_FFI = '--allow-ffi=node_modules/stanchion/prebuilds';

test('Deno needs only the one permission that the docs list, and exits when the work is done', async () => {
  const { code, stdout, stderr } = await deno(
    ['run', '--no-prompt', ALLOW_FFI, 'main.mjs'],
    installed({ 'main.mjs': main }),
  );
  assert.deepEqual({ code, stdout, stderr }, { code: 0, stdout: 'true 7 AbortError\n', stderr: '' });
});

test('without it, the error names the flag', async () => {
  const { code, stderr } = await deno(['run', '--no-prompt', 'main.mjs'], installed({ 'main.mjs': main }));
  assert.equal(code, 1);
  assert.match(stderr, /Run Deno with --allow-ffi=\S+node_modules\/stanchion\/prebuilds/);
});

test('a missing binary is explained', async () => {
  const folder = installed({ 'main.mjs': main }, ['package.json', 'dist']);
  assert.match((await deno(['run', '--allow-ffi', 'main.mjs'], folder)).stderr, /Cannot load .*npm run build/s);
});

for (const suite of ['known-answers', 'differential', 'bad-input', 'drop-in', 'pool']) {
  test(`the ${suite} tests pass on Deno`, async () => {
    const args = ['test', '--allow-all', '--no-check', '--no-lock', `${suite}.test.mjs`];
    const { code, stdout, stderr } = await deno(args, import.meta.dirname);
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout, /ok \| [1-9]\d* passed/);
  });
}
