// Declares the C++ addon in native/interrupt, the only code that touches V8. The addon measures time and memory, and
// interrupts running code. It decides nothing: it calls `review` in budgets/time/review.ts. The two sides share a few
// arrays, whose indexes below must match the C++ enums.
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
  ReviewsEarly,
  Debuggable,
  Auditing,
  Timed,
  Sampling,
  Precise,
  BeatPeriod,
  LoopTurn,
  Pursuing,
  LookAfter,
  Tallying,
  Sighted,
  SightedMs,
}

/** Bits of the slot `Pursuing`. While any is set, each callback starts with the alarm raised. */
export const enum Pursued {
  Request = 1,
  Sample = 2,
  Growth = 4,
}

/** What the watchdog's samples of a busy loop are wanted for. */
export const enum Tally {
  Nothing,
  /** To learn how long callbacks usually take. */
  LongCallbacks,
  /** To sum each request's time too. */
  Everything,
}

/** Indexes into `alarm`. native/interrupt/state.h describes each. */
export const enum Cell {
  Beat,
  TimedOut,
  LoopLooks,
  EntryLooks,
}

/** Indexes into `gauge`. native/interrupt/memory-gauge.h describes each. */
export const enum Gauge {
  Step,
  ResidentAlarm,
  MappedAllowed,
  Resident,
  Heap,
  External,
  Lowest,
  Young,
  HeapLimit,
  RanOut,
}

/** Why a review runs. For the first five, it answers with an error to throw, or nothing. */
export const enum Occasion {
  /** A loop begins a turn. It comes with the loop's record. */
  Turn,
  /** A function is entered. */
  Entry,
  /** A `catch` begins. It comes with the error. */
  Catch,
  /** A `catch` that ignores its error has ended. It comes with the error, and whether its `try` waited for others. */
  Ignored,
  /** Stanchion's own stand-in for a built-in can stop here without harm. */
  Now,
  /** It comes with the address of the native stack. Answer with a Verdict, or an error for the stoppable call. */
  Interrupt,
  /** A continuation is running, and is not overdue. */
  Sample,
  /** The forced overflow has landed, and its RangeError is about to be thrown. */
  Overflowed,
  /** A promise was rejected. It comes with the reason. */
  Rejected,
  /** One call from the event loop seems to hold several callbacks. Answer true if one has just ended. */
  SeveralCallbacks,
  /** Memory has grown by a step. From an interrupt, it comes with the address of the native stack. */
  Growth,
  /** A sample has found the loop busy. It comes with the busy time that it stands for. */
  Tally,
}

export const enum Verdict {
  CarryOn,
  ForceOverflow,
}

export type Checkpoint = (occasion: Occasion, subject?: unknown) => void;

/** Calls a built-in, with no receiver, through a native frame at which the review can stop it. */
export type StoppableCall = (callee: Function, ...args: unknown[]) => unknown;

/**
 * What the addon makes for one realm. `callDeaf` is for a callee that may let no review in. The watchdog then stops
 * it unasked, and if it was not overdue after all, the call gives back the callee.
 */
export type RealmBindings = [alarm: Int32Array, check: Checkpoint, call: StoppableCall, callDeaf: StoppableCall];

/**
 * The addon in native/interrupt. Each thread gets its own state. It calls each hook first with no arguments, to
 * learn whether there is stack for it, and the hook must then return at once.
 */
export interface Interrupt {
  state: Record<Slot, number>;
  alarm: Int32Array;
  durations: Float64Array;
  gauge: Record<Gauge, number>;
  /** Starts the watchdog thread. False if the system refuses one. */
  start(review: (occasion?: Occasion, subject?: unknown) => unknown): boolean;
  watchCallbacks(): void;
  /** Goes back from sampling to marking callbacks, and starts the running one's clock. */
  stopSampling(): void;
  /** Starts a new callback's budget. */
  begin(): void;
  /** Milliseconds on a clock that stops while this thread cannot run. */
  now(): number;
  hurry(periodMs: number): void;
  checkpoint: Checkpoint;
  raiseAlarm(): void;
  watchRejections(on: boolean): void;
  /** During the review of an interrupt, makes an error in the realm of the interrupted code. */
  errorOfInterruptedRealm(): Error;
  isInStoppableCall(): boolean;
  isInContinuation(): boolean;
  /** Calls `send`. Unlike a plain call, it keeps the watchdog if that sends this process a signal that it survives. */
  signal<Result>(send: () => Result): Result;
  /** Makes the bindings for the realm that `object` was made in. */
  createRealmBindings(object: object): RealmBindings;
  /** Calls `callee`, and has it reviewed as it is entered. */
  callReviewed<Result>(callee: () => Result): Result;
  /** Gives true in place of an error that `handles` accepts. It is a stoppable call. */
  callCatching<Result>(callee: () => Result, handles: (error: unknown) => boolean): Result | true;
  stackFiles(limit: number): string[];
  /** Four values for each frame: its script, function name, line and column. */
  stackFrames(limit: number): (string | number)[];
  /** The script that called the function that calls this, unless it is generated code. */
  callerScript(): string | undefined;
  /** The same as V8's number for it, or else 0. Two copies of one file have different numbers. */
  callerScriptId(): number;
  onGeneratedCode(hook: (source?: string) => string | undefined): boolean;
  onStackTrace(hook: (error?: unknown, sites?: NodeJS.CallSite[]) => void): void;
  /** V8's code for the result of `vm.compileFunction`, with every inner function that has been compiled since. */
  compiledCodeOf(compiled: Function): Buffer | undefined;
  releaseFreeMemory(): void;
  physicalMemory(): number;
  startMemoryGauge(): void;
  /** Brings `gauge` up to date. */
  measureMemory(): void;
  collectGarbage(): void;
  /** Takes back the heap that was lent when V8 ran out. */
  endHeapLoan(lendsAgain: boolean): void;
  /** Gives a key for `isAlive`, which holds the object weakly until `forget`. */
  remember(object: object): number;
  isAlive(key: number): boolean;
  forget(key: number): void;
  /** How many of these bytes the system has yet to give memory to. */
  countAbsentBytes(view: ArrayBufferView, offset: number, length: number): number;
  exec(words: string, channel: number): string;
  /** Has `line` logged, with its `time` set, if the process aborts. `when` is `outOfMemory` or a signal's name. */
  prepareLastWords(when: string, line: string): void;
  /** Says where that line goes: to `path` unless it is empty or cannot be opened, and otherwise to `fd`. */
  aimLastWords(fd: number, path: string): void;
  /** Only for host/continuation-local.ts. */
  continuationData(): unknown;
  setContinuationData(data: unknown): void;
  /** From now on, a promise that is rejected with no handler keeps the continuation data of that moment. */
  keepRejectionData(): void;
  continuationDataAtRejection(promise: unknown): unknown;
}

let addon: Interrupt | undefined;

export function interrupt(): Interrupt {
  return (addon ??= loadNative<Interrupt>(`interrupt-${nodeLine}`));
}
