// Searches the whole memory of a child that this test started, for secrets that the child has finished with.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { startNode } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { box } from './product.mjs';

/** The child works out each secret byte by byte in place, so that its source and its heap hold no other copy. */
function fillSecret(bytes, seed) {
  for (let index = 0; index < bytes.length; index++) bytes[index] = (seed = (seed * 48271) % 2147483647) >> 8;
  return bytes;
}

function holds(pid, needles) {
  const memory = fs.openSync(`/proc/${pid}/mem`, 'r');
  try {
    const regions = fs.readFileSync(`/proc/${pid}/maps`, 'utf8').matchAll(/^(\w+)-(\w+) rw-p/gm);
    return [...regions].some(([, from, to]) => {
      const contents = Buffer.allocUnsafe(Number.parseInt(to, 16) - Number.parseInt(from, 16));
      const read = fs.readSync(memory, contents, 0, contents.length, BigInt(`0x${from}`));
      return needles.some((needle) => contents.subarray(0, read).includes(needle));
    });
  } finally {
    fs.closeSync(memory);
  }
}

async function leavesBehind(use, needles, { callerWipes = true } = {}) {
  const source = `import { bcrypt, box, secretbox } from 'stanchion/crypto';
    import dropIn from 'stanchion/crypto/bcrypt';
    import { hash, sign } from 'stanchion/crypto/tweetnacl';
    const secret = (${fillSecret})(new Uint8Array(new ArrayBuffer(32)), 5);
    const [message, nonce, peer] = [new Uint8Array(3000), new Uint8Array(24), new Uint8Array(32).fill(9)];
    ${use};
    if (${callerWipes}) secret.fill(0);
    globalThis.kept = secret;
    setTimeout(() => console.log('done'), 50);
    setTimeout(() => {}, 30_000);`;
  const child = startNode(['main.mjs'], { cwd: project({ 'main.mjs': source }) });
  try {
    await child.waitFor(/done/);
    return holds(child.child.pid, needles);
  } finally {
    await child.stop();
  }
}

const secret = fillSecret(Buffer.alloc(32), 5);
const halves = (bytes) => [Buffer.from(bytes.subarray(0, 16)), Buffer.from(bytes.subarray(16))];
// Blowfish holds the password as big-endian words.
const needles = [
  ...halves(secret),
  ...halves(Buffer.from(secret).swap32()),
  ...halves(box.before(Buffer.alloc(32, 9), secret)),
  // Ed25519 signs with the seed's hash.
  ...halves(createHash('sha512').update(secret).digest().subarray(8, 48)),
];

test('the search finds a secret that is not wiped', async () => {
  assert.equal(await leavesBehind('', needles, { callerWipes: false }), true);
});

for (const use of [
  'bcrypt.hashSync(secret, 4)',
  'await Promise.all([4, 6, 5, 4, 6, 5, 4].map((cost) => bcrypt.hash(secret, cost)))',
  'await bcrypt.hash(secret, 31, { signal: AbortSignal.timeout(20) }).catch(() => {})',
  'secretbox.open(secretbox(message, nonce, secret), nonce, secret)',
  'await secretbox.async(message, nonce, secret)',
  'await dropIn.compare(secret, dropIn.hashSync(secret, 4))',
  'const { secretKey } = sign.keyPair.fromSeed(secret); sign(message, secretKey); secretKey.fill(0); hash(secret).fill(0)',
  'box(message, nonce, peer, secret)',
  'await box.async(message, nonce, peer, secret)',
]) {
  test(`no copy of the secret outlives ${use}`, async () => assert.equal(await leavesBehind(use, needles), false));
}
