import assert from 'node:assert/strict';
import { test } from 'node:test';
import vm from 'node:vm';
import { bcrypt, bcryptDropIn, box, coded, fromHex, naclDropIn, secretbox, toHex } from './product.mjs';

const TRUNCATED = '$2b$04$abcdefghijklmnopqrstuuBzzIgyKkz7xMWYSzkIjUSnxEQFQ0WNe';
const [nonce, key] = [new Uint8Array(24).fill(2), new Uint8Array(32).fill(1)];

async function assertVerdict(expected, ...args) {
  assert.equal(bcrypt.verifySync(...args), expected);
  assert.equal(await bcrypt.verify(...args), expected);
}

test('a password over 72 bytes is refused, and not cut short', async () => {
  for (const password of ['a'.repeat(73), 'é'.repeat(37), `${'a'.repeat(71)}😀`, new Uint8Array(73)]) {
    assert.throws(() => bcrypt.hashSync(password, 4), coded('BCRYPT_TOO_LONG'));
    await assert.rejects(bcrypt.hash(password, 4), coded('BCRYPT_TOO_LONG'));
  }
  assert.equal(bcrypt.hashSync('a'.repeat(72), TRUNCATED), TRUNCATED);
});

test("another library's truncated hash matches a long password only with the legacy option", async () => {
  const password = 'a'.repeat(73);
  await assertVerdict(false, password, TRUNCATED);
  await assertVerdict(true, password, TRUNCATED, { legacyTruncation: true });
  assert.equal(await bcrypt.hash(password, TRUNCATED, { legacyTruncation: true }), TRUNCATED);
  assert.equal(bcryptDropIn.compareSync(password, TRUNCATED), true);
  assert.equal(await bcryptDropIn.compare(password, TRUNCATED), true);
});

test('hash.into writes the hash to the start of a buffer, or nothing', async () => {
  for (const into of [bcrypt.hash.into, async (...args) => bcrypt.hashSync.into(...args)]) {
    const memory = Buffer.alloc(62, '_');
    await assert.rejects(into(memory, 'a'.repeat(73), 4), coded('BCRYPT_TOO_LONG'));
    // Cost 31 would take days, so these are refused before any hashing.
    await assert.rejects(into(memory.subarray(3), 'a', 31), coded('CRYPTO_LENGTH'));
    await assert.rejects(into('a', 31), coded('CRYPTO_TYPE'));
    assert.equal(String(memory), '_'.repeat(62));
    assert.equal(await into(memory.subarray(1), 'a'.repeat(72), TRUNCATED), 60);
    assert.equal(String(memory), `_${TRUNCATED}_`);
  }
  const out = new Uint8Array(60);
  const pending = bcrypt.hash.into(out, 'a', 4);
  structuredClone(out.buffer, { transfer: [out.buffer] });
  await assert.rejects(pending, coded('CRYPTO_TYPE'));
});

test('a NUL does not end a password', async () => {
  const hash = '$2b$04$abcdefghijklmnopqrstuuM6ScCT2AhAYb/D9LF6XvOPBwS9cn5La';
  await assertVerdict(true, 'Passw\0rd123', hash);
  await assertVerdict(false, 'Passw', hash);
});

test("PHP's hashes verify", async () => {
  const hash = '$2y$10$7aUWwJkcNt8Nl6lyMbEK3.kUYVV3yDWhxoFY476uSsQdHaq3diMjG';
  await assertVerdict(true, 'password2345', hash);
  assert.equal(bcrypt.getRounds(hash), 10);
});

test('a hash that differs in any one character does not verify', () => {
  for (let index = 7; index < 60; index++) {
    const changed = TRUNCATED.slice(0, index) + (TRUNCATED[index] === 'O' ? 'P' : 'O') + TRUNCATED.slice(index + 1);
    assert.equal(bcrypt.verifySync('a'.repeat(72), changed), false);
  }
});

test('a cost that bcrypt cannot use is refused', async () => {
  for (const cost of [-1, 0, 3, 10.5, 32, NaN, Infinity]) {
    assert.throws(() => bcrypt.genSalt(cost), coded('BCRYPT_COST'));
    assert.throws(() => bcrypt.hashSync('a', cost), coded('BCRYPT_COST'));
    await assert.rejects(bcrypt.hash('a', cost), coded('BCRYPT_COST'));
  }
});

