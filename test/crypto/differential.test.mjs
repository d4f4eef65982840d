import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import fc from 'fast-check';
import { bcrypt, box, naclDropIn, requirePeer, secretbox } from './product.mjs';

const sodium = requirePeer('sodium-native');
const nacl = requirePeer('tweetnacl');
const nodeRs = requirePeer('@node-rs/bcrypt');

const check = (numRuns, ...property) => fc.assert(fc.asyncProperty(...property), { seed: 20_240_229, numRuns });
const exactly = (length) => fc.uint8Array({ minLength: length, maxLength: length });

/** Lengths around the block sizes of the SIMD code, at every alignment. */
const messages = fc
  .tuple(fc.oneof(fc.nat(200), fc.nat(2200), fc.nat(70_000)), fc.nat(31), fc.string())
  .map(([length, offset, seed]) => {
    const noise = createHash('shake128', { outputLength: length + offset + 1 })
      .update(seed)
      .digest();
    return new Uint8Array(noise).subarray(offset + 1);
  });

/** Every form must give `sealed`, open it again, and refuse it with one bit changed. */
async function assertAllForms(seal, message, keys, sealed, bit) {
  const into = (operation, input) => {
    const out = new Uint8Array(message.length + 20).fill(0xee);
    const written = operation.into(out, input, ...keys);
    assert.ok(out.subarray(written ?? 0).every((byte) => byte === 0xee));
    return written === null ? null : out.subarray(0, written);
  };
  const plain = (operation, input) => operation(input, ...keys);
  const background = (operation, input) => operation.async(input, ...keys);
  const forged = sealed.slice();
  forged[(bit >> 3) % forged.length] ^= 1 << (bit & 7);
  for (const form of [plain, into, background]) {
    assert.deepEqual(await form(seal, message), sealed);
    assert.deepEqual(await form(seal.open, sealed), message);
    assert.equal(await form(seal.open, forged), null);
  }
}

test('secretbox matches libsodium and TweetNaCl', () =>
  check(250, messages, exactly(24), exactly(32), fc.nat(), async (message, nonce, key, bit) => {
    const sealed = new Uint8Array(message.length + 16);
    sodium.crypto_secretbox_easy(sealed, message, nonce, key);
    assert.deepEqual(nacl.secretbox(message, nonce, key), sealed);
    await assertAllForms(secretbox, message, [nonce, key], sealed, bit);
  }));

test('box matches libsodium and TweetNaCl', () =>
  check(40, messages, exactly(24), exactly(32), exactly(32), fc.nat(), async (message, nonce, mine, theirs, bit) => {
    const pair = box.keyPair.fromSecretKey(theirs);
    assert.deepEqual(pair, nacl.box.keyPair.fromSecretKey(theirs));
    const sealed = new Uint8Array(message.length + 16);
    sodium.crypto_box_easy(sealed, message, nonce, pair.publicKey, mine);
    await assertAllForms(box, message, [nonce, pair.publicKey, mine], sealed, bit);

    const shared = box.before(pair.publicKey, mine);
    assert.deepEqual(shared, nacl.box.before(pair.publicKey, mine));
    assert.deepEqual(box.after(message, nonce, shared), sealed);
    assert.deepEqual(box.open.after(sealed, nonce, shared), message);
  }));

test('X25519 matches libsodium on any 32 bytes, on the curve or not', () =>
  check(300, exactly(32), exactly(32), async (scalar, point) => {
    const product = new Uint8Array(32);
    sodium.crypto_scalarmult(product, scalar, point);
    assert.deepEqual(naclDropIn.scalarMult(scalar, point), product);
  }));

