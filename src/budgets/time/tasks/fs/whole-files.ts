// readFile and writeFile. Node runs some forms as one native loop, and others as many short reads that would
// never exceed a budget of their own, even on a file with no end.
import fs from 'node:fs';
import { whenBuiltinLoads } from '../../../../host/builtins.js';
import { wrapBuiltin, wrap } from '../../../../host/wrap.js';
import { type AnyFunction, apply, getPrototypeOf } from '../../../../kernel/primordials.js';
import { mustStop, syncCallStart } from '../../budget.js';
import { syncLimit, syncTimeout } from '../limits.js';
import { Kind, native } from '../native.js';
import { binding, callWithin, isGuardedFd, isRemote, misplacedFds, opensOnPool, wholeReads } from './binding.js';

const CHUNK = 64 * 1024;

/** The public call that is now starting, for the binding calls that it makes before it returns. */
export interface WholeCall {
  name: 'readFile' | 'writeFile' | 'appendFile';
  args: unknown[];
}

export const starting: { call: WholeCall | undefined } = { call: undefined };

/** Taken before it is guarded. */
const { read: plainRead } = binding;
let scratch: Buffer | undefined;

/** One read, where Node makes a second to find the end. That pays for having asked what the file is. */
function readSmallFile(fd: number, size: number): string {
  scratch ??= Buffer.allocUnsafeSlow(CHUNK);
  const count = plainRead(fd, scratch, 0, CHUNK, -1);
  return count === size
    ? scratch.toString('utf8', 0, count)
    : readInChunks(fd, Buffer.from(scratch.subarray(0, count)));
}

function readInChunks(fd: number, ...chunks: Buffer[]): string {
  const began = syncCallStart();
  for (let chunk = Buffer.allocUnsafeSlow(CHUNK), filled = 0; ;) {
    const count = binding.read(fd, chunk, filled, CHUNK - filled, -1);
    if (count === 0) return Buffer.concat([...chunks, chunk.subarray(0, filled)]).toString();
    if ((filled += count) < CHUNK) continue;
    if (mustStop(began) && !native.mayWait(fd)) throw syncTimeout({ operation: 'fs.readFile' });
    chunks.push(chunk);
    [chunk, filled] = [Buffer.allocUnsafeSlow(CHUNK), 0];
  }
}

function withFile<Result>(file: unknown, flags: number, mode: number, use: (fd: number) => Result): Result {
  if (typeof file === 'number') return use(file);
  const fd = binding.open(file, flags, mode);
  try {
    return use(fd);
  } finally {
    binding.close(fd);
  }
}

export function guardWholeFiles(): void {
  wrap(binding, 'readFileUtf8', (original) => (file, flags) => {
    if (syncLimit() === Infinity && !misplacedFds.has(file)) return original(file, flags);
    return withFile(file, flags, 0o666, (fd) => {
      if (!isGuardedFd(fd)) return original(fd, flags);
      const size = native.ordinarySize(fd);
      if (size !== undefined) return size < CHUNK ? readSmallFile(fd, size) : original(fd, flags);
      const ordinary = !isRemote(fd) && native.kindOfFd(fd, true) === Kind.Ordinary;
      return ordinary ? original(fd, flags) : readInChunks(fd);
    });
  });
  wrap(binding, 'writeFileUtf8', (original) => (...args) => {
    const [file, text, flags, mode] = args;
    const limitMs = syncLimit();
    if (limitMs === Infinity) return apply(original, binding, args);
    if (typeof file === 'number' ? !isRemote(file) : !opensOnPool(file, true)) {
      return callWithin(limitMs, 'writeFileUtf8', original, args);
    }
    return withFile(file, flags, mode, (fd) => {
      const bytes = Buffer.from(text);
      for (let done = 0; done < bytes.length;) {
        const failure: { errno?: number } = {};
        done += binding.writeBuffer(fd, bytes, done, bytes.length - done, null, undefined, failure);
        // Only a call that Node ran reports here. Running the rest through Node raises the same error properly.
        if (failure.errno !== undefined) return original(fd, text, flags, mode);
      }
    });
  });
  whenBuiltinLoads('internal/fs/promises', () => guardPromises(fs));
}

export function announce(owner: object, name: WholeCall['name']): void {
  wrapBuiltin(
    owner,
    name,
    (next) =>
      function (this: unknown, ...args: unknown[]): unknown {
        const outer = starting.call;
        starting.call = { name, args };
        try {
          return apply(next, this, args);
        } finally {
          starting.call = outer;
        }
      },
  );
}

function readingWhole(handle: unknown, read: () => Promise<unknown>): Promise<unknown> {
  const fd = (handle as { fd?: unknown } | null | undefined)?.fd;
  if (!isGuardedFd(fd)) return read();
  const token = {};
  wholeReads.set(fd, token);
  return read().finally(() => wholeReads.get(fd) === token && wholeReads.delete(fd));
}

function guardPromises({ promises }: typeof fs): void {
  announce(promises, 'readFile');
  wrapBuiltin(
    promises,
    'readFile',
    (next) =>
      function (this: unknown, ...args: unknown[]) {
        return typeof args[0] === 'string'
          ? apply(next, this, args)
          : readingWhole(args[0], () => apply(next, this, args));
      },
  );
  if (binding.WriteFileJob) for (const name of ['writeFile', 'appendFile'] as const) announce(promises, name);

  // The FileHandle class is not exported, so it is patched through its first instance.
  let patched = false;
  const patch = (handle: object): void => {
    if (patched) return;
    patched = true;
    wrapBuiltin(
      getPrototypeOf(handle),
      'readFile',
      (next: AnyFunction) =>
        function (this: unknown, ...args: unknown[]) {
          return readingWhole(this, () => apply(next, this, args));
        },
    );
  };
  wrapBuiltin(
    promises,
    'open',
    (next) =>
      function (this: unknown, ...args: unknown[]) {
        const opening = apply(next, this, args) as Promise<object>;
        return patched ? opening : opening.then((handle) => (patch(handle), handle));
      },
  );
}
