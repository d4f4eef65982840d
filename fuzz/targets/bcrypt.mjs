// A hash or salt and a password, on two lines, against bcryptjs.
import assert from 'node:assert/strict';
import { product, reference, unlessRefused } from '../support.mjs';

const { bcrypt } = product('crypto/index');
const dropIn = product('crypto/drop-in/bcrypt');
const peer = reference('bcryptjs');

const SALT = '04$abcdefghijklmnopqrstuu';
export const seeds = [
  `$2a$${SALT}\n`,
  `${peer.hashSync('pässword', `$2b$${SALT}`)}\npässword`,
  `${peer.hashSync('a\0b', `$2y$${SALT}`)}\n${'a\0b'.repeat(24)}`,
];
export const words = ['$', '2', '2x', '04', '03', '32', '.', '/', '9', 'Z', '+', '='];

export function check(text) {
  const [setting, line = ''] = text.split('\n');
  // The main entry point and bcryptjs encode a lone surrogate differently.
  const password = line.toWellFormed();
  const cost = unlessRefused(() => bcrypt.getRounds(setting));
  if (cost > 5) return false;
  const options = { legacyTruncation: true };
  const hash = unlessRefused(() => bcrypt.hashSync(password, setting, options));
  const verdict = unlessRefused(() => bcrypt.verifySync(password, setting, options));
  // The drop-in also reads `$2$`, a hash that is padded with NULs, and a long password as the bcrypt package does.
  const isPlain = !setting.startsWith('$2$') && !setting.includes('\0') && Buffer.byteLength(password) < 255;
  if (isPlain) assert.equal(dropIn.compareSync(password, setting), verdict ?? false);
  assert.equal(hash === undefined, cost === undefined);
  if (hash === undefined) return false;
  assert.equal(hash, peer.hashSync(password, setting));
  assert.equal(dropIn.compareSync(line, peer.hashSync(line, setting)), true);
  assert.equal(verdict, setting.length === hash.length ? setting === hash : undefined);
  return true;
}
