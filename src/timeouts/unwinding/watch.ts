// Notices that a timeout was thrown during a call. This runs for every event and write of every stream, so until
// then it only counts.
import { type TimeoutError, timeoutBehind } from '../../kernel/errors.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { abandon } from './abandon.js';
import { currentFrames } from './catchers.js';
import type { Stream } from './stream.js';

export interface Thrown {
  error: TimeoutError;
  /** The stack where it was thrown, innermost first. */
  frames: NodeJS.CallSite[];
}

/** Decides the fate of a stream after a call in which a timeout was thrown. `escaped` says that the call threw. */
export type Verdict = (stream: Stream, thrown: Thrown, escaped: boolean) => void;

const { then } = Promise.prototype;

let openCalls = 0;
let throws = 0;
let latest: Thrown | undefined;

/** Takes each timeout that is reported, with the fields of its report. Those that were only logged do not count. */
export function noteThrown(error: TimeoutError, report: { enforced: boolean; interrupted?: boolean }): void {
  if (openCalls === 0 || !report.enforced || report.interrupted === false) return;
  // Other tasks fail through their promise or callback.
  if (error.kind === 'task' && !error.operation?.endsWith('Sync')) return;
  latest = { error, frames: currentFrames() };
  throws++;
}

function conclude(verdict: Verdict, stream: Stream, escaped: boolean): void {
  const thrown = latest!;
  // Its frames would keep their functions and receivers alive.
  if (openCalls === 0) latest = undefined;
  verdict(stream, thrown, escaped);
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
      if (throws !== throwsBefore) conclude(verdict, stream ?? this, escaped);
    }
  };
}

/**
 * The same for `emit`, which every request calls several times. V8 can inline through a function that always calls
 * the same one, which it could not if this shared its code with `watched`.
 */
export function watchedEmit(next: () => AnyFunction, verdict: Verdict): AnyFunction {
  return function emit(this: Stream, ...args: unknown[]): unknown {
    const throwsBefore = throws;
    let escaped = true;
    openCalls++;
    try {
      const result = apply(next(), this, args);
      escaped = false;
      return result;
    } finally {
      openCalls--;
      if (throws !== throwsBefore) conclude(verdict, this, escaped);
    }
  };
}

/** The rejection goes on, as unhandled as it was. */
export function watchedAsync(method: AnyFunction): AnyFunction {
  return function (this: Stream, ...args: unknown[]): unknown {
    const rejected = (reason: unknown): never => {
      const error = timeoutBehind(reason);
      if (error) abandon(this, error);
      throw reason;
    };
    return apply(then, apply(method, this, args), [undefined, rejected]);
  };
}
