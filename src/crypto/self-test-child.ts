// Prints, as JSON, whether stanchion/crypto gives the right answers on this CPU and stops when told to.
import assert from 'node:assert/strict';
import { createPrivateKey, createPublicKey, verify } from 'node:crypto';
import type { Coverage } from '../kernel/coverage.js';
import { Status } from './backend.js';
import { sign } from './drop-in/tweetnacl.js';
import { bcrypt, box, secretbox } from './index.js';
import { backend } from './node/backend.js';

const KNOWN_HASH = '$2b$04$abcdefghijklmnopqrstuuM6ScCT2AhAYb/D9LF6XvOPBwS9cn5La';
const KNOWN_BOX = 'f6a2679e7445b9b30f903a81e63fcbff950c';
const X25519_PKCS8_PREFIX = Buffer.from('302e020100300506032b656e04220420', 'hex');
const [nonce, key] = [Buffer.alloc(24, 2), Buffer.alloc(32, 1)];

const CHECKS: Record<string, () => Promise<string>> = {
  async bcrypt() {
    assert.equal(bcrypt.hashSync('Passw\0rd123', KNOWN_HASH), KNOWN_HASH);
    const passwords = Array.from({ length: 16 }, (_, index) => (index % 2 ? 'Passw' : 'Passw\0rd123'));
    const verdicts = await Promise.all(passwords.map((password) => bcrypt.verify(password, KNOWN_HASH)));
    assert.ok(verdicts.every((verdict, index) => verdict === (index % 2 === 0)));
    const { threads, queueLimit } = bcrypt.configure();
    return `its own pool (threads: ${threads}, queue: ${queueLimit})`;
  },

  async 'Stopping a cost-31 hash'() {
    const timedOut = { name: 'TimeoutError' };
    assert.throws(() => bcrypt.hashSync('', 31, { timeoutMs: 10 }), timedOut);
    await assert.rejects(bcrypt.hash('', 31, { timeoutMs: 10 }), timedOut);
    return 'Sync and async';
  },

  async 'secretbox and box'() {
    const sealed = Buffer.from(secretbox(Buffer.from('hi'), nonce, key));
    assert.equal(sealed.toString('hex'), KNOWN_BOX);
    assert.equal(secretbox.open(sealed.reverse(), nonce, key), null);

    const [mine, theirs] = [box.keyPair(), box.keyPair()];
    const inOpenSsl = createPrivateKey({
      key: Buffer.concat([X25519_PKCS8_PREFIX, mine.secretKey]),
      format: 'der',
      type: 'pkcs8',
    });
    assert.ok(createPublicKey(inOpenSsl).export({ format: 'der', type: 'spki' }).subarray(-32).equals(mine.publicKey));
    const message = Buffer.alloc(5000, 'long enough for the SIMD code');
    const boxed = box(message, nonce, theirs.publicKey, mine.secretKey);
    assert.ok(message.equals((await box.open.async(boxed, nonce, mine.publicKey, theirs.secretKey))!));
    return backend.accelerated() === Status.Ok ? 'X25519 in assembly' : 'X25519 in portable code, which is slower';
  },

  async Signatures() {
    const { publicKey, secretKey } = sign.keyPair();
    const signature = sign.detached(nonce, secretKey);
    const jwk = { kty: 'OKP', crv: 'Ed25519', x: Buffer.from(publicKey).toString('base64url') };
    assert.ok(verify(null, nonce, createPublicKey({ key: jwk, format: 'jwk' }), signature));
    assert.ok(sign.detached.verify(nonce, signature, publicKey) && !sign.detached.verify(key, signature, publicKey));
    return 'Ed25519';
  },
};

async function main(): Promise<void> {
  const results: Coverage[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    try {
      results.push({ status: 'covered', name, detail: await check() });
    } catch (error) {
      results.push({ status: 'failed', name, detail: (error as Error).message });
    }
  }
  console.log(JSON.stringify(results));
}

void main();
