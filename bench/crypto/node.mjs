// Against the fastest npm packages, on the running Node.
// node.mjs PACKAGE bcrypt|boxes|signatures
import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import { createRequire } from 'node:module';
import { comparing, emit, repeated } from './compare.mjs';

const [packageRoot, part] = process.argv.slice(2);
const { bcrypt, box, randomBytes, secretbox } = createRequire(`${packageRoot}/`)('stanchion/crypto');
const { hash: sha512, sign } = createRequire(`${packageRoot}/`)('stanchion/crypto/tweetnacl');
const requirePeer = createRequire(new URL('packages/', import.meta.url));
const sodium = requirePeer('sodium-native');
const nodeRs = requirePeer('@node-rs/bcrypt');

const times = (count, work) => Array.from({ length: count }, work);
const randomBuffer = (length) => Buffer.from(randomBytes(length).buffer);

async function statBehindHashes(verify) {
  const burst = Promise.all(times(32, verify));
  const started = performance.now();
  await fs.stat(import.meta.filename);
  const waitedMs = performance.now() - started;
  await burst;
  return `${waitedMs.toFixed(1)} ms`;
}

async function benchBcrypt() {
  const password = 'correct horse battery staple';
  const hash = nodeRs.hashSync(password, { cost: 10 });
  assert.equal(bcrypt.hashSync(password, hash), hash);
  const [ours, peer] = [() => bcrypt.verify(password, hash), () => nodeRs.verify(password, hash)];

  const compare = comparing('bcrypt', 'bcrypt at cost 10, against @node-rs/bcrypt');
  await compare('32 waiting, for each hash', {
    count: 32,
    rounds: 7,
    target: 2.5,
    ours: (count) => Promise.all(times(count, ours)),
    peer: (count) => Promise.all(times(count, peer)),
  });
  await compare('one hash, async', { count: 1, rounds: 31, target: 0.97, ours, peer });
  await compare('one hash, Sync', {
    count: 1,
    rounds: 31,
    target: 0.97,
    ours: () => bcrypt.verifySync(password, hash),
    peer: () => nodeRs.verifySync(password, hash),
  });
  emit({
    figure: { id: 'bcrypt-results', title: 'The worker pool while bcrypt is busy' },
    label: 'Wall time of fs.stat behind 32 hashes',
    result: `${await statBehindHashes(ours)}, against ${await statBehindHashes(peer)} with @node-rs/bcrypt`,
  });
}

async function benchBoxes() {
  const [nonce, key] = [randomBuffer(24), randomBuffer(32)];
  const compare = comparing('boxes', 'Boxes, against sodium-native');
  for (const [label, length, count, target] of [
    ['64 B', 64, 40_000, 1.15],
    ['1 KiB', 1024, 15_000, 1.4],
    ['36 KB', 36_000, 1000, 1.25],
    ['1 MiB', 1 << 20, 40, 1.25],
  ]) {
    const [message, out] = [randomBuffer(length), Buffer.alloc(length + 16)];
    await compare(`secretbox.into, ${label}`, {
      count,
      rounds: 31,
      target,
      ours() {
        for (let done = 0; done < count; done++) secretbox.into(out, message, nonce, key);
      },
      peer() {
        for (let done = 0; done < count; done++) sodium.crypto_secretbox_easy(out, message, nonce, key);
      },
    });
    assert.deepEqual(out, Buffer.from(secretbox(message, nonce, key)));
  }

  for (const [label, length, count, target] of [
    ['64 B', 64, 40_000],
    ['36 KB', 36_000, 8000, 1.15],
  ]) {
    const message = randomBuffer(length);
    await compare(`secretbox, ${label} (peer: allocUnsafe)`, {
      count,
      rounds: 21,
      target,
      ours() {
        for (let done = 0; done < count; done++) secretbox(message, nonce, key);
      },
      peer() {
        for (let done = 0; done < count; done++) {
          sodium.crypto_secretbox_easy(Buffer.allocUnsafe(length + 16), message, nonce, key);
        }
      },
    });
  }

  const [{ publicKey }, { secretKey }] = [box.keyPair(), box.keyPair()];
  const [message, out] = [randomBuffer(64), Buffer.alloc(80)];
  const peer = (count) => {
    for (let done = 0; done < count; done++) sodium.crypto_box_easy(out, message, nonce, publicKey, secretKey);
  };
  for (const [label, seal] of [
    ['box.into, 64 B', () => box.into(out, message, nonce, publicKey, secretKey)],
    ['box, 64 B (peer reuses its buffer)', () => box(message, nonce, publicKey, secretKey)],
  ]) {
    const ours = (count) => {
      for (let done = 0; done < count; done++) seal();
    };
    await compare(label, { count: 800, rounds: 31, target: 1.15, ours, peer });
  }
  assert.deepEqual(out, Buffer.from(box(message, nonce, publicKey, secretKey)));
}

async function benchSignatures() {
  const { publicKey, secretKey } = sign.keyPair();
  const compare = comparing('signatures', 'Signatures, against sodium-native, which reuses its buffer');
  for (const [size, length, count] of [
    ['64 B', 64, 1000],
    ['36 KB', 36_000, 200],
  ]) {
    const [message, signature, digest] = [randomBuffer(length), Buffer.alloc(64), Buffer.alloc(64)];
    for (const [name, ours, peer, target] of [
      [
        'sign.detached',
        () => sign.detached(message, secretKey),
        () => sodium.crypto_sign_detached(signature, message, secretKey),
        1,
      ],
      [
        'sign.detached.verify',
        () => assert.ok(sign.detached.verify(message, signature, publicKey)),
        () => assert.ok(sodium.crypto_sign_verify_detached(signature, message, publicKey)),
        1,
      ],
      ['hash', () => sha512(message), () => sodium.crypto_hash_sha512(digest, message)],
    ]) {
      await compare(`${name}, ${size}`, { count, rounds: 31, target, ours: repeated(ours), peer: repeated(peer) });
    }
    assert.deepEqual(
      [signature, digest],
      [sign.detached(message, secretKey), sha512(message)].map((bytes) => Buffer.from(bytes)),
    );
  }
}

await { bcrypt: benchBcrypt, boxes: benchBoxes, signatures: benchSignatures }[part]();
