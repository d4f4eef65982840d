// Node's internal `fs` binding, through which every form of a file call passes, and what the guards remember about each
// descriptor so that they need not ask the kernel at each call.
import { constants } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type AnyFunction, apply } from '../../../../kernel/primordials.js';
import { nodeBinding } from '../../../../host/bindings.js';
import { type Call, syncTimeout } from '../limits.js';
import { Hazard, Kind, type Path, hazards, native, platform } from '../native.js';
import { LEAST_SYNC_MS } from '../pool.js';

/** The last argument of a callback call. A promise call has `kUsePromises` there, and a Sync call nothing. */
export interface Request {
  oncomplete: AnyFunction;
  /** Present on each step of `fs.readFile`. */
  context?: object;
}

export interface NativeHandle {
  fd: number;
  close(): Promise<void>;
  releaseFD(): number;
}

type Functions = Record<'open' | 'close' | 'read' | 'writeBuffer' | 'readFileUtf8' | 'writeFileUtf8', AnyFunction>;

interface Binding extends Functions {
  kUsePromises: symbol;
  FileHandle: { new (fd: number): NativeHandle; prototype: NativeHandle };
  statValues: Float64Array;
  bigintStatValues: BigInt64Array;
  statFsValues: Float64Array;
  ReadFileJob?: { prototype: object };
  WriteFileJob?: { prototype: object };
}

export const binding = nodeBinding<Binding>('fs');

/**
 * Descriptors that the pool opened. It must close them too, since a Worker warns when asked to close one
 * that it has not seen opened. A file opened inside `withoutTimeout` is `lifted`, and its tasks have no budget.
 */
export const pooledFds = new Map<number, { lifted: boolean }>();

/**
 * Descriptors on which a read from the current position timed out and was left running. If that read finishes, it moves
 * the position past bytes that nobody received, so a later transfer from the current position would skip them.
 */
export const misplacedFds = new Set<number>();

/** For each descriptor that a promise readFile is reading, a token for that call. */
export const wholeReads = new Map<number, object>();

export const markWholeRead = (fd: number): void => void wholeReads.set(fd, {});

export const enum Known {
  OrdinaryToRead = 1,
  OrdinaryToWrite = 2,
  Used = 4,
  /** And found not to be ordinary. */
  Asked = 8,
}

/** `Known` bits by descriptor. Every open and close resets its entry. */
export const knownOrdinary = new Uint8Array(4096);

/** Call it with what Node's own open gave. The number may have been in use before, and closed by other means. */
export function noteOpenedByNode<Opened>(opened: Opened): Opened {
  const fd = typeof opened === 'number' ? opened : (opened as NativeHandle | undefined)?.fd;
  if (fd === undefined) return opened;
  knownOrdinary[fd] = 0;
  if (pooledFds.size > 0) pooledFds.delete(fd);
  if (misplacedFds.size > 0) misplacedFds.delete(fd);
  return opened;
}

const { S_IFMT, S_IFREG } = constants;
/** As in native/crates/tasks. Reading a longer file takes long enough to be timed. */
const LONG_FILE = 64 << 20;

/** A regular file with no size may be one of the kernel's, whose reads can block. */
export function noteStats(fd: number, stats: Float64Array): void {
  const size = stats[8]!;
  if ((stats[1]! & S_IFMT) === S_IFREG && size > 0 && size <= LONG_FILE) knownOrdinary[fd]! |= Known.OrdinaryToRead;
}

export const isFd = (value: unknown): value is number => typeof value === 'number' && value >>> 0 === value;
/** The standard streams always stay with Node. So does whatever is no descriptor, for Node to reject. */
export const isGuardedFd = (value: unknown): value is number => isFd(value) && value > 2 && value < 2 ** 31;

export function isRemote(target: Path | number): boolean {
  if (!(hazards[0]! & Hazard.RemoteMounts)) return false;
  if (typeof target !== 'number') return native.isRemote(target) === 1;
  return isGuardedFd(target) && (pooledFds.has(target) || native.kindOfFd(target, false) === Kind.Remote);
}

/** Spares async opens a look at the ban table. If an entry goes stale, the open is evicted, and refused then. */
const seenOrdinary = new Set<Path>();
const MOST_SEEN = 1024;

/** Whether an open must go straight to the pool. Any other starts on Node's own path. */
export function opensOnPool(path: Path, sync: boolean, lifted = false): boolean {
  const rescuable = !lifted && (sync ? platform.canRescue : platform.canEvict);
  if (rescuable && hazards[0] === 0) return false;
  if (isRemote(path)) return true;
  if (rescuable && !(hazards[0]! & Hazard.Bans)) return false;
  if (rescuable && !sync && seenOrdinary.has(path)) return false;
  const kind = native.kindOfPath(path, false);
  if (seenOrdinary.size >= MOST_SEEN) seenOrdinary.clear();
  if (kind === Kind.Ordinary && typeof path === 'string') seenOrdinary.add(path);
  return kind === Kind.Banned || (kind === Kind.Special && !rescuable);
}

/** The path that Node would take from an argument of a public call, or undefined if it would reject it. */
export function asPath(value: unknown): Path | undefined {
  if (typeof value === 'string') return value.includes('\0') ? undefined : value;
  if (value instanceof Uint8Array) return value.includes(0) ? undefined : value;
  if (typeof value !== 'object') return undefined;
  try {
    return asPath(fileURLToPath(value as URL));
  } catch {
    return undefined;
  }
}

const PUBLIC_NAMES: Record<string, string> = {
  existsSync: 'exists',
  openFileHandle: 'open',
  readBuffers: 'readv',
  readFileUtf8: 'readFile',
  writeBuffer: 'write',
  writeBuffers: 'writev',
  writeFileUtf8: 'writeFile',
  writeString: 'write',
};

export const asText = (path: Path | number | undefined): string | undefined =>
  typeof path === 'object' ? Buffer.from(path).toString() : typeof path === 'string' ? path : undefined;

export function describe(name: string, target: Path | number, changes = /^(write|copy)/.test(name)): Call {
  return { operation: `fs.${PUBLIC_NAMES[name] ?? name}`, path: asText(target), changes };
}

/** Runs a Sync call on this thread, where the monitor fails it if it is still blocked at the limit. */
export function callWithin(limitMs: number, name: string, original: AnyFunction, args: unknown[]): unknown {
  let result: unknown;
  native.enter(limitMs > LEAST_SYNC_MS ? limitMs : LEAST_SYNC_MS);
  try {
    result = apply(original, binding, args);
  } catch (error) {
    throw native.leave(0) ? syncTimeout(describe(name, args[0] as Path)) : error;
  }
  // A write that was cut short returns what it wrote.
  if (native.leave(0)) throw syncTimeout(describe(name, args[0] as Path));
  return result;
}
