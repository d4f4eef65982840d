import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { bcrypt, box, coded, naclDropIn, randomBytes, secretbox } from './product.mjs';

const [nonce, key, message] = [randomBytes(24), randomBytes(32), randomBytes(300)];
const { publicKey } = box.keyPair();
const sealed = secretbox(message, nonce, key);
const { sign } = naclDropIn;
const signer = sign.keyPair();
const signature = sign.detached(message, signer.secretKey);
const hash = bcrypt.hashSync('a', 4);

function detached(length) {
  const bytes = new Uint8Array(length);
  structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
  return bytes;
}

function shrunk(length) {
  const buffer = new ArrayBuffer(length + 8, { maxByteLength: length + 8 });
  const bytes = new Uint8Array(buffer, 8, length);
  buffer.resize(4);
  return bytes;
}

function shared(bytes, options) {
  const copy = new Uint8Array(new SharedArrayBuffer(bytes.length, options));
  copy.set(bytes);
  return copy;
}

const notBytes = (length) => [
  undefined,
  null,
  length,
  1n,
  Symbol('bytes'),
  Array(length).fill(0),
  { length, [Symbol.toStringTag]: 'Uint8Array' },
  Object.create(Uint8Array.prototype),
  new Proxy(new Uint8Array(length), {}),
  new ArrayBuffer(length),
  new DataView(new ArrayBuffer(length)),
  new Uint16Array(length),
  new Int8Array(length),
  detached(length),
  shrunk(length),
];

const formsOf = (operation, ...args) => [
  [operation, args],
  [operation.async, args],
  [operation.into, [new Uint8Array(400), ...args]],
];
const CALLS = [
  ...formsOf(secretbox, message, nonce, key),
  ...formsOf(secretbox.open, sealed, nonce, key),
  ...formsOf(box, message, nonce, publicKey, key),
  ...formsOf(box.open, sealed, nonce, publicKey, key),
  [box.before, [publicKey, key]],
  [box.keyPair.fromSecretKey, [key]],
  [naclDropIn.scalarMult, [key, publicKey]],
  [naclDropIn.verify, [message, message]],
  [naclDropIn.hash, [message]],
  [sign, [message, signer.secretKey]],
  [sign.open, [sign(message, signer.secretKey), signer.publicKey]],
  [sign.detached, [message, signer.secretKey]],
  [sign.detached.verify, [message, signature, signer.publicKey]],
  [sign.keyPair.fromSeed, [key]],
  [sign.keyPair.fromSecretKey, [signer.secretKey]],
];

test('every argument refuses what is not a usable Uint8Array', async () => {
  for (const [call, args] of CALLS) {
    for (const [index, { length }] of args.entries()) {
      for (const value of [...notBytes(length), 'x'.repeat(length)]) {
        await assert.rejects(async () => call(...args.with(index, value)), {
          name: 'TypeError',
          ...coded('CRYPTO_TYPE'),
        });
      }
    }
  }
  for (const password of notBytes(8)) {
    assert.throws(() => bcrypt.hashSync(password, 4), coded('CRYPTO_TYPE'));
    await assert.rejects(bcrypt.verify(password, hash), coded('CRYPTO_TYPE'));
  }
});

test('a wrong type is reported before a weak key', () => {
  const weak = new Uint8Array(32);
  for (const call of [naclDropIn.box, naclDropIn.box.open]) {
    assert.throws(() => call([1], nonce, weak, key), coded('CRYPTO_TYPE'));
    assert.throws(() => call(message, [1], weak, key), coded('CRYPTO_TYPE'));
  }
});

test('keys and nonces refuse other lengths', async () => {
  for (const [call, args] of CALLS) {
    for (const [index, { length }] of args.entries()) {
      for (const wrong of length <= 64 ? [0, length - 1, length + 1] : []) {
        await assert.rejects(async () => call(...args.with(index, new Uint8Array(wrong))), coded('CRYPTO_LENGTH'));
      }
    }
  }
  for (const length of [-1, 1.5, NaN, 2 ** 31]) assert.throws(() => randomBytes(length), coded('CRYPTO_LENGTH'));
});

