// Node 26 opens, reads or writes, and closes a small file in one native job. When such a job cannot run on
// libuv's pool, its steps are run one by one on Stanchion's.
import fs from 'node:fs';
import { isNodeBefore } from '../../../../host/native.js';
import { wrap, wrapBuiltins } from '../../../../host/wrap.js';
import { type AnyFunction, apply } from '../../../../kernel/primordials.js';
import { Kind, type Path, native } from '../native.js';
import { type Terms, currentTerms } from '../pool.js';
import { asPath, binding, isFd, markWholeRead, noteOpenedByNode, opensOnPool } from './binding.js';
import { begin, end } from './watched-opens.js';
import { type WholeCall, announce, starting } from './whole-files.js';

interface Job {
  ondone: AnyFunction;
  /** Absent in the promise form. */
  context?: object;
}

interface Options {
  encoding?: BufferEncoding;
  flag?: string | number;
  mode?: string | number;
}

const { O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY, S_IFMT, S_IFREG } = fs.constants;
const { nextTick } = process;
/** Later releases hand a special file back unread. */
const readsSpecialFiles = isNodeBefore(26, 14);
const DEFAULT_FLAGS = { readFile: 'r', writeFile: 'w', appendFile: 'a' };
const LETTERS: Record<string, number> = { w: O_TRUNC | O_CREAT, a: O_APPEND | O_CREAT, x: O_EXCL, s: O_SYNC };

/** Node has already checked them. */
function toFlags(flags: string | number): number {
  if (typeof flags === 'number') return flags;
  const access = flags.includes('+') ? O_RDWR : flags.includes('r') ? 0 : O_WRONLY;
  return [...flags].reduce((all, letter) => all | (LETTERS[letter] ?? 0), access);
}

function optionsOf({ name, args }: WholeCall): Options {
  const options = args[name === 'readFile' ? 1 : 2];
  if (typeof options === 'string') return { encoding: options as BufferEncoding };
  return typeof options === 'object' ? (options ?? {}) : {};
}

async function runSteps(job: Job, call: WholeCall, path: Path, terms: Terms): Promise<unknown[]> {
  const pooled = require('./pooled.js') as typeof import('./pooled.js');
  const step = <Result>(name: string, ...args: unknown[]): Promise<Result> =>
    pooled.call(name, args, binding.kUsePromises, terms) as Promise<Result>;
  const close = (fd: number): Promise<void> => binding.close(fd, binding.kUsePromises);
  const { encoding, flag, mode = 0o666 } = optionsOf(call);
  const reading = call.name === 'readFile';
  const permissions = reading ? 0o666 : typeof mode === 'string' ? Number.parseInt(mode, 8) : (mode ?? 0o666);
  const data = call.args[1] as string | NodeJS.ArrayBufferView;

  const fd = await step<number>('open', path, toFlags(flag || DEFAULT_FLAGS[call.name]), permissions);
  try {
    if (reading) {
      const stats = await step<Float64Array>('fstat', fd);
      if (!job.context) {
        markWholeRead(fd);
        // Node puts it in a FileHandle, which closes it.
        native.leaveOpen(fd);
      }
      // Node takes the open file from here, as it does one that is too large for a single trip.
      return [null, undefined, fd, (stats[1]! & S_IFMT) === S_IFREG ? stats[8] : 0];
    }
    const bytes = typeof data === 'string' ? Buffer.from(data, encoding || 'utf8') : data;
    for (let done = 0; done < bytes.byteLength;) done += await step<number>('writeBuffer', fd, bytes, done);
  } catch (error) {
    await close(fd).catch(() => {});
    throw error;
  }
  await close(fd);
  return [null];
}

function guardRun(writes: boolean, run: AnyFunction): AnyFunction {
  return function (this: Job, ...args: unknown[]): unknown {
    const { call } = starting;
    const path = asPath(call?.args[0]);
    if (!call || path === undefined || writes === (call.name === 'readFile')) return apply(run, this, args);
    const { ondone } = this;
    const terms = currentTerms();
    // Leaving the promise chain keeps an error thrown by the program's callback an uncaught exception.
    const answer = (results: unknown[]): void => nextTick(() => apply(ondone, this, results));
    const onPool = (): void => void runSteps(this, call, path, terms).then(answer, (error) => answer([error]));
    // A transfer that blocks halfway cannot be repeated. A FIFO that is open is always in the kernel's cache.
    if (
      opensOnPool(path, false, terms.budgetMs === Infinity) ||
      ((writes || readsSpecialFiles) && native.kindOfPath(path, true) === Kind.Special)
    )
      return onPool();

    const refusal = apply(run, this, args);
    if (refusal !== undefined) return refusal;
    const open = begin([path]);
    // Named first, for the reason given in `watchOpen`.
    const done = (...results: unknown[]): unknown => {
      // A file that is large or special comes back open, to be read in steps.
      if (isFd(results[2]) && !this.context) markWholeRead(results[2]);
      noteOpenedByNode(results[2]);
      return end(open, results[0]) ? onPool() : apply(ondone, this, results);
    };
    this.ondone = done;
    return undefined;
  };
}

export function guardOneTripJobs(): void {
  wrapBuiltins(() => (['readFile', 'writeFile'] as const).forEach((name) => announce(fs, name)));
  wrap(binding.ReadFileJob!.prototype, 'run', (run) => guardRun(false, run));
  wrap(binding.WriteFileJob?.prototype ?? {}, 'run', (run) => guardRun(true, run));
}
