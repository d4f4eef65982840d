// Rust trusts the lengths that it is given here, so each comes from the engine, in the same expression as its array.
import { type Backend, Status } from '../backend.js';
import { isBytes, isShared, lengthOf as size } from '../bytes.js';
import { library } from './library.mjs';

interface Mailbox {
  onMail(): void;
  expecting: boolean;
  waiting: boolean;
}

const mailboxes = new Map<number, Mailbox>();

/** A pending FFI call keeps the event loop alive, and needs no callback into a thread that may have ended. */
async function collectMail(id: number, mailbox: Mailbox): Promise<void> {
  mailbox.waiting = true;
  while (mailbox.expecting) {
    await library.waitForMail(id);
    mailbox.onMail();
  }
  mailbox.waiting = false;
}

const transform =
  (run: typeof library.seal): Backend['seal'] =>
  (out, input, nonce, key) => {
    if (!isBytes(out) || !isBytes(nonce) || !isBytes(key)) return Status.BadArgument;
    if (isShared(out) || isShared(input)) return Status.NeedsCopy;
    return run(out, size(out), input, size(input), nonce, size(nonce), key, size(key));
  };

const agree =
  (run: typeof library.multiply): Backend['multiply'] =>
  (out, secret, point) =>
    run(out, size(out), secret, size(secret), point, size(point));

export const backend: Backend = {
  seal: transform(library.seal),
  open: transform(library.open),
  async inPlace(work, keys, opening) {
    return library.inPlace(work, size(work), keys, size(keys), opening);
  },
  sharedKey: agree(library.sharedKey),
  multiply: agree(library.multiply),
  publicKey: (out, secret) => library.publicKey(out, size(out), secret, size(secret)),
  signingKey: (out, seed) => library.signingKey(out, size(out), seed, size(seed)),
  sign: (out, message, key) =>
    isShared(message) ? Status.NeedsCopy : library.sign(out, size(out), message, size(message), key, size(key)),
  verify: (signature, message, key) =>
    isShared(message)
      ? Status.NeedsCopy
      : library.verify(signature, size(signature), message, size(message), key, size(key)),
  sha512: (out, message) =>
    isShared(message) ? Status.NeedsCopy : library.sha512(out, size(out), message, size(message)),
  accelerated: library.accelerated,
  fillRandom: (out) => library.fillRandom(out, size(out)),
  equal: (left, right) =>
    isShared(left) || isShared(right) ? Status.NeedsCopy : library.equal(left, size(left), right, size(right)),
  hashNow: (out, password, setting, stopMs) =>
    library.hashNow(out, size(out), password, size(password), setting, size(setting), stopMs),
  submit: (password, setting, mailbox, job, reportMs, stopMs) =>
    library.submit(password, size(password), setting, size(setting), mailbox, job, reportMs, stopMs),
  cancel: library.cancel,
  takeNotice: (out, mailbox) => library.takeNotice(out, size(out), mailbox),
  configure: (out, threads, queueLimit) => library.configure(out, size(out), threads, queueLimit),
  openMailbox(onMail, limited) {
    const id = library.openMailbox(limited);
    mailboxes.set(id, { onMail, expecting: false, waiting: false });
    return id;
  },
  expectMail(id, expecting) {
    const mailbox = mailboxes.get(id)!;
    mailbox.expecting = expecting === 1;
    if (!mailbox.waiting) void collectMail(id, mailbox);
  },
};
