// Decides where each call to Node's `fs` binding runs. Calls on local, regular files stay on Node's own path.
import { wrap } from '../../../../host/wrap.js';
import { type AnyFunction, apply } from '../../../../kernel/primordials.js';
import { mustStop } from '../../budget.js';
import { syncLimit, syncTimeout, taskBudget, tasksAreTimed } from '../limits.js';
import { Hazard, Kind, hazards, native, platform } from '../native.js';
import { currentTerms } from '../pool.js';
import {
  Known,
  type NativeHandle,
  binding,
  callWithin,
  describe,
  isGuardedFd,
  isRemote,
  knownOrdinary,
  markWholeRead,
  misplacedFds,
  noteOpenedByNode,
  noteStats,
  opensOnPool,
  pooledFds,
  wholeReads,
} from './binding.js';
import { guardFolders } from './folders.js';
import { watchOpen } from './watched-opens.js';
import { guardWholeFiles, starting } from './whole-files.js';

/** For each call, the position of its request. */
const OPENS = { open: 3, openFileHandle: 3, copyFile: 3 };
const TRANSFERS = { read: 5, readBuffers: 3, writeBuffer: 5, writeBuffers: 3, writeString: 4 };
/** These block only where another process or machine serves the file. */
// prettier-ignore
const METADATA = {
  access: 2, chmod: 2, chown: 3, existsSync: 1, fchmod: 2, fchown: 3, fdatasync: 1, fstat: 2, fsync: 1, ftruncate: 2,
  futimes: 3, lchown: 3, link: 2, lstat: 2, lutimes: 3, mkdir: 3, mkdtemp: 2, readdir: 3, readlink: 2, realpath: 2,
  rename: 2, rmdir: 1, stat: 2, statfs: 2, symlink: 3, unlink: 1, utimes: 3,
};

// oxlint-disable-next-line no-explicit-any
type Args = any[];

let loaded: typeof import('./pooled.js') | undefined;
const pooled = (): typeof import('./pooled.js') => (loaded ??= require('./pooled.js'));

/** For the handle that a promise readFile opens. */
const markHandle = (handle: unknown): unknown => (markWholeRead((handle as NativeHandle).fd), handle);

function guardOpen(name: string, at: number, original: AnyFunction): AnyFunction {
  const copies = name === 'copyFile';
  return (...args: Args) => {
    const request = args[at];
    const sync = request === undefined;
    const limitMs = sync ? syncLimit() : 0;
    if (sync ? limitMs === Infinity : !tasksAreTimed) return noteOpenedByNode(apply(original, binding, args));
    const terms = sync ? undefined : currentTerms();
    const lifted = terms?.budgetMs === Infinity;
    const wanted = opensOnPool(args[0], sync, lifted) || (copies && opensOnPool(args[1], sync, lifted));
    const onPool = wanted && pooled().accepts(name, args);
    if (sync)
      return onPool ? pooled().call(name, args, request) : noteOpenedByNode(callWithin(limitMs, name, original, args));

    const opened = name === 'openFileHandle' && starting.call?.name === 'readFile' ? markHandle : undefined;
    const retry = (next: unknown): unknown => {
      const result = pooled().call(name, args, next, terms);
      return opened ? (result as Promise<unknown>).then(opened) : result;
    };
    if (onPool) return retry(request);
    return watchOpen(copies ? [args[0], args[1]] : [args[0]], request, apply(original, binding, args), retry, opened);
  };
}