test('a secret key whose halves do not match signs nothing, since two such signatures would reveal it', () => {
  const mixed = Uint8Array.of(...signer.secretKey.subarray(0, 32), ...sign.keyPair().publicKey);
  for (const call of [sign, sign.detached]) assert.throws(() => call(message, mixed), coded('CRYPTO_KEY_PAIR'));
});

test('an output that is one byte short is refused, and not written to', () => {
  const memory = new Uint8Array(400);
  assert.throws(() => secretbox.into(memory.subarray(0, 315), message, nonce, key), /at least 316 bytes long, not 315/);
  assert.throws(() => secretbox.open.into(memory.subarray(0, 299), sealed, nonce, key), coded('CRYPTO_LENGTH'));
  assert.deepEqual(memory, new Uint8Array(400));
});

test('an array that lies about itself is read at its real length', async () => {
  class Liar extends Uint8Array {}
  for (const name of ['length', 'byteLength', 'byteOffset', 'buffer', 'constructor']) {
    Object.defineProperty(Liar.prototype, name, { get: () => assert.fail(`read ${name}`) });
  }
  const args = [message, nonce, key].map((bytes) => new Liar(bytes));
  assert.deepEqual(secretbox(...args), sealed);
  assert.deepEqual(await secretbox.async(...args), sealed);
  assert.equal(bcrypt.verifySync(new Liar([97]), hash), true);
  const shortKey = Object.defineProperty(new Uint8Array(1), 'length', { value: 32 });
  assert.throws(() => secretbox(message, nonce, shortKey), coded('CRYPTO_LENGTH'));
});

test('an output may overlap the input, the nonce and the key, anywhere', () => {
  const offsets = fc.tuple(fc.nat(500), fc.nat(180), fc.boolean(), fc.boolean());
  const property = fc.property(offsets, ([outAt, inputAt, opening, isShared]) => {
    const [operation, input, expected] = opening ? [secretbox.open, sealed, message] : [secretbox, message, sealed];
    const memory = new Uint8Array(isShared ? new SharedArrayBuffer(900) : 900);
    const place = (bytes, at) => (memory.set(bytes, at), memory.subarray(at, at + bytes.length));
    const args = [place(input, inputAt), place(nonce, 500), place(key, 525)];
    const after = memory.slice();
    after.set(expected, outAt);
    assert.equal(operation.into(memory.subarray(outAt), ...args), expected.length);
    assert.deepEqual(memory.slice(), after);
  });
  fc.assert(property, { seed: 7, numRuns: 400 });

  const forged = sealed.with(0, sealed[0] ^ 1);
  const inPlace = forged.slice();
  assert.equal(secretbox.open.into(inPlace, inPlace, nonce, key), null);
  assert.deepEqual(inPlace, forged);
});

test('shared and resizable arrays give the same bytes', async () => {
  const growable = (bytes) => shared(bytes, { maxByteLength: 4096 });
  const resizable = (bytes) => {
    const copy = new Uint8Array(new ArrayBuffer(0, { maxByteLength: 4096 }));
    copy.buffer.resize(bytes.length);
    copy.set(bytes);
    return copy;
  };
  for (const move of [(bytes) => shared(bytes), growable, resizable]) {
    assert.deepEqual(secretbox(...[message, nonce, key].map(move)), sealed);
    assert.deepEqual(await secretbox.open.async(...[sealed, nonce, key].map(move)), message);
    assert.deepEqual(box.before(move(publicKey), move(key)), box.before(publicKey, key));
    assert.equal(naclDropIn.verify(move(message), message), true);
    assert.deepEqual(naclDropIn.hash(move(message)), naclDropIn.hash(message));
    assert.deepEqual(sign.detached(move(message), move(signer.secretKey)), signature);
    assert.equal(sign.detached.verify(...[message, signature, signer.publicKey].map(move)), true);
    assert.deepEqual(sign.open(move(sign(move(message), signer.secretKey)), signer.publicKey), message);
    assert.equal(await bcrypt.verify(move(Uint8Array.of(97)), hash), true);
  }
});

