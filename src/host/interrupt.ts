import { loadNative, nodeLine } from './native.js';

/** Indexes into `state`. native/interrupt/state.h describes each. */
export const enum Slot {
  Budget,
  Period,
  Start,
  Deadline,
  ScopeDeadline,
  Serial,
  Turn,
  Tracked,
  Curious,
  Debuggable,
  Auditing,
  BlindStrikes,
  Timed,
  Sampling,
  Precise,
}

export const enum Occasion {
  /** Answer with an error to throw, or nothing. */
  Checkpoint,
  /** Answer with a Verdict. */
  Interrupt,
  /** The engine strike has landed: answer with its error. */
  Struck,
  /** One call from the event loop seems to hold several callbacks. Answer true if one has just ended. */
  SeveralCallbacks,
}

export const enum Verdict {
  CarryOn,
  StrikeBuiltins,
  StrikeAnywhere,
  DeoptimizeAndStrike,
}

/**
 * The addon in native/interrupt. Each thread gets its own state. It calls each hook first with no arguments, to
 * learn whether there is stack for it, and the hook must then return at once.
 */
export interface Interrupt {
  state: Record<Slot, number>;
  alarm: Int32Array;
  durations: Float64Array;
  /** Starts the watchdog thread. False if the system refuses one. */
  start(review: (occasion?: Occasion) => unknown, mayStrike: () => boolean): boolean;
  watchCallbacks(): void;
  /** Goes back from sampling to marking callbacks, and starts the running one's clock. */
  stopSampling(): void;
  /** Starts a new callback's budget. */
  begin(): void;
  /** Milliseconds on a clock that stops while this thread cannot run. */
  now(): number;
  hurry(periodMs: number): void;
  checkpoint(): void;
  canStrike(): boolean;
  /** Strikes at the next site, without waiting for the watchdog. */
  strikeAgain(): void;
  /** Strikes the first of the next few sites that is in the program's code. */
  seek(): void;
  /** Calls `send`. Unlike a plain call, it keeps the watchdog if that sends this process a signal that it survives. */
  signal<Result>(send: () => Result): Result;
  equip(booleanPrototype: object): [alarm: Int32Array, check: () => void];
  callOpaquely<Result>(callee: () => Result, strikeOnEntry?: boolean): Result;
  /** Gives true in place of an error that `handles` accepts. */
  callCatching<Result>(callee: () => Result, handles: (error: unknown) => boolean): Result | true;
  stackFiles(limit: number): string[];
  /** The script that called the function that calls this, unless it is generated code. */
  callerScript(): string | undefined;
  onGeneratedCode(hook: (source?: string) => string | undefined): boolean;
  onStackTrace(hook: (error?: unknown, sites?: NodeJS.CallSite[]) => void): void;
  releaseFreeMemory(): void;
  exec(words: string, channel: number): string;
  /** Only for host/continuation-local.ts. */
  continuationData(): unknown;
  setContinuationData(data: unknown): void;
}

let addon: Interrupt | undefined;

export function interrupt(): Interrupt {
  return (addon ??= loadNative<Interrupt>(`interrupt-${nodeLine}`));
}
