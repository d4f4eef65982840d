const crypto = require('node:crypto');
const { everyForm, viaCallback } = require('./forms.cjs');

const { subtle } = crypto;
const forms = (name, note, ...args) => everyForm('crypto', crypto, name, () => args, note);
const sync = (run) => ({ sync: true, run });
const salt = Buffer.alloc(16);
const MERSENNE_PRIME = 2n ** 9689n - 1n;
const PBKDF2 = { name: 'PBKDF2', salt, iterations: 2e9, hash: 'SHA-256' };
const ARGON2 = { nonce: salt, parallelism: 1, memory: 4096, passes: 1e8 };
const MOST_BYTES = 2 ** 31 - 1;

const withKey = (name, format, run) => ({
  prepare: () => subtle.importKey(format, salt, name, false, ['deriveBits', 'deriveKey']),
  run,
});

module.exports = {
  ...forms('pbkdf2', '', 'password', salt, 2e9, 32, 'sha256'),
  ...forms('pbkdf2', 'with a long key', 'password', salt, 1000, 1e8, 'sha1'),
  ...forms('scrypt', '', 'password', salt, 32, { N: 16384, p: 10_000 }),
  ...forms('argon2', '', 'argon2id', { ...ARGON2, message: 'password', tagLength: 32 }),
  ...forms('generatePrime', '', 8192, { safe: true }),
  ...forms('checkPrime', '', MERSENNE_PRIME),
  ...forms('generateKeyPair', 'RSA', 'rsa', { modulusLength: 16384 }),
  ...forms('generateKeyPair', 'DSA', 'dsa', { modulusLength: 10_000 }),
  ...forms('generateKeyPair', 'DH', 'dh', { primeLength: 8192 }),
  ...everyForm('crypto', crypto, 'randomFill', () => [Buffer.allocUnsafeSlow(MOST_BYTES)]),
  'crypto.randomBytes': { run: () => viaCallback(crypto.randomBytes, MOST_BYTES) },
  'crypto.randomBytes with no callback': sync(() => crypto.randomBytes(MOST_BYTES)),
  'crypto.createDiffieHellman': sync(() => crypto.createDiffieHellman(8192)),
  'crypto.createDiffieHellman with a prime': sync(() =>
    crypto.createDiffieHellman(MERSENNE_PRIME.toString(16).padStart(2424, '0'), 'hex'),
  ),
  'new crypto.DiffieHellman': sync(() => new crypto.DiffieHellman(8192)),
  'subtle.deriveBits': withKey('PBKDF2', 'raw', (key) => subtle.deriveBits(PBKDF2, key, 256)),
  'subtle.deriveKey': withKey('PBKDF2', 'raw', (key) =>
    subtle.deriveKey(PBKDF2, key, { name: 'AES-GCM', length: 256 }, false, ['encrypt']),
  ),
  ...(crypto.argon2 && {
    'subtle.deriveBits with Argon2': withKey('Argon2id', 'raw-secret', (key) =>
      subtle.deriveBits({ name: 'Argon2id', ...ARGON2 }, key, 256),
    ),
  }),
  'subtle.generateKey': {
    run: () =>
      subtle.generateKey(
        { name: 'RSA-PSS', modulusLength: 16384, publicExponent: Uint8Array.of(1, 0, 1), hash: 'SHA-256' },
        true,
        ['sign'],
      ),
  },
};
