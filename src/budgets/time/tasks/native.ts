// The connection to native/crates/tasks.
import type { Settings } from '../../../config/settings.js';
import { loadNative } from '../../../host/native.js';
import { StanchionError } from '../../../kernel/errors.js';
import { warn } from '../../../kernel/events.js';

export const enum Status {
  Done,
  TimedOut,
  Banned,
  AtCapacity,
  Overdue,
  Released,
}

export const enum Kind {
  Ordinary,
  Special,
  Remote,
  Banned,
  Long,
}

export const enum Hazard {
  RemoteMounts = 1,
  Bans = 2,
}

export type Outcome =
  | [status: Status.Done, result: number, bytes: Buffer]
  | [status: Exclude<Status, Status.Done>, elapsedMs: number, stuckThreads: number];

export type Path = string | Uint8Array;

/** With an id of 0, a job runs to its end and returns its outcome. Any other id is answered later. */
export type Ticket = [id: number, budgetMs: number, enforced: boolean];
type Job<Args extends unknown[]> = (...args: [...Ticket, ...Args]) => Outcome | undefined;

interface Native {
  connect(
    receive: (id: number, outcome: Outcome) => void,
    hazards: Int32Array,
    waitForever: string[],
    remotePaths: string[],
    banMs: number,
    banAfterMs: number,
    maxThreads: number,
  ): number | undefined;
  keepAlive(wanted: boolean): void;
  stuckThreads(): [files: number, lookups: number, helpers: number, addons: number];

  file: Job<
    [
      operation: string,
      target: Path | number,
      destination: Path | undefined,
      first: number | undefined,
      second: number | undefined,
      position: number | bigint,
      data: Uint8Array | undefined,
    ]
  >;
  lookup: Job<[host: string, family: number, flags: number]>;
  lookupService: Job<[address: string, port: string]>;
  callHelper: Job<[request: Uint8Array | undefined]>;
  addon(...args: [...Ticket, handle: unknown]): 1 | undefined;

  describeHelper(command: string[], names: string[], values: string[]): void;
  hasIdleHelper(): 0 | 1;
  exitWithParent(): void;

  /** Between `enter` and `leave`, a file call on this thread that blocks past the limit fails. */
  enter(limitMs: number): void;
  leave(stopped: 0): 1 | undefined;
  enterSpawn(limitMs: number): void;
  leaveSpawn(stopped: 0): 1 | undefined;
  limitQueries(limitMs: number): void;
  evict(paths: Path[], exiting: boolean): void;
  /** Keeps a descriptor that the pool opened from being closed when this thread ends. */
  leaveOpen(fd: number): void;

  isRemote(path: Path): 0 | 1;
  ordinarySize(fd: number): number | undefined;
  mayWait(fd: number): 0 | 1;
  kindOfFd(fd: number, reading: boolean): Kind;
  kindOfPath(path: Path, cachedOnly: boolean): Kind;
}

export const native = loadNative<Native>('tasks');

/** `Hazard` bits. The monitor thread keeps them current, so a call with none set costs one load. */
export const hazards = new Int32Array(new SharedArrayBuffer(4));

export const platform = {
  /** Whether a signal can free a blocked thread. */
  canRescue: false,
  /** Whether /proc shows this process's threads, mounts and children. */
  hasProc: false,
  /** Whether a blocked open can be cleared from libuv's pool. A Worker may be terminated before it can ask. */
  canEvict: false,
  isMainThread: false,
};

export const listeners = new Map<number, (outcome: Outcome) => void>();

export function connect({ config: { timeouts }, callbackMs, taskMs }: Settings): void {
  const banMs = timeouts?.slowFileBan ?? 60_000;
  const abilities = native.connect(
    (id, outcome) => listeners.get(id)?.(outcome),
    hazards,
    timeouts?.waitForever ?? [],
    timeouts?.remotePaths ?? [],
    banMs === Infinity ? 0 : banMs,
    0.9 * Math.min(callbackMs, taskMs),
    timeouts?.maxStuckThreads ?? 256,
  );
  if (abilities === undefined) {
    throw new StanchionError('ERR_STANCHION_NO_THREAD', 'Cannot start a thread. Raise the process or file limit.');
  }
  platform.canRescue = (abilities & 1) !== 0;
  platform.hasProc = (abilities & 2) !== 0;
  platform.isMainThread = (abilities & 4) !== 0;
  platform.canEvict = abilities === 7;
  if (process.platform === 'linux' && !platform.hasProc) {
    const advice = 'List them in timeouts.remotePaths.';
    warn('STANCHION_NO_PROC', `/proc cannot be read, so calls on network and FUSE mounts have no timeouts. ${advice}`);
  }
}
