// Wraps the calls that run a stream's own code, to notice an error that is thrown during one. The wrappers run for
// every event and write of every stream, so as long as nothing throws they do no more than count. They also sample the
// chunks that pass, for the memory guard.
import { type Overrun, overrunBehind } from '../../kernel/errors.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { markTrail, noteBrokenByRejection } from '../trail.js';
import { abandon } from './abandon.js';
import { currentFrames } from './catchers.js';
import { type Stream, isInbound } from './stream.js';
import { type Verdict, afterEvent, judgeCaughtInEvent } from './verdicts.js';

interface Thrown {
  error: Overrun;
  /** The stack where it was thrown, innermost first. */
  frames: NodeJS.CallSite[];
}

const { then } = Promise.prototype;
const { isView } = ArrayBuffer;

let openCalls = 0;
let throws = 0;
let latest: Thrown | undefined;

/** Takes each timeout that is reported, with the fields of its report. Those that were only logged do not count. */
export function noteThrown(error: Overrun, report: { enforced: boolean; interrupted?: boolean }): void {
  if (openCalls === 0 || !report.enforced || report.interrupted === false) return;
  // Other tasks fail through their promise or callback.
  if ('budgetMs' in error && error.kind === 'task' && !error.operation?.endsWith('Sync')) return;
  latest = { error, frames: currentFrames() };
  throws++;
}

/** `overran` says that Stanchion threw an error during the call, and `escaped` that the call itself threw. */
function conclude(verdict: Verdict, stream: Stream, overran: boolean, escaped: boolean): void {
  // Any other exception is the program's business, unless it turns out that nobody catches it.
  if (!overran) return void (verdict(stream) && !isInbound(stream) && markTrail().brokenStreams.push(stream));
  const { error, frames } = latest!;
  // Its frames would keep their functions and receivers alive.
  if (openCalls === 0) latest = undefined;
  if (escaped && verdict(stream)) abandon(stream, error);
  else if (!escaped && verdict === afterEvent) judgeCaughtInEvent(stream, error, frames);
}

const BYTES_PER_SAMPLE = 256 * 1024;
/** An object in a stream of objects is taken to be about this large. */
const OBJECT_BYTES = 256;

type ChunkSampler = (stream: Stream, chunk: unknown, bytes: number) => void;
let sampler: ChunkSampler | undefined;
let unsampledBytes = 0;

/** Shows `sample` one in so many of the chunks that streams deliver, with the bytes that it stands for. */
export function sampleChunks(sample: ChunkSampler): void {
  sampler = sample;
}

function countChunk(stream: Stream, chunk: unknown): void {
  unsampledBytes += typeof chunk === 'string' ? chunk.length : isView(chunk) ? chunk.byteLength : OBJECT_BYTES;
  if (unsampledBytes < BYTES_PER_SAMPLE) return;
  const bytes = unsampledBytes;
  unsampledBytes = 0;
  sampler?.(stream, chunk, bytes);
}

export type Preparation = (stream: Stream) => void;

/**
 * `stream` is for a callback that is not called on its stream. There is no `catch`, since throwing an error again
 * would change the source line that Node prints above a crash.
 */
export function watched(method: AnyFunction, verdict: Verdict, prepare?: Preparation, stream?: Stream): AnyFunction {
  return function (this: Stream, ...args: unknown[]): unknown {
    if (prepare !== undefined) prepare(this);
    const throwsBefore = throws;
    let escaped = true;
    openCalls++;
    try {
      const result = apply(method, this, args);
      escaped = false;
      return result;
    } finally {
      openCalls--;
      if (escaped || throws !== throwsBefore) conclude(verdict, stream ?? this, throws !== throwsBefore, escaped);
    }
  };
}

/**
 * The same for `emit`, which every request calls several times. V8 can inline through a function that always calls
 * the same one, which it could not if this shared its code with `watched`.
 */
export function watchedEmit(next: () => AnyFunction, verdict: Verdict): AnyFunction {
  return function emit(this: Stream, ...args: unknown[]): unknown {
    if (args[0] === 'data') countChunk(this, args[1]);
    const throwsBefore = throws;
    let escaped = true;
    openCalls++;
    try {
      const result = apply(next(), this, args);
      escaped = false;
      return result;
    } finally {
      openCalls--;
      if (escaped || throws !== throwsBefore) conclude(verdict, this, throws !== throwsBefore, escaped);
    }
  };
}

/** The rejection goes on, as unhandled as it was. */
export function watchedAsync(method: AnyFunction): AnyFunction {
  return function (this: Stream, ...args: unknown[]): unknown {
    const rejected = (reason: unknown): never => {
      const error = overrunBehind(reason);
      if (error) abandon(this, error);
      else noteBrokenByRejection(reason, this);
      throw reason;
    };
    return apply(then, apply(method, this, args), [undefined, rejected]);
  };
}
