export type Password = string | Uint8Array;

export interface BcryptSyncOptions {
  /** Uses the first 72 bytes of a longer password, as other libraries do. For hashes that they made. */
  legacyTruncation?: boolean | undefined;
  /** Stops the hash with a TimeoutError once it has run this long. It can shorten Stanchion's budget, not lift it. */
  timeoutMs?: number | undefined;
}

export interface BcryptOptions extends BcryptSyncOptions {
  /** Stops the hash, waiting or running, and rejects with an AbortError. */
  signal?: AbortSignal | undefined;
}

export interface PoolLimits {
  /** The most threads that hash at once. */
  threads: number;
  /** The most hashes that may wait for one. */
  queueLimit: number;
}

export interface Bcrypt {
  /** Hashes on Stanchion's own pool. The cost is 4 to 31, and 12 by default. */
  hash: {
    (password: Password, costOrSalt?: number | string, options?: BcryptOptions): Promise<string>;
    /** Writes the hash's 60 characters to the start of `out`, and gives 60. */
    into(out: Uint8Array, password: Password, costOrSalt?: number | string, options?: BcryptOptions): Promise<number>;
  };
  hashSync: {
    (password: Password, costOrSalt?: number | string, options?: BcryptSyncOptions): string;
    into(out: Uint8Array, password: Password, costOrSalt?: number | string, options?: BcryptSyncOptions): number;
  };
  /** Takes `$2a$`, `$2b$` and `$2y$` hashes. A password over 72 bytes gives false, without `legacyTruncation`. */
  verify(password: Password, hash: string, options?: BcryptOptions): Promise<boolean>;
  verifySync(password: Password, hash: string, options?: BcryptSyncOptions): boolean;
  compare: Bcrypt['verify'];
  compareSync: Bcrypt['verifySync'];
  /** Returns a random salt at once. */
  genSalt(cost?: number, version?: '2a' | '2b' | '2y'): string;
  genSaltSync: Bcrypt['genSalt'];
  /** The cost of a hash or salt. */
  getRounds(hash: string): number;
  /** Changes the pool's limits for the whole process. Returns them, with the number of hashes now waiting. */
  configure(limits?: Partial<PoolLimits>): PoolLimits & { waiting: number };
}