test('a box that another thread is changing opens to the true message or to null', async () => {
  const plain = new Uint8Array(200_000);
  const racing = shared(secretbox(plain, nonce, key));
  const flip = `const { workerData: box, parentPort } = require('node:worker_threads');
    parentPort.postMessage('flipping');
    for (const end = Date.now() + 20000; Date.now() < end; ) Atomics.xor(box, box.length - 1, 1);`;
  const worker = new Worker(flip, { eval: true, workerData: racing });
  try {
    await once(worker, 'message');
    const seen = { opened: 0, refused: 0 };
    for (const end = Date.now() + 15_000; Math.min(seen.opened, seen.refused) < 50 && Date.now() < end;) {
      const opened = secretbox.open(racing, nonce, key);
      if (opened) assert.equal(opened.at(-1), 0);
      seen[opened ? 'opened' : 'refused']++;
    }
    assert.ok(seen.opened > 0 && seen.refused > 0);
  } finally {
    await worker.terminate();
  }
});

test('async calls copy their inputs before they return', async () => {
  const inputs = [message, nonce, key, Uint8Array.of(97)].map((bytes) => bytes.slice());
  const results = Promise.all([secretbox.async(...inputs.slice(0, 3)), bcrypt.verify(inputs[3], hash)]);
  for (const bytes of inputs) structuredClone(bytes.fill(0).buffer, { transfer: [bytes.buffer] });
  assert.deepEqual(await results, [sealed, true]);
});

test('a result shares its buffer with nothing else', () => {
  for (const length of [0, 10, 5000, 50_000]) {
    const boxed = secretbox(new Uint8Array(length), nonce, key);
    for (const result of [boxed, secretbox.open(boxed, nonce, key), box.keyPair().secretKey]) {
      assert.equal(result.buffer.byteLength, result.length);
      assert.equal(Object.getPrototypeOf(result), Uint8Array.prototype);
    }
  }
});

test('a malformed hash is an error that does not repeat the text', async () => {
  const edits = fc.tuple(fc.nat(60), fc.nat(3), fc.string({ unit: 'binary', maxLength: 3 }));
  const property = fc.property(edits, ([at, cut, text]) => {
    const edited = hash.slice(0, at) + text + hash.slice(at + cut);
    try {
      assert.equal(bcrypt.verifySync('a', edited, { timeoutMs: 5000 }), edited.slice(3) === hash.slice(3));
    } catch (error) {
      assert.equal(error.code, 'ERR_STANCHION_BCRYPT_FORMAT');
    }
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
  for (const text of [
    '',
    'hunter2',
    `${hash}\n`,
    hash.slice(0, 29),
    hash.replace('2b', '2x'),
    hash.replace('04', '32'),
  ]) {
    await assert.rejects(bcrypt.verify('a', text), coded('BCRYPT_FORMAT'));
  }
  assert.throws(
    () => bcrypt.verifySync(hash, 'hunter2'),
    (error) => /order of the arguments/.test(error.message) && !error.stack.includes('hunter2'),
  );
});

test('bad options are named', async () => {
  for (const [options, pattern] of [
    [{ timeout: 5 }, /no option "timeout".*timeoutMs/],
    [{ timeoutMs: 0 }, /timeoutMs must be above 0/],
    [{ timeoutMs: '5' }, /timeoutMs must be a number, not a string/],
    [{ legacyTruncation: 'no' }, /legacyTruncation must be a boolean/],
    [{ signal: new AbortController() }, /signal must be an AbortSignal, not an AbortController/],
    [() => {}, /options must be an object, not a function/],
  ]) {
    await assert.rejects(bcrypt.hash('a', 4, options), { message: pattern, code: /^ERR_STANCHION_CRYPTO_/ });
  }
  assert.throws(() => bcrypt.hashSync('a', 4, { signal: AbortSignal.abort() }), /no option "signal"/);
  assert.throws(() => bcrypt.configure({ threads: 0 }), coded('CRYPTO_OPTION'));
  assert.throws(() => bcrypt.genSalt(4, '2x'), coded('CRYPTO_OPTION'));
});
