// This thread's side of the process-wide pool in native/crates/crypto/src/bcrypt/pool.rs.
import { type Backend, Status } from '../backend.js';
import { Bytes, wipe } from '../bytes.js';
import { abortError, errorFor, expectOk } from '../errors.js';
import { checkNames, optionError } from './inputs.js';
import type { Limit } from './limit.js';
import type { Bcrypt } from './types.js';

export const HASH_BYTES = 60;
const HASH_AT = 16;
const MAX_LIMITS = { threads: 1024, queueLimit: 1_000_000 };

/** The hash, or undefined for a wrong password. */
export type Verdict = string | undefined;

export function verdictOf(status: Status, hash: Uint8Array): Verdict {
  if (status === Status.Mismatch) return undefined;
  expectOk(status);
  return String.fromCharCode(...hash);
}

/** What becomes of a hash when `queueLimit` others are waiting. */
export type WhenFull = 'refuse' | 'wait';

interface Job {
  limit: Limit;
  signal: AbortSignal | undefined;
  resolve(verdict: Verdict): void;
  reject(error: Error): void;
}

export class Pool {
  private readonly jobs = new Map<number, Job>();
  /** One listener serves all of a signal's jobs, as Node warns about more than ten. */
  private readonly watched = new Map<AbortSignal, { ids: Set<number>; onAbort(): void }>();
  private readonly notice = new Bytes(HASH_AT + HASH_BYTES);
  private readonly mailbox: number;
  private lastId = 0;

  constructor(
    private readonly backend: Backend,
    whenFull: WhenFull,
  ) {
    this.mailbox = backend.openMailbox(() => this.readMail(), whenFull === 'refuse' ? 1 : 0);
  }

  /** The password is copied before this returns. */
  run(password: Uint8Array, setting: Uint8Array, limit: Limit, signal: AbortSignal | undefined): Promise<Verdict> {
    const id = (this.lastId = (this.lastId + 1) >>> 0);
    expectOk(this.backend.submit(password, setting, this.mailbox, id, limit.reportMs, limit.stopMs));
    return new Promise((resolve, reject) => {
      this.jobs.set(id, { limit, signal, resolve, reject });
      if (this.jobs.size === 1) this.backend.expectMail(this.mailbox, 1);
      if (signal) this.watch(signal, id);
    });
  }

  readonly configure: Bcrypt['configure'] = (limits) => {
    const given = checkNames(limits, Object.keys(MAX_LIMITS));
    const read = (name: keyof typeof MAX_LIMITS): number => {
      const value = given[name];
      if (value === undefined) return 0;
      if (Number.isInteger(value) && value >= 1 && value <= MAX_LIMITS[name]) return value;
      throw optionError(name, `a whole number from 1 to ${MAX_LIMITS[name]}`, value);
    };
    const answer = new Bytes(12);
    expectOk(this.backend.configure(answer, read('threads'), read('queueLimit')));
    const field = (index: number): number => new DataView(answer.buffer).getUint32(index * 4, true);
    return { threads: field(0), queueLimit: field(1), waiting: field(2) };
  };

  private watch(signal: AbortSignal, id: number): void {
    if (this.watched.get(signal)?.ids.add(id)) return;
    const ids = new Set([id]);
    const onAbort = (): void => {
      for (const each of ids) {
        this.backend.cancel(this.mailbox, each);
        this.remove(each).reject(abortError(signal));
      }
    };
    this.watched.set(signal, { ids, onAbort });
    signal.addEventListener('abort', onAbort);
  }

  private remove(id: number): Job {
    const job = this.jobs.get(id)!;
    this.jobs.delete(id);
    if (this.jobs.size === 0) this.backend.expectMail(this.mailbox, 0);
    const watcher = job.signal && this.watched.get(job.signal);
    if (watcher?.ids.delete(id) && watcher.ids.size === 0) {
      this.watched.delete(job.signal!);
      job.signal!.removeEventListener('abort', watcher.onAbort);
    }
    return job;
  }

  private readMail(): void {
    const { notice } = this;
    const fields = new DataView(notice.buffer);
    while (this.backend.takeNotice(notice, this.mailbox) === Status.Ok) {
      const id = fields.getUint32(0, true);
      const status: Status = fields.getUint32(4, true);
      const elapsedMs = fields.getFloat64(8, true);
      // A job that was aborted as it finished still leaves a notice.
      const job = this.jobs.get(id);
      if (!job) continue;
      if (status === Status.Overdue) job.limit.exceeded(elapsedMs, false);
      else if (status === Status.TimedOut) this.remove(id).reject(job.limit.exceeded(elapsedMs, true));
      else if (status === Status.Panicked) this.remove(id).reject(errorFor(status));
      else this.remove(id).resolve(verdictOf(status, notice.subarray(HASH_AT)));
    }
    wipe(notice);
  }
}