test('salts are random, canonical, and cost 12 by default', () => {
  const salts = Array.from({ length: 200 }, () => bcrypt.genSalt());
  assert.equal(new Set(salts).size, 200);
  assert.equal(new Set(salts.flatMap((salt) => salt.slice(7).split(''))).size, 64);
  for (const salt of salts) assert.match(salt, /^\$2b\$12\$[./A-Za-z\d]{21}[.Oeu]$/);
  assert.match(bcrypt.hashSync('a', bcrypt.genSalt(4, '2y')), /^\$2y\$04\$.{53}$/);
});

test('a public key of low order is refused in every form', async () => {
  const lowOrder = [
    '00'.repeat(32),
    `01${'00'.repeat(31)}`,
    'e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800',
    '5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157',
    ...['ec', 'ed', 'ee'].map((lowest) => `${lowest}${'ff'.repeat(30)}7f`),
  ].map(fromHex);
  const withTopBit = lowOrder.map((point) => point.with(31, point[31] | 0x80));
  const [input, out, weak] = [new Uint8Array(20), new Uint8Array(40), coded('CRYPTO_WEAK_KEY')];
  for (const point of [...lowOrder, ...withTopBit]) {
    assert.throws(() => box.before(point, key), weak);
    assert.throws(() => naclDropIn.box(input, nonce, point, key), weak);
    assert.equal(naclDropIn.box.open(input, nonce, point, key), null);
    for (const operation of [box, box.open]) {
      assert.throws(() => operation(input, nonce, point, key), weak);
      assert.throws(() => operation.into(out, input, nonce, point, key), weak);
      await assert.rejects(operation.async(input, nonce, point, key), weak);
    }
  }
});

test('arrays from another realm work', async () => {
  const args = vm.runInNewContext('[Uint8Array.of(104, 105), new Uint8Array(24).fill(2), new Uint8Array(32).fill(1)]');
  assert.equal(toHex(secretbox(...args)), 'f6a2679e7445b9b30f903a81e63fcbff950c');
  assert.equal(toHex(await secretbox.async(...args)), 'f6a2679e7445b9b30f903a81e63fcbff950c');
  await assertVerdict(true, args[0], bcrypt.hashSync('hi', 4));
});

test('a box shorter than its tag opens to null', async () => {
  const { publicKey } = box.keyPair();
  for (const short of [new Uint8Array(15), new Uint8Array(0)]) {
    assert.equal(secretbox.open(short, nonce, key), null);
    assert.equal(secretbox.open.into(new Uint8Array(0), short, nonce, key), null);
    assert.equal(await secretbox.open.async(short, nonce, key), null);
    assert.equal(box.open(short, nonce, publicKey, key), null);
  }
});

test('RFC 7748, section 5.2', () => {
  const multiply = (scalar, point) => toHex(naclDropIn.scalarMult(fromHex(scalar), fromHex(point)));
  assert.equal(
    multiply(
      'a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4',
      'e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c',
    ),
    'c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552',
  );
  assert.equal(
    multiply(
      '4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d',
      'e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493',
    ),
    '95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957',
  );
  let [scalar, point] = Array(2).fill(`09${'00'.repeat(31)}`);
  for (let step = 1; step <= 1000; step++) {
    [scalar, point] = [multiply(scalar, point), scalar];
    if (step === 1) assert.equal(scalar, '422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079');
  }
  assert.equal(scalar, '684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51');
});

test('RFC 7748, section 6.1', () => {
  const alice = box.keyPair.fromSecretKey(fromHex('77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a'));
  const bob = box.keyPair.fromSecretKey(fromHex('5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb'));
  assert.equal(toHex(alice.publicKey), '8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a');
  assert.equal(toHex(bob.publicKey), 'de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f');
  const shared = '4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742';
  assert.equal(toHex(naclDropIn.scalarMult(alice.secretKey, bob.publicKey)), shared);
  assert.equal(toHex(naclDropIn.scalarMult(bob.secretKey, alice.publicKey)), shared);
});
