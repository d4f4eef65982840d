// The tests that emulated.mjs runs on each emulated CPU.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { packageRoot } from '../support/project.mjs';
import './known-answers.test.mjs';
import { bcrypt, box, fromHex, naclDropIn, requirePeer } from './product.mjs';

const { boxes, hashes, signatures } = JSON.parse(fs.readFileSync(process.env.PEER_ANSWERS, 'utf8'));

test('this CPU takes the path that it is here to test', () => {
  const { backend } = requirePeer(path.join(packageRoot, 'dist/crypto/node/backend.js'));
  assert.equal(backend.accelerated() === 0 ? 'assembly' : 'portable', process.env.EXPECTED_X25519);
});

test('boxes match libsodium', async () => {
  for (const [sealed, message, ...keys] of boxes.map((fields) => fields.map(fromHex))) {
    assert.deepEqual(box(message, ...keys), sealed);
    assert.deepEqual(await box.async(message, ...keys), sealed);
    assert.deepEqual(box.open(sealed, ...keys), message);
  }
});

test('signatures match libsodium', () => {
  const { sign } = naclDropIn;
  for (const [signed, seed] of signatures.map((fields) => fields.map(fromHex))) {
    const { publicKey, secretKey } = sign.keyPair.fromSeed(seed);
    assert.deepEqual(sign(sign.open(signed, publicKey), secretKey), signed);
  }
});

test('interleaved hashes match @node-rs/bcrypt', async () => {
  const own = await Promise.all(hashes.map(([password, hash]) => bcrypt.hash(fromHex(password), hash)));
  assert.deepEqual(
    own,
    hashes.map(([, hash]) => hash),
  );
});
