// An open runs on libuv's pool, as in plain Node. One that is still there a tick later may be waiting for a FIFO's
// other end. Then the monitor fails it, which frees libuv's thread, and it is repeated on Stanchion's pool.
import { apply } from '../../../../kernel/primordials.js';
import { type Path, native } from '../native.js';
import { type Request, binding, noteOpenedByNode } from './binding.js';

const TICK_MS = 10;
/** Stops the ticks from costing much while libuv's queue is merely long. */
const MOST_PATHS = 512;

/** A link in a ring of the opens under way, oldest first. A Set would hash each, and rebuild itself all the time. */
class Open {
  earlier: Open = this;
  later: Open = this;

  constructor(
    readonly paths: Path[],
    readonly tick: number,
  ) {}
}

const { setTimeout } = globalThis;
const ring = new Open([], -1);
let timer: NodeJS.Timeout | undefined;
let ticking = false;
let tick = 0;

/** libuv takes requests in order, so the ones that hold its threads come first. */
function oldestPaths(beforeTick: number, most: number): Path[] {
  const paths: Path[] = [];
  for (let open = ring.later; open !== ring && open.tick < beforeTick && paths.length < most; open = open.later) {
    paths.push(...open.paths);
  }
  return paths;
}

function look(): void {
  const paths = oldestPaths(tick++, MOST_PATHS);
  if (paths.length > 0) native.evict(paths, false);
  ticking = ring.later !== ring;
  if (ticking) timer!.refresh();
}

/** Node waits for libuv's threads as it exits. */
function evictAll(): void {
  if (ring.later !== ring) native.evict(oldestPaths(Infinity, Infinity), true);
}

function startTicking(): void {
  ticking = true;
  if (timer) return void timer.refresh();
  timer = setTimeout(look, TICK_MS).unref();
  process.on('exit', evictAll);
}

export function begin(paths: Path[]): Open {
  const open = new Open(paths, tick);
  open.later = ring;
  open.earlier = ring.earlier;
  ring.earlier = open.earlier.later = open;
  if (!ticking) startTicking();
  return open;
}

/** Whether the open was evicted. */
export function end(open: Open, error: unknown): boolean {
  open.earlier.later = open.later;
  open.later.earlier = open.earlier;
  open.earlier = open.later = open;
  return (error as NodeJS.ErrnoException | null | undefined)?.code === 'ECANCELED';
}

/** `result` is what Node's binding returned. `opened` sees the value of a promise before the caller does. */
export function watchOpen(
  paths: Path[],
  request: Request | symbol,
  result: unknown,
  retry: (request: Request | symbol) => unknown,
  opened?: (value: unknown) => unknown,
): unknown {
  // With no promise, the call was refused and has already thrown or answered.
  if (typeof request === 'symbol' && !result) return result;
  const open = begin(paths);
  if (typeof request === 'symbol') {
    return (result as Promise<unknown>).then(
      (value) => (end(open, null), opened?.(value), noteOpenedByNode(value)),
      (error) => (end(open, error) ? retry(binding.kUsePromises) : Promise.reject(error)),
    );
  }
  const { oncomplete } = request;
  // V8 puts a function literal that is assigned to a property in the old heap, where it would keep all that the
  // caller's callback refers to alive until a full collection.
  const completed = function (this: Request, ...args: unknown[]): unknown {
    this.oncomplete = oncomplete;
    noteOpenedByNode(args[1]);
    return end(open, args[0]) ? retry(this) : apply(oncomplete, this, args);
  };
  request.oncomplete = completed;
  return result;
}