test('signatures and hashes match libsodium and TweetNaCl', () =>
  check(40, messages, exactly(32), fc.nat(), async (message, seed, bit) => {
    const { sign, hash } = naclDropIn;
    const pair = sign.keyPair.fromSeed(seed);
    const { publicKey, secretKey } = pair;
    assert.deepEqual(pair, nacl.sign.keyPair.fromSeed(seed));
    assert.deepEqual(sign.keyPair.fromSecretKey(secretKey), pair);
    assert.deepEqual(hash(message), nacl.hash(message));

    const signed = new Uint8Array(message.length + 64);
    sodium.crypto_sign(signed, message, secretKey);
    assert.deepEqual(sign(message, secretKey), signed);
    assert.deepEqual(sign.detached(message, secretKey), signed.subarray(0, 64));
    assert.deepEqual(sign.open(signed, publicKey), message);
    assert.equal(sign.detached.verify(message, signed.subarray(0, 64), publicKey), true);
    assert.equal(sign.open(signed.subarray(0, bit % 64), publicKey), null);

    signed[(bit >> 3) % signed.length] ^= 1 << (bit & 7);
    assert.equal(sign.open(signed, publicKey), null);
    assert.equal(sign.detached.verify(signed.subarray(64), signed.subarray(0, 64), publicKey), false);
  }));

test('signatures that anyone can make are refused, as by libsodium and unlike TweetNaCl', () => {
  const toBytes = (number) => Buffer.from(number.toString(16).padStart(64, '0'), 'hex').reverse();
  const toNumber = (bytes) => BigInt(`0x${Buffer.from(bytes).reverse().toString('hex')}`);
  const order = 2n ** 252n + 27742317777372353535851937790883648493n;
  const { publicKey, secretKey } = naclDropIn.sign.keyPair();
  const message = Uint8Array.of(1);
  const honest = naclDropIn.sign.detached(message, secretKey);
  const rewritten = Buffer.concat([honest.subarray(0, 32), toBytes(toNumber(honest.subarray(32)) + order)]);
  const identity = toBytes(1n);
  for (const [signature, key] of [
    [rewritten, publicKey],
    [Buffer.concat([identity, toBytes(0n)]), identity],
  ]) {
    assert.equal(nacl.sign.detached.verify(message, signature, key), true);
    assert.equal(sodium.crypto_sign_verify_detached(signature, message, key), false);
    assert.equal(naclDropIn.sign.detached.verify(message, signature, key), false);
  }
});

const utf16Units = fc.oneof(fc.nat(0x7f), fc.nat(0xffff), fc.integer({ min: 0xd800, max: 0xdfff }));
const passwords = fc.oneof(
  fc.uint8Array({ maxLength: 90, size: 'max' }),
  fc.string({ unit: 'binary', maxLength: 40, size: 'max' }),
  fc.array(utf16Units, { maxLength: 80, size: 'max' }).map((units) => String.fromCharCode(...units)),
  fc
    .tuple(fc.integer({ min: 66, max: 74 }), fc.string({ unit: 'binary' }))
    .map(([length, end]) => 'a'.repeat(length) + end),
);
const hashJobs = fc.record({
  password: passwords,
  salt: exactly(16),
  cost: fc.integer({ min: 4, max: 6 }),
  version: fc.constantFrom('2a', '2b', '2y'),
});

test('bcrypt matches @node-rs/bcrypt, alone and in bursts of mixed cost', () =>
  check(20, fc.array(hashJobs, { minLength: 1, maxLength: 16, size: 'max' }), async (jobs) => {
    const legacy = { legacyTruncation: true };
    const hashes = jobs.map(({ password, ...options }) => nodeRs.hashSync(Buffer.from(password), options));
    const each = (work) => Promise.all(jobs.map(({ password }, index) => work(password, hashes[index])));
    assert.deepEqual(await each((password, hash) => bcrypt.hashSync(password, hash.slice(0, 29), legacy)), hashes);
    assert.deepEqual(await each((password, hash) => bcrypt.hash(password, hash.slice(0, 29), legacy)), hashes);
    assert.deepEqual(await each(bcrypt.verify), await each((password) => Buffer.from(password).length <= 72));
  }));
