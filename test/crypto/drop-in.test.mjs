import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bcryptDropIn as ours, coded, naclDropIn, requirePeer } from './product.mjs';

const theirs = requirePeer('bcrypt');
const nacl = requirePeer('tweetnacl');

const salt = '$2b$04$abcdefghijklmnopqrstuu';
const hash = theirs.hashSync('secret', salt);

/** How a call ends, with random salts blanked out. */
async function ending(call, args) {
  const plain = (value) =>
    typeof value === 'string' && !value.includes('abcdefgh') ? [value.slice(0, 7), value.length] : value;
  let result;
  try {
    result = call(...args);
  } catch {
    return 'throws';
  }
  return result instanceof Promise
    ? result.then(
        (value) => ({ resolves: plain(value) }),
        () => 'rejects',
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
    [undefined, 4],
    [5, 4],
  ],
  compare: [
    ...['secret', Buffer.from('secret'), 'wrong', '', null, 5].map((data) => [data, hash]),
    ...['', 'nonsense', salt, `${hash} `, hash.replace('uu', 'uv'), null, 5].map((text) => ['secret', text]),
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
  assert.equal(ours.getRounds(hash), 4);
  assert.throws(() => ours.getRounds('nonsense'), coded('BCRYPT_FORMAT'));
  await assert.rejects(ours.hash('secret', 4, 'not a callback'), coded('CRYPTO_TYPE'));
});

test('rounds that the bcrypt package turns into days of work are refused', () => {
  for (const rounds of [-1, 32]) {
    assert.equal(theirs.getRounds(theirs.genSaltSync(rounds)), 31);
    assert.throws(() => ours.genSaltSync(rounds), coded('BCRYPT_COST'));
  }
});

test('the TweetNaCl entry has every member of the parts that it replaces', () => {
  const assertCovers = (own, original, name) => {
    if (typeof original !== 'function') return assert.equal(own, original, name);
    assert.equal(typeof own, 'function', name);
    for (const member of Object.keys(original)) assertCovers(own[member], original[member], `${name}.${member}`);
  };
  for (const name of ['box', 'secretbox', 'scalarMult', 'randomBytes', 'verify']) {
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