function guardTransfer(name: string, at: number, original: AnyFunction): AnyFunction {
  const reading = name.startsWith('read');
  const bit = reading ? Known.OrdinaryToRead : Known.OrdinaryToWrite;
  // readFile learns a size only from a regular file. Opens made by the pool do not reset `knownOrdinary`.
  const isKnownOrdinary = (fd: number, request: { context?: { size?: number } }): boolean =>
    (request.context?.size ?? 0) > 0 || ((knownOrdinary[fd]! & bit) !== 0 && !pooledFds.has(fd));
  const kindOf = (fd: number): Kind => (isRemote(fd) ? Kind.Remote : native.kindOfFd(fd, reading));
  return (...args: Args) => {
    const fd = args[0];
    const request = args[at];
    if (!isGuardedFd(fd)) return apply(original, binding, args);
    if (misplacedFds.size > 0 && misplacedFds.has(fd)) return pooled().call(name, args, request);
    if (request !== undefined) {
      const known = !tasksAreTimed || (!(hazards[0]! & Hazard.RemoteMounts) && isKnownOrdinary(fd, request));
      if (known) return apply(original, binding, args);
      const kind = kindOf(fd);
      if (kind !== Kind.Ordinary && kind !== Kind.Long) return pooled().call(name, args, request);
      knownOrdinary[fd]! |= bit;
      return apply(original, binding, args);
    }
    if (hazards[0] === 0 && !pooledFds.has(fd)) {
      const known = knownOrdinary[fd] ?? Known.Asked;
      if (known & bit) return apply(original, binding, args);
      // Asking costs more than one guarded call, so only a descriptor that is used again is asked about.
      if (!(known & Known.Used)) knownOrdinary[fd]! |= Known.Used;
      else if (!(known & Known.Asked)) knownOrdinary[fd]! |= kindOf(fd) === Kind.Ordinary ? bit : Known.Asked;
    }
    const limitMs = syncLimit();
    if (limitMs === Infinity) return apply(original, binding, args);
    if (limitMs <= 0 || hazards[0] !== 0 || !platform.canRescue) {
      const kind = kindOf(fd);
      const special = kind === Kind.Special;
      // Node's own loop over an endless device reaches no checkpoint.
      if (special && limitMs <= 0 && mustStop() && !native.mayWait(fd)) throw syncTimeout(describe(name, fd));
      const wanted = kind === Kind.Remote || kind === Kind.Banned || (special && !platform.canRescue);
      if (wanted && pooled().accepts(name, args)) return pooled().call(name, args, undefined);
    }
    return callWithin(limitMs, name, original, args);
  };
}

function guardMetadata(name: string, at: number, original: AnyFunction): AnyFunction {
  const first = name === 'symlink' ? 1 : 0;
  const second = name === 'link' || name === 'rename';
  const wanted = (args: Args): boolean =>
    (args[at] === undefined ? syncLimit() : taskBudget()) !== Infinity &&
    (isRemote(args[first]) || (second && isRemote(args[1]))) &&
    pooled().accepts(name, args);
  return (...args: Args) =>
    hazards[0]! & Hazard.RemoteMounts && wanted(args)
      ? pooled().call(name, args, args[at])
      : apply(original, binding, args);
}

/** readFileSync asks what a file is before it reads, which spares the guard from asking or from timing the read. */
function learnFromStat(fstat: AnyFunction): AnyFunction {
  return (...args: Args) => {
    const stats: unknown = apply(fstat, binding, args);
    if (stats === binding.statValues && hazards[0] === 0) noteStats(args[0], binding.statValues);
    return stats;
  };
}

function closesOnPool(fd: number): boolean {
  if (typeof fd === 'number') knownOrdinary[fd] = 0;
  if (misplacedFds.size > 0) misplacedFds.delete(fd);
  if (pooledFds.size > 0 && pooledFds.delete(fd)) return true;
  // As it ends, a Worker closes again whatever it opened and did not see closed.
  return platform.isMainThread && typeof fd === 'number' && isRemote(fd);
}

function guardClose(): void {
  wrap(
    binding,
    'close',
    (original) =>
      (...args: Args) =>
        closesOnPool(args[0]) ? pooled().call('close', args, args[1]) : apply(original, binding, args),
  );
  wrap(
    binding.FileHandle.prototype,
    'close',
    (original) =>
      function (this: NativeHandle) {
        const { fd } = this;
        wholeReads.delete(fd);
        if (!closesOnPool(fd)) return apply(original, this, []);
        this.releaseFD();
        return pooled().call('close', [fd], binding.kUsePromises);
      },
  );
}

export function guardFiles(): void {
  // Stanchion itself may lie on a remote mount, where loading the pool's code would need the pool.
  if (hazards[0] !== 0) pooled();
  const install = (calls: Record<string, number>, guard: typeof guardOpen): void => {
    for (const [name, at] of Object.entries(calls)) wrap(binding, name, (original) => guard(name, at, original));
  };
  install(OPENS, guardOpen);
  install(TRANSFERS, guardTransfer);
  install(METADATA, guardMetadata);
  wrap(binding, 'fstat', learnFromStat);
  guardClose();
  guardWholeFiles();
  if (binding.ReadFileJob && tasksAreTimed)
    (require('./one-trip.js') as typeof import('./one-trip.js')).guardOneTripJobs();
  guardFolders();
}
