import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { bcrypt, bcryptDropIn as ours, coded, naclDropIn, randomBytes, requirePeer } from './product.mjs';

const theirs = requirePeer('bcrypt');
const nacl = requirePeer('tweetnacl');

const salt = '$2b$04$abcdefghijklmnopqrstuu';
const hash = theirs.hashSync('secret', salt);

/** How a call ends, with its error's text, and with random salts blanked out. */
async function ending(call, args) {
  const plain = (value) =>
    typeof value === 'string' && !value.includes('abcdefgh') ? [value.slice(0, 7), value.length] : value;
  let result;
  try {
    result = call(...args);
  } catch (error) {
    return { throws: String(error) };
  }
  return result instanceof Promise
    ? result.then(
        (value) => ({ resolves: plain(value) }),
        (error) => ({ rejects: String(error) }),
      )
    : plain(result);
}

/** A callback must be called later, and the call itself must return nothing. */
const withCallback =
  (call) =>
  (...args) =>
    new Promise((resolve, reject) => {
      const state = { returned: false };
      state.returned =
        call(...args, (error, value) => (error ? reject(error) : resolve(state.returned && value))) === undefined;
    });

const ARGUMENTS = {
  genSalt: [[], [5], [0], [1], [NaN], [5.9], [null], [5, 'a'], [5, 'y'], ['5']],
  hash: [
    ...['', 'secret', 'pässwörd 😀', '\ud800', 'a\0b', 'x'.repeat(300), Buffer.from([255, 0, 1])].map((data) => [
      data,
      salt,
    ]),
    ...[4, 1, hash, `${salt}extra`, salt.replace('2b', '2a'), salt.replace(/u$/, 'v')].map((setting) => [
      'secret',
      setting,
    ]),
    ...['', 'salt', '10', null, undefined, {}].map((setting) => ['secret', setting]),
    ...['$2$04$abcdefghijklmnopqrstuu', '$2b$03$abcdefghijklmnopqrstuu', salt.slice(0, -1)].map((setting) => [
      'secret',
      setting,
    ]),
    [],
    ['secret'],
    [undefined, 4],
    [5, 4],
  ],
  compare: [
    ...['secret', Buffer.from('secret'), 'wrong', '', null, 5].map((data) => [data, hash]),
    ...['', 'nonsense', salt, `${hash} `, hash.replace('uu', 'uv'), null, 5].map((text) => ['secret', text]),
    ['secret', `${hash}\0\0\0\0`],
    [],
    ['secret'],
    [undefined, ''],
  ],
};

for (const [name, cases] of Object.entries(ARGUMENTS)) {
  test(`${name} ends as the bcrypt package's does: Sync, as a promise and with a callback`, async () => {
    const forms = (module) => [module[`${name}Sync`], module[name], withCallback(module[name])];
    for (const args of cases) {
      for (const [index, form] of forms(ours).entries()) {
        assert.deepEqual(
          await ending(form, args),
          await ending(forms(theirs)[index], args),
          `form ${index}: ${JSON.stringify(args)}`,
        );
      }
    }
  });
}

test('the bcrypt entry has every export of the package, by name and by default', async () => {
  for (const name of Object.keys(theirs))
    assert.deepEqual([typeof ours[name], ours.default[name]], ['function', ours[name]]);
  for (const text of [hash, salt, '$2$12$', '$2y$31$x', '$2b$00$', '$2b$', '', 'nonsense', null, 5])
    assert.deepEqual(await ending(ours.getRounds, [text]), await ending(theirs.getRounds, [text]));
  const badCallback = ['secret', hash, 'not a callback'];
  assert.deepEqual(await ending(ours.compare, badCallback), await ending(theirs.compare, badCallback));
  assert.throws(() => ours.getRounds('nonsense'), coded('BCRYPT_FORMAT'));
  await assert.rejects(ours.hash('secret', 4, 'not a callback'), coded('CRYPTO_TYPE'));
});

test('rounds that the bcrypt package turns into days of work are refused', () => {
  for (const rounds of [-1, 32]) {
    assert.equal(theirs.getRounds(theirs.genSaltSync(rounds)), 31);
    assert.throws(() => ours.genSaltSync(rounds), coded('BCRYPT_COST'));
  }
});

test('a burst waits its turn, where the main entry point refuses it', async () => {
  const { queueLimit } = bcrypt.configure();
  bcrypt.configure({ queueLimit: 1 });
  try {
    const burst = (module) =>
      Array.from({ length: 40 }, () => module.compare('secret', hash).catch(({ code }) => code));
    assert.ok((await Promise.all(burst(bcrypt))).includes('ERR_STANCHION_BCRYPT_QUEUE_FULL'));
    assert.deepEqual(await Promise.all(burst(ours)), Array(40).fill(true));
  } finally {
    bcrypt.configure({ queueLimit });
  }
});

