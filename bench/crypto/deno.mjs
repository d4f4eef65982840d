// On Deno, against the pure JavaScript packages: a 36-character alphabet repeated 1,000 to 2,000 times, 15 runs each.
// deno.mjs PACKAGE COST
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { comparing, repeated } from './compare.mjs';

const entry = pathToFileURL(`${Deno.args[0]}/dist/crypto/deno/index.mjs`);
const { bcrypt, box, randomBytes, secretbox } = await import(entry.href);
const requirePeer = createRequire(new URL('packages/', import.meta.url));
const bcryptjs = requirePeer('bcryptjs');
const nacl = requirePeer('tweetnacl');

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';
const texts = [1000, 1500, 2000].map((repeats) => ALPHABET.repeat(repeats));
const rounds = 15;
const label = (name, text) => `${name}, ${text.length.toLocaleString('en')} characters`;

const runtime = `On Deno ${Deno.version.deno}`;
const cost = Number(Deno.args[1]);
const salt = bcrypt.genSalt(cost);
const compareHashes = comparing(
  'deno-bcrypt',
  `${runtime}: bcrypt at cost ${cost} with legacyTruncation, against bcryptjs`,
);
for (const text of texts) {
  const ours = () => bcrypt.hashSync(text, salt, { legacyTruncation: true });
  const peer = () => bcryptjs.hashSync(text, salt);
  assert.equal(ours(), peer());
  await compareHashes(label('hashSync', text), { count: 1, rounds, ours, peer });
}

const [nonce, key, { publicKey }] = [randomBytes(24), randomBytes(32), box.keyPair()];
const compareBoxes = comparing('deno-boxes', `${runtime}: boxes, against tweetnacl`);
for (const [name, own, theirs, keys] of [
  ['secretbox', secretbox, nacl.secretbox, [nonce, key]],
  ['box', box, nacl.box, [nonce, publicKey, key]],
]) {
  for (const text of texts) {
    const message = new TextEncoder().encode(text);
    const [ours, peer] = [() => own(message, ...keys), () => theirs(message, ...keys)];
    assert.deepEqual(ours(), peer());
    await compareBoxes(label(name, text), {
      count: 1000,
      peerCount: 50,
      rounds,
      ours: repeated(ours),
      peer: repeated(peer),
    });
  }
}

const { sign } = await import(new URL('tweetnacl.mjs', entry).href);
const signer = sign.keyPair();
const message = randomBytes(64);
const signature = nacl.sign.detached(message, signer.secretKey);
const compareSignatures = comparing('deno-signatures', `${runtime}: signatures of 64 B, against tweetnacl`);
for (const [name, call] of [
  ['sign.detached', ({ detached }) => detached(message, signer.secretKey)],
  ['sign.detached.verify', ({ detached }) => detached.verify(message, signature, signer.publicKey)],
]) {
  const [ours, peer] = [() => call(sign), () => call(nacl.sign)];
  assert.deepEqual(ours(), peer());
  await compareSignatures(name, { count: 1000, peerCount: 10, rounds, ours: repeated(ours), peer: repeated(peer) });
}
