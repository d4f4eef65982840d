// Runs the crypto crate under qemu, on CPUs that this machine is not: x64 without AVX2, Intel's, and arm64.
// Usage, on x64 Linux after a build: node test/crypto/emulated.mjs
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { buildCrate } from '../../scripts/build/crates.mjs';
import { PLATFORMS, crossCargo } from '../../scripts/build/cross-tools.mjs';
import { nodeBinary } from '../../scripts/build/node-lines.mjs';
import { installPackages } from '../../scripts/build/packages.mjs';
import { start } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { packages, requirePeer, toHex } from './product.mjs';

/** A copy of the package with an arm64 library. One that is already there, as in a release, is the one tested. */
function packageWithArm64() {
  const copy = project();
  for (const part of ['package.json', 'dist', 'prebuilds']) {
    fs.cpSync(path.join(packageRoot, part), path.join(copy, part), { recursive: true });
  }
  const library = path.join(copy, 'prebuilds/linux-arm64/crypto.node');
  if (process.env.STANCHION_TEST_PACKAGE && fs.existsSync(library)) return copy;
  const platform = PLATFORMS.find(({ name }) => name === 'linux-arm64');
  buildCrate('crypto', path.dirname(library), crossCargo(platform));
  return copy;
}

/** What libsodium and @node-rs/bcrypt give on the real CPU. */
function peerAnswers() {
  const [sodium, nodeRs] = [requirePeer('sodium-native'), requirePeer('@node-rs/bcrypt')];
  const noise = (seed, outputLength) => createHash('shake128', { outputLength }).update(`${seed}`).digest();
  const lengths = [...Array.from({ length: 150 }, (_, index) => 1 + index * 17), 36_000, 200_001];
  const boxes = lengths.map((length) => {
    const [message, nonce, point, secret] = [length, 24, 32, 32].map((size, index) => noise([length, index], size));
    const sealed = Buffer.alloc(length + 16);
    sodium.crypto_box_easy(sealed, message, nonce, point, secret);
    return [sealed, message, nonce, point, secret].map(toHex);
  });
  const hashes = Array.from({ length: 24 }, (_, index) => {
    const password = noise(index, 3 + index * 3);
    return [toHex(password), nodeRs.hashSync(password, { cost: 4 + (index % 2), salt: noise(-index, 16) })];
  });
  const signatures = lengths.map((length) => {
    const [message, seed] = [noise(length, length), noise(-length, 32)];
    const [signed, secretKey] = [Buffer.alloc(length + 64), Buffer.alloc(64)];
    sodium.crypto_sign_seed_keypair(Buffer.alloc(32), secretKey, seed);
    sodium.crypto_sign(signed, message, secretKey);
    return [signed, seed].map(toHex);
  });
  return { boxes, hashes, signatures };
}

installPackages(packages);
const env = {
  STANCHION_TEST_PACKAGE: packageWithArm64(),
  PEER_ANSWERS: path.join(project({ 'answers.json': peerAnswers() }), 'answers.json'),
};
const arm64 = (cpu) => ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', '-cpu', cpu, nodeBinary('24', 'arm64')];
const x64 = (cpu) => ['qemu-x86_64', '-cpu', cpu, nodeBinary('24')];

async function check(name, [qemu, ...args], x25519) {
  const guest = [...args, path.join(import.meta.dirname, 'emulated-guest.mjs')];
  const options = { env: { ...env, EXPECTED_X25519: x25519 }, deadlineMs: 240_000 };
  const { code, stdout, stderr } = await start(qemu, guest, options).done;
  assert.equal(code, 0, `${name}\n${stdout}${stderr}`);
  console.log(`ok ${name}: ${/pass (\d+)/.exec(stdout)[1]} tests, X25519 ${x25519}`);
}

await Promise.all([
  check('x64 without AVX2', x64('Nehalem'), 'portable'),
  check('arm64', arm64('neoverse-n1'), 'assembly'),
]);
await Promise.all([
  check('Intel with AVX2', x64('Broadwell'), 'assembly'),
  check('arm64 with SVE2', arm64('max,pauth-impdef=on,sve256=on'), 'assembly'),
]);
