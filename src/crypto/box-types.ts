type Fresh = Uint8Array<ArrayBuffer>;
type OneKey = [nonce: Uint8Array, key: Uint8Array];
type TwoKeys = [nonce: Uint8Array, theirPublicKey: Uint8Array, mySecretKey: Uint8Array];

export interface Seal<Keys extends Uint8Array[]> {
  /** Encrypts and authenticates. The box is 16 bytes longer than the message. Never use a nonce twice with one key. */
  (message: Uint8Array, ...keys: Keys): Fresh;
  /** Writes the box to the start of `out`, and returns its length. `out` may overlap any input. */
  into(out: Uint8Array, message: Uint8Array, ...keys: Keys): number;
  /** Copies its inputs, then works on another thread. */
  async(message: Uint8Array, ...keys: Keys): Promise<Fresh>;
}

export interface Open<Keys extends Uint8Array[]> {
  /** Returns the message, or null for a forgery. */
  (box: Uint8Array, ...keys: Keys): Fresh | null;
  /** Writes the message to the start of `out`, and returns its length. A forgery gives null, and writes nothing. */
  into(out: Uint8Array, box: Uint8Array, ...keys: Keys): number | null;
  /** Copies its inputs, then works on another thread. */
  async(box: Uint8Array, ...keys: Keys): Promise<Fresh | null>;
}

export interface Secretbox extends Seal<OneKey> {
  open: Open<OneKey>;
  readonly keyLength: 32;
  readonly nonceLength: 24;
  readonly overheadLength: 16;
}

export interface BoxKeyPair {
  publicKey: Fresh;
  secretKey: Fresh;
}

export interface Box extends Seal<TwoKeys> {
  open: Open<TwoKeys> & { after: Open<OneKey> };
  /** The key for `box.after` and `box.open.after`, which skip the key agreement. */
  before(theirPublicKey: Uint8Array, mySecretKey: Uint8Array): Fresh;
  after: Secretbox;
  keyPair: { (): BoxKeyPair; fromSecretKey(secretKey: Uint8Array): BoxKeyPair };
  readonly publicKeyLength: 32;
  readonly secretKeyLength: 32;
  readonly sharedKeyLength: 32;
  readonly nonceLength: 24;
  readonly overheadLength: 16;
}

export type RandomBytes = (length: number) => Fresh;
