// The interface between the JavaScript of stanchion/crypto and its Rust core. Node reaches that core as an addon
// (node/backend.ts) and Deno through its FFI (deno/backend.mts). Everything else is written once, against this
// interface.
//
// Deno's FFI passes only numbers and buffers, so the interface keeps to those. The caller provides the output buffer, a
// flag is 0 or 1, and a failure is a returned status, which the caller turns into an error with a code.

/** What each native call returns. native/crates/crypto/src/status.rs has the same numbers, and says what they mean. */
export const enum Status {
  Ok,
  Mismatch,
  BadArgument,
  NeedsCopy,
  WeakKey,
  QueueFull,
  TimedOut,
  Overdue,
  Unavailable,
  Panicked,
}

type Bytes = Uint8Array;

/** The Rust core, as Node or Deno reaches it. It checks every length; its caller checks the types. */
export interface Backend {
  /** These two also check the types of the output, the nonce and the key. */
  seal(out: Bytes, message: Bytes, nonce: Bytes, key: Bytes): Status;
  open(out: Bytes, sealed: Bytes, nonce: Bytes, key: Bytes): Status;
  /** Runs on another thread, so no other code may hold either array. `opening` is 0 or 1. */
  inPlace(work: Bytes, keys: Bytes, opening: number): Promise<Status>;
  sharedKey(out: Bytes, secretKey: Bytes, publicKey: Bytes): Status;
  multiply(out: Bytes, scalar: Bytes, point: Bytes): Status;
  publicKey(out: Bytes, secretKey: Bytes): Status;
  /** Ed25519. `out` gets the secret key, whose second half is the public key. */
  signingKey(out: Bytes, seed: Bytes): Status;
  sign(out: Bytes, message: Bytes, secretKey: Bytes): Status;
  verify(signature: Bytes, message: Bytes, publicKey: Bytes): Status;
  sha512(out: Bytes, message: Bytes): Status;
  accelerated(): Status;
  fillRandom(out: Bytes): Status;
  equal(left: Bytes, right: Bytes): Status;

  // The rest is bcrypt. Each JavaScript thread opens a mailbox, submits jobs to the process's pool of threads, and takes
  // a notice from the mailbox for each job that ends or passes `reportMs`. A hash is stopped after `stopMs`.

  /** `setting` is a salt to hash with, or a hash to verify against. */
  hashNow(out: Bytes, password: Bytes, setting: Bytes, stopMs: number): Status;
  submit(password: Bytes, setting: Bytes, mailbox: number, job: number, reportMs: number, stopMs: number): Status;
  cancel(mailbox: number, job: number): Status;
  takeNotice(out: Bytes, mailbox: number): Status;
  configure(out: Bytes, threads: number, queueLimit: number): Status;
  /** Returns the mailbox's number. With a `limited` of 1, a full queue refuses its jobs. */
  openMailbox(onMail: () => void, limited: number): number;
  /** With 1, `onMail` is called and the event loop stays alive, until this is called with 0. */
  expectMail(mailbox: number, expecting: number): void;
}
