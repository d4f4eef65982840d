// Calls that go to the helper, or are split into steps, give what plain Node gives.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { resultOf } from './program.mjs';

async function exercise() {
  const crypto = require('node:crypto');
  const zlib = require('node:zlib');
  const childProcess = require('node:child_process');
  const storage = new (require('node:async_hooks').AsyncLocalStorage)();
  // Under Stanchion every call is now judged risky, though it has all the time it needs.
  const worth = require.cache[Object.keys(require.cache).find((file) => file.endsWith('helper/worth.js'))];
  const client = worth && worth.require('./client.js');
  if (worth)
    Object.assign(worth.exports, {
      helperFor: (ms) => (ms > 0 ? client : undefined),
      isRisky: () => true,
      unstoppableMs: () => 0.5,
    });

  const log = {};
  const digest = (bytes) =>
    `${bytes.constructor.name} ${crypto.createHash('sha1').update(new Uint8Array(bytes)).digest('hex')}`;
  const failure = (error) => ({ type: error.name, code: error.code, message: error.message });
  async function both(title, module, name, args, show = digest) {
    if (!module[name]) return;
    const answer =
      (resolve) =>
      (error, ...values) =>
        resolve([storage.getStore(), error ? failure(error) : [String(error), show(...values)]]);
    log[title] = await new Promise((resolve) => storage.run(title, module[name], ...args, answer(resolve))).catch(
      (error) => ['thrown', failure(error)],
    );
    log[`${title} sync`] = await (async () => show(module[`${name}Sync`](...args)))().catch(failure);
  }

  await both('pbkdf2', crypto, 'pbkdf2', ['pässword', new Uint16Array([1, 2]), 100, 40, 'sha512']);
  await both('pbkdf2 bad digest', crypto, 'pbkdf2', ['p', 's', 100, 40, 'nope']);
  await both('pbkdf2 bad salt', crypto, 'pbkdf2', ['p', 5, 100, 40, 'sha1']);
  await both('scrypt', crypto, 'scrypt', ['p', new ArrayBuffer(4), 16, { cost: 64, r: 2, unused() {} }]);
  await both('scrypt defaults', crypto, 'scrypt', ['p', 's', 16]);
  await both('scrypt two costs', crypto, 'scrypt', ['p', 's', 16, { cost: 64, N: 64 }]);
  await both('scrypt too large', crypto, 'scrypt', ['p', 's', 16, { N: 2 ** 20 }]);
  const argon = { message: 'p', nonce: Buffer.alloc(16), parallelism: 2, tagLength: 32, memory: 64, passes: 2 };
  await both('argon2', crypto, 'argon2', ['argon2id', argon]);
  await both('argon2 short nonce', crypto, 'argon2', ['argon2id', { ...argon, nonce: 'x' }]);
  await both('checkPrime', crypto, 'checkPrime', [2n ** 127n - 1n], String);
  await both('checkPrime composite', crypto, 'checkPrime', [Buffer.of(1, 0), { checks: 3 }], String);
  await both('generatePrime', crypto, 'generatePrime', [64], (prime) => [prime.constructor.name, prime.byteLength]);
  await both(
    'generatePrime with add',
    crypto,
    'generatePrime',
    [64, { add: 2n ** 20n, rem: 3n, bigint: true }],
    (prime) => String(prime % 2n ** 20n),
  );
  await both('generatePrime bad option', crypto, 'generatePrime', [64, { safe: 1 }]);
  const showPair = (first, second) => {
    const { publicKey, privateKey } = second ? { publicKey: first, privateKey: second } : first;
    const show = (key) =>
      typeof key === 'string'
        ? key.split('\n')[0]
        : [key.type, key.asymmetricKeyType, require('node:util').inspect(key.asymmetricKeyDetails)];
    return [show(publicKey), show(privateKey)];
  };
  await both('rsa', crypto, 'generateKeyPair', ['rsa', { modulusLength: 768, publicExponent: 3 }], showPair);
  await both(
    'rsa-pss',
    crypto,
    'generateKeyPair',
    ['rsa-pss', { modulusLength: 768, hashAlgorithm: 'sha256' }],
    showPair,
  );
  await both('dsa', crypto, 'generateKeyPair', ['dsa', { modulusLength: 1024, divisorLength: 160 }], showPair);
  const privateKeyEncoding = { type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'p' };
  await both('rsa encoded', crypto, 'generateKeyPair', ['rsa', { modulusLength: 768, privateKeyEncoding }], showPair);
  await both('rsa bad encoding', crypto, 'generateKeyPair', [
    'rsa',
    { modulusLength: 768, publicKeyEncoding: { format: 'x' } },
  ]);
  log.promisified = Object.keys(await promisify(crypto.generateKeyPair)('rsa', { modulusLength: 512 }));
  const group = new crypto.DiffieHellman(crypto.getDiffieHellman('modp14').getPrime('hex'), 'hex');
  log.diffieHellman = [
    group instanceof crypto.DiffieHellman,
    group.verifyError,
    crypto.createDiffieHellman(512).getPrime().length,
  ];

  const filled = (bytes) => [
    bytes.length,
    bytes.indexOf(Buffer.alloc(16), 16),
    [...bytes.subarray(0, 8)].some(Boolean),
  ];
  await both('randomFill', crypto, 'randomFill', [new Uint32Array(3e6), 2], (words) =>
    filled(Buffer.from(words.buffer)),
  );
  await both('randomFill too far', crypto, 'randomFill', [Buffer.alloc(9e6), 1, 9e6]);
  log.randomBytes = [filled(crypto.randomBytes(9e6)), filled(await promisify(crypto.randomBytes)(9e6))];
  await both('generateKey', crypto, 'generateKey', ['hmac', { length: 8 * 5e6 }], (key) => filled(key.export()));

  const { subtle } = crypto;
  const showKey = async (key) => [
    key.type,
    key.algorithm,
    key.usages,
    key.extractable,
    key.type === 'secret' && digest(await subtle.exportKey('raw', key)),
  ];
  const derivations = [['PBKDF2', 'raw', { salt: Buffer.of(1), iterations: 50, hash: { name: 'SHA-384' } }]];
  if (crypto.argon2)
    derivations.push(['Argon2id', 'raw-secret', { nonce: argon.nonce, parallelism: 2, memory: 64, passes: 2 }]);
  for (const [name, format, parameters] of derivations) {
    const algorithm = { name, ...parameters };
    const key = await subtle.importKey(format, Buffer.from('p'), name, false, ['deriveBits', 'deriveKey']);
    const deriveOnly = await subtle.importKey(format, Buffer.from('p'), name, false, ['deriveKey']);
    log[name] = [
      await subtle.deriveBits(algorithm, key, 256).then(digest),
      await subtle.deriveBits(algorithm, key, 255).catch(failure),
      await subtle.deriveBits(algorithm, deriveOnly, 256).catch(failure),
      await subtle.deriveKey(algorithm, deriveOnly, { name: 'AES-GCM', length: 192 }, true, ['encrypt']).then(showKey),
      await subtle.deriveKey(algorithm, key, { name: 'HMAC', hash: 'SHA-512' }, true, ['sign']).then(showKey),
    ];
  }
  const rsa = { name: 'RSA-OAEP', modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: 'SHA-256' };
  const pair = await subtle.generateKey(rsa, false, ['encrypt', 'decrypt']);
  const echo = await subtle.decrypt(rsa, pair.privateKey, await subtle.encrypt(rsa, pair.publicKey, Buffer.of(7)));
  log.subtleKeys = [
    await showKey(pair.publicKey),
    await showKey(pair.privateKey),
    digest(echo),
    await subtle.generateKey(rsa, false, ['sign']).catch(failure),
  ];

  const text = Array.from({ length: 30_000 }, (_, index) => (index * index) % 977).join(' ');
  const options = { level: 3, params: {}, flushNothing() {} };
  for (const [pack, unpack] of [
    ['gzip', 'gunzip'],
    ['deflate', 'unzip'],
    ['deflateRaw', 'inflateRaw'],
    ['brotliCompress', 'brotliDecompress'],
    ['zstdCompress', 'zstdDecompress'],
  ]) {
    if (!zlib[pack]) continue;
    const packed = zlib[`${pack}Sync`](text);
    await both(pack, zlib, pack, [text, options]);
    await both(`${pack} info`, zlib, pack, ['text', { info: true }], ({ buffer, engine }) => [
      digest(buffer),
      engine.bytesWritten,
    ]);
    await both(`${pack} bad option`, zlib, pack, [text, { chunkSize: 1 }]);
    await both(`${pack} bad input`, zlib, pack, [{ byteLength: 5 }]);
    await both(unpack, zlib, unpack, [packed]);
    await both(`${unpack} truncated`, zlib, unpack, [packed.subarray(0, -9)]);
    await both(`${unpack} own cap`, zlib, unpack, [packed, { maxOutputLength: 100_000 }]);
    const stream = zlib[`create${pack[0].toUpperCase()}${pack.slice(1)}`]().end(text);
    log[`${pack} stream`] = String(zlib[`${unpack}Sync`](Buffer.concat(await stream.toArray()))) === text;
  }

  const run = (name, ...args) => {
    try {
      const result = childProcess[name](...args);
      return name === 'spawnSync'
        ? [result.status, result.signal, String(result.stdout), result.error?.code]
        : String(result);
    } catch (error) {
      return [failure(error), error.status, error.signal];
    }
  };
  log.children = [
    run('execSync', 'echo a'),
    run('execSync', 'exit 3', null),
    run('execFileSync', 'echo', ['b'], { encoding: 'hex' }),
    run('execFileSync', 'cat', { input: 'c' }),
    run('execFileSync', 'echo', null, null),
    run('spawnSync', 'sleep', ['5'], { timeout: 20 }),
    run('spawnSync', './missing'),
    run('spawnSync', 'echo', ['d'], null),
    run('spawnSync', 'echo', 'not a list'),
    run('spawnSync', 'echo', [], { timeout: -1 }),
  ];
  return { log, usedHelper: threads('stanchion-help') > 0 };
}

test('crypto, zlib and child processes match plain Node', async () => {
  const timeouts = { callback: '30s', task: '30s' };
  const [plain, guarded] = await Promise.all([false, true].map((guarded) => resultOf(exercise, { guarded, timeouts })));
  assert.ok(guarded.usedHelper);
  for (const [title, expected] of Object.entries(plain.log))
    assert.deepEqual({ [title]: guarded.log[title] }, { [title]: expected });
});

test('a long chunk is flushed once, though it is compressed in slices', async () => {
  const compress = async () => {
    const zlib = require('node:zlib');
    const { Z_SYNC_FLUSH, Z_FINISH } = zlib.constants;
    const text = Buffer.alloc(1e6, 'some text ');
    const results = [];
    for (const flush of [Z_SYNC_FLUSH, Z_FINISH]) {
      const stream = zlib.createGzip({ level: 9, flush });
      stream.write(text, () => stream.end());
      const packed = Buffer.concat(await stream.toArray());
      results.push([zlib.gunzipSync(packed).length, packed.toString('latin1').split('\0\0\xff\xff').length]);
    }
    return results;
  };
  const timeouts = { task: '5s' };
  assert.deepEqual(await resultOf(compress, { timeouts }), await resultOf(compress, { guarded: false }));
});
