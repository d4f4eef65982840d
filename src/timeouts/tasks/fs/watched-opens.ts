// An open runs on libuv's pool, as in plain Node. One that is still there a tick later may be waiting for a FIFO's
// other end. Then the monitor fails it, which frees libuv's thread, and it is repeated on Stanchion's pool.
import { apply } from '../../../kernel/primordials.js';
import { type Path, native } from '../native.js';
import { type Request, binding, noteOpenedByNode } from './binding.js';

const TICK_MS = 10;
/** Stops the ticks from costing much while libuv's queue is merely long. */
const MOST_PATHS = 512;

interface Open {
  paths: Path[];
  tick: number;
}

const { setTimeout } = globalThis;
const opens = new Set<Open>();
let timer: NodeJS.Timeout | undefined;
let ticking = false;
let tick = 0;

function look(): void {
  const paths: Path[] = [];
  // libuv takes requests in order, so the ones that hold its threads come first.
  for (const open of opens) if (open.tick === tick || paths.push(...open.paths) >= MOST_PATHS) break;
  if (paths.length > 0) native.evict(paths, false);
  tick++;
  ticking = opens.size > 0;
  if (ticking) timer!.refresh();
}

/** Node waits for libuv's threads as it exits. */
function evictAll(): void {
  const paths = [...opens].flatMap((open) => open.paths);
  if (paths.length > 0) native.evict(paths, true);
}

export function begin(paths: Path[]): Open {
  const open = { paths, tick };
  opens.add(open);
  if (ticking) return open;
  ticking = true;
  if (timer) return (timer.refresh(), open);
  timer = setTimeout(look, TICK_MS).unref();
  process.on('exit', evictAll);
  return open;
}

/** Whether the open was evicted. */
export function end(open: Open, error: unknown): boolean {
  opens.delete(open);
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
  request.oncomplete = function (...args: unknown[]): unknown {
    request.oncomplete = oncomplete;
    noteOpenedByNode(args[1]);
    return end(open, args[0]) ? retry(request) : apply(oncomplete, this, args);
  };
  return result;
}