test('whatever bcrypt, bcryptjs or the main entry point stored verifies, and a changed password does not', async () => {
  const bcryptjs = requirePeer('bcryptjs');
  const units = fc.constantFrom('a', 'b', '\0', 'é', '€', '\ud83d', '\ude00', '\ufffd');
  const padding = fc.oneof(
    fc.nat(3),
    fc.integer({ min: 60, max: 75 }),
    fc.integer({ min: 240, max: 335 }),
    fc.constant(511),
  );
  const check = async (start, length, version) => {
    const password = start + '0123456789'.repeat(60).slice(0, length);
    const setting = salt.replace('2b', version);
    const stored = new Set([bcryptjs.hashSync(password, setting)]);
    if (version !== '2') stored.add(bcrypt.hashSync(password, setting, { legacyTruncation: true }));
    if (version !== '2y') {
      const expected = theirs.hashSync(password, setting);
      assert.equal(await ours.hash(Buffer.from(password), setting), expected);
      stored.add(expected);
    }
    for (const text of stored) {
      assert.deepEqual([ours.compareSync(password, text), await ours.compare(password, text)], [true, true]);
      assert.equal(await ours.compare(`x${password}`, text), false);
    }
  };
  const versions = ['2', '2a', '2b', '2y'];
  const examples = versions.flatMap((version) => [0, 254, 255, 256, 257].map((length) => ['', length, version]));
  const property = fc.asyncProperty(
    fc.string({ unit: units, maxLength: 5 }),
    padding,
    fc.constantFrom(...versions),
    check,
  );
  await fc.assert(property, { seed: 72, numRuns: 60, examples });
});

test('a hash verifies in which bcryptjs 2 joined two low surrogates', () => {
  assert.equal(
    ours.compareSync('a\udc00\udfffb', '$2a$04$abcdefghijklmnopqrstuuBve1idtV9gF6lf8FmHjbx3xeEizL43m'),
    true,
  );
});

test('a password that only begins like the stored one is refused', async () => {
  const long = 'x'.repeat(255);
  for (const [offered, stored, version] of [
    ['secret\0more', 'secret', '2a'],
    [`secret\0${long}`.slice(0, 262), 'secret', '2b'],
    ['\ud800', '\ud801', '2b'],
  ]) {
    const text = requirePeer('bcryptjs').hashSync(stored, salt.replace('2b', version));
    assert.equal(await ours.compare(offered, text), false);
  }
});

test('setPRNG decides random bytes and new keys as it does in TweetNaCl, and not those of the main entry point', () => {
  const drawn = (module) => {
    let next = 0;
    module.setPRNG((bytes, length) => bytes.set(Array.from({ length }, () => next++)));
    try {
      assert.notDeepEqual(
        randomBytes(16),
        Uint8Array.from({ length: 16 }, (_, index) => index),
      );
      return [module.randomBytes(5), module.box.keyPair(), module.sign.keyPair()];
    } finally {
      module.setPRNG((bytes, length) => bytes.set(randomBytes(length)));
    }
  };
  assert.deepEqual(drawn(naclDropIn), drawn(nacl));
  assert.throws(() => naclDropIn.setPRNG(), coded('CRYPTO_TYPE'));
});

test('the TweetNaCl entry has every member but lowlevel', () => {
  const assertCovers = (own, original, name) => {
    if (typeof original !== 'function') return assert.equal(own, original, name);
    assert.equal(typeof own, 'function', name);
    for (const member of Object.keys(original)) assertCovers(own[member], original[member], `${name}.${member}`);
  };
  for (const name of Object.keys(nacl).filter((member) => member !== 'lowlevel')) {
    assertCovers(naclDropIn[name], nacl[name], name);
    assert.equal(naclDropIn.default[name], naclDropIn[name]);
  }
});

test('TweetNaCl and the drop-in talk to each other', () => {
  for (const [sender, receiver] of [
    [nacl, naclDropIn],
    [naclDropIn, nacl],
  ]) {
    const [from, to] = [sender.box.keyPair(), receiver.box.keyPair()];
    const [message, nonce] = [sender.randomBytes(100), sender.randomBytes(sender.box.nonceLength)];
    const sealed = sender.box(message, nonce, to.publicKey, from.secretKey);
    assert.deepEqual(receiver.box.open(sealed, nonce, from.publicKey, to.secretKey), message);
    assert.equal(receiver.box.open(sealed, nonce, to.publicKey, to.secretKey), null);
    assert.deepEqual(receiver.scalarMult.base(from.secretKey), from.publicKey);
  }
  for (const pair of [
    [
      [1, 2],
      [1, 2],
    ],
    [
      [1, 2],
      [1, 3],
    ],
    [[1], [1, 2]],
    [[], []],
  ]) {
    const arrays = pair.map((bytes) => new Uint8Array(bytes));
    assert.equal(naclDropIn.verify(...arrays), nacl.verify(...arrays));
  }
});
