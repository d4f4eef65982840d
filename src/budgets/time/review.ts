// Decides whether to stop the running code, and stops it by throwing an error into it. Start here to follow a timeout.
//
// The watchdog thread only notices that a deadline has passed. It then raises the alarm, a flag in shared memory that
// checkpoints read, and requests V8 interrupts. Each checkpoint or interrupt calls `review`, with an Occasion that says
// why. A review samples the stack (stall.ts), asks whether the code there has itself run long enough to be blamed
// (culprits.ts), and if so makes the error. So a stop comes somewhat after the deadline, and in return it spares a
// library call that only happened to be running.
//
// A review runs in the middle of the program's code. It must call none of that code, and touch only Stanchion's own
// state.
import { Cell, Occasion, Pursued, Slot, Tally, Verdict } from '../../host/interrupt.js';
import { type Overrun, TimeoutError, overrunBehind } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { captureStackTrace } from '../../kernel/primordials.js';
import { applyBudgetRule, hasBudgetRule } from './budget-rule.js';
import type { LoopRecord } from './checkpoints/realm.js';
import { failIfLeftUnanswered } from '../../requests/containment.js';
import { noteDelivery } from '../../requests/delivery.js';
import { trackContinuationsForNow } from './continuations.js';
import * as culprits from './culprits.js';
import { isProgram } from '../../host/native.js';
import { type Stack, isRecursing, placeOf, readStack } from './frames.js';
import { Limit, type Limits } from './limits.js';
import { expectsModuleEvaluation, noticeModuleEvaluation } from './loading.js';
import { memoryHooks } from './memory-hooks.js';
import { Overflows, isOverflow } from './overflow.js';
import { isListening } from '../../requests/listening.js';
import { inheritedOwner, ownerOfThisTurn } from '../../requests/owner.js';
import { type Pursuit, currentPursuit } from './pursuit.js';
import { isUnrecognisedOverrun } from '../../requests/recognition.js';
import { reportOverrun } from './report.js';
import { Siblings } from './siblings.js';
import { isAboutToReadSharedArray, restoreLastMatch, saveLastMatch } from './shared-state.js';
import { Stall } from './stall.js';
import { recordStop } from './stops.js';
import { noteThrown } from '../../requests/unwinding/watch.js';

const TICK_QUEUE = 'node:internal/process/task_queues';
const OVERFLOW_ATTEMPTS_BEFORE_TERMINATION = 3;
const STACK_DEPTH = 100;
/** Only callbacks this long are worth learning from, and only their innermost frames. */
const LEAST_SIGHTED_MS = 1;
const SIGHTED_FRAMES = 16;
/** Code that retries is stopped this soon when it comes back to a place where it has been stopped before. */
const KNOWN_CULPRIT_MS = 1;
const { setImmediate } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());

const loopTime = (): typeof import('./loop-time.js') => require('./loop-time.js');

type Review = (occasion?: Occasion, subject?: unknown) => unknown;

/** The other occasions come from a checkpoint or a throw, and so never between a native call and its reader. */
const mayInterruptNode = (occasion: Occasion): boolean =>
  occasion >= Occasion.Interrupt && occasion !== Occasion.Overflowed && occasion !== Occasion.Rejected;

export function createReviewer(limits: Limits): Review {
  const { native } = limits;
  const { state, alarm } = native;
  const overflows = new Overflows(native);
  const siblings = new Siblings(limits);
  /** What the forced overflow that is under way was aimed at. */
  let aim: { limit: Limit; stack: Stack } | undefined;
  /** The error that was thrown in the running callback or continuation. */
  let fresh: Overrun | undefined;

  function errorFor(limit: Limit): Overrun {
    const { budgetMs, start, purpose, cause } = limit;
    if (cause) return cause.createError(review);
    const message = purpose === 'load' ? `loading a module ran over the start-up budget of ${budgetMs} ms` : undefined;
    const error = new TimeoutError({ kind: 'callback', budgetMs, elapsedMs: native.now() - start }, message);
    captureStackTrace(error, review);
    return error;
  }

  /** True if the callback has been stopped for one request and now works for another, which gets a fresh budget. */
  function isNewcomer(limit: Limit, owner: Owner | undefined): boolean {
    return limit.purpose === 'callback' && owner !== undefined && limit.ownersStopped?.has(owner) === false;
  }

  /** The limit that has expired, or else one whose code keeps retrying. */
  function watchedLimit(): Limit | undefined {
    const { expiredImposed } = limits;
    if (expiredImposed) return expiredImposed;
    const now = native.now();
    let limit: Limit | undefined = limits.nearest;
    if (limit.deadline > now) {
      for (limit = limits.scope; limit && !limit.isRetrying;) limit = limit.outer;
      if (!limit && limits.ambient.isRetrying && !state[Slot.Auditing]) limit = limits.ambient;
      if (!limit) return undefined;
    }
    const owner = ownerOfThisTurn();
    if (isNewcomer(limit, owner)) {
      Object.assign(limit, new Limit('callback', now, limit.budgetMs), {
        ownersStopped: limit.ownersStopped!.add(owner),
      });
    } else if (state[Slot.Auditing] && limit.purpose !== 'scope') {
      if (limit.stops++ === 0) {
        reportOverrun(errorFor(limit), owner);
        noteHeat(limit, readStack(native, __filename), undefined);
      }
      limit.deadline = Infinity;
    } else {
      return limit;
    }
    limits.publish();
    return watchedLimit();
  }

  /** A stall that ends before it can be stopped is reported all the same. */
  function reportIfNeverStopped(limit: Limit, owner: Owner | undefined): void {
    if (limit.stops > 0 || limit.cause) return;
    const error = errorFor(limit);
    // Between two continuations no request is known, so the budget rule may only later have found the right one.
    const mayBeMisjudged = !owner && !native.stackFiles(STACK_DEPTH).some(isProgram);
    setImmediate(() => {
      if (limit.stops === 0 && !(mayBeMisjudged && limit.usedBy)) reportOverrun(error, owner, { interrupted: false });
    });
  }

  function isOnlyLooking(): boolean {
    const { lookAt, deadline } = limits.ambient;
    return lookAt < Infinity && native.now() < deadline;
  }

  /** The stack that a look for hot spots has read in this review. */
  let looked: Stack | undefined;
  let isAtCheckpoint = false;

  /** Brings the running code's limit up to date with where that code has got to. */
  function updateAmbientLimit(): void {
    // A look for hot spots comes long before any deadline, and must be cheap.
    noticeModuleEvaluation(limits, !limits.ambient.stall && !isOnlyLooking());
    applyBudgetRule(limits);
    const { ambient } = limits;
    siblings.separate();
    const now = native.now();
    // Whoever used the time could not be interrupted, and may be gone.
    if (ambient !== limits.ambient && ambient.deadline <= now && !ambient.stall)
      reportIfNeverStopped(ambient, undefined);
    if (!expectsModuleEvaluation(now) && !hasBudgetRule()) state[Slot.ReviewsEarly] = 0;
  }

  function expiredHotSpot(): Limit | undefined {
    if (limits.ambient.lookAt === Infinity) return undefined;
    return (require('./hot-spots/cut.js') as typeof import('./hot-spots/cut.js')).expiredCut(
      limits,
      () => (looked = readStack(native, __filename, SIGHTED_FRAMES)),
    );
  }

  /** Counts an overrun of a callback's own budget, or of memory, against the place where it was stopped. */
  function noteHeat(limit: Limit, stack: Stack, error: Overrun | undefined): void {
    const isMemory = error !== undefined && 'limitBytes' in error && limit.purpose === 'imposed';
    if (!isMemory && limit.purpose !== 'callback') return;
    const memory = isMemory
      ? { limitBytes: error.limitBytes, usedBytes: error.usedBytes, kind: 'heap', ...limit.cause!.facts }
      : undefined;
    const { start, budgetMs } = limits.ambient;
    const stopped = { stack, isCheckpoint: isAtCheckpoint, tookMs: native.now() - start, budgetMs, memory };
    (require('./hot-spots/spots.js') as typeof import('./hot-spots/spots.js')).noteOverrunAt(stopped);
  }

  /** The stall that the running code is in, if any. */
  function currentStall(now: number): Stall<Limit> | undefined {
    updateAmbientLimit();
    const limit = watchedLimit() ?? expiredHotSpot();
    if (!limit) return void (overflows.isInFlight || currentPursuit() || (alarm[Cell.Beat] = 0));
    if (!limit.stall) reportIfNeverStopped(limit, ownerOfThisTurn());
    return (limit.stall ??= new Stall(limit, now));
  }

  function stopCode(limit: Limit, stack: Stack): Overrun {
    const error = errorFor(limit);
    const owner = limit.owner ?? ownerOfThisTurn();
    // Code that swallows the error can draw hundreds more, and they say nothing new.
    if (limit.isRetrying) {
      noteDelivery(error, owner);
      noteThrown(error, { enforced: true });
      if (owner && (limit.purpose === 'callback' || limit.purpose === 'imposed')) failIfLeftUnanswered(error, owner);
    } else {
      reportOverrun(error, owner, {
        enforced: true,
        ...limit.cause?.facts,
        ...(limit.stops > 0 && { repeat: true }),
      });
    }
    // One request is one overrun, however often it catches the error and comes back.
    const { ambient } = limits;
    if (!ambient.ownersStoppedInCallback?.has(owner)) noteHeat(limit, stack, error);
    (ambient.ownersStoppedInCallback ??= new Set()).add(owner);
    (limit.ownersStopped ??= new Set()).add(owner);
    (limit.culprits ??= new Set()).add(placeOf(stack));
    recordStop(limits, limit, error);
    fresh = error;
    soon(() => (fresh = undefined));
    return error;
  }

  /**
   * Whether to stop the code here. `length` comes from a rule in culprits.ts. After a stop, handlers have a grace period,
   * but code that retries gets none at a place where it has been stopped before.
   */
  function isLongEnough({ limit, windowMs }: Stall<Limit>, stack: Stack, length: number): boolean {
    if (!limit.allowsErrorAt(stack)) return false;
    if (limit.isRetrying && limit.culprits?.has(placeOf(stack))) return length * windowMs >= KNOWN_CULPRIT_MS;
    return length >= 1 && limit.deadline <= native.now();
  }

  function sampled(stall: Stall<Limit>, depth?: number): Stack {
    const frames = stall.limit.purpose === 'hot-spot' ? SIGHTED_FRAMES : undefined;
    const stack = looked ?? readStack(native, __filename, frames);
    stall.sample(stack, depth);
    return stack;
  }

  function reviewTurn(stall: Stall<Limit>, record: LoopRecord): Overrun | undefined {
    const stack = sampled(stall);
    const isLong = isLongEnough(stall, stack, culprits.lengthOfLoop(stall, stack, record));
    const retries = stall.limit.isRetrying && culprits.loopRetries(stall, record);
    return isLong || retries ? stopCode(stall.limit, stack) : undefined;
  }

  function reviewEntry(stall: Stall<Limit>): Overrun | undefined {
    const stack = sampled(stall);
    const isLong = isLongEnough(stall, stack, culprits.lengthOfEntry(stall, stack));
    return isLong || culprits.entryRetries(stall, stack) ? stopCode(stall.limit, stack) : undefined;
  }

  /** Recursion that catches at every level and goes down again unwinds only if those `catch` blocks are passed over. */
  let unwinding: unknown;

  function reviewCatch(stall: Stall<Limit>, thrown: unknown): unknown {
    const overflowed = isOverflow(thrown) && stall.limit.deadline <= native.now() && stall.limit.purpose !== 'hot-spot';
    const isHopeless = overflowed || (culprits.hasRetriedTooOften(stall) && overrunBehind(thrown) !== undefined);
    if (!isHopeless) return undefined;
    const stack = readStack(native, __filename);
    if (!isRecursing(stack)) return undefined;
    return (unwinding = overflowed ? stopCode(stall.limit, stack) : thrown);
  }

  function reviewInterrupt(stall: Stall<Limit>, depth: number): Verdict | Overrun {
    const stack = sampled(stall, depth);
    const { limit } = stall;
    if (stall.isAwaitingCheckpoints) return Verdict.CarryOn;
    const mayForceOverflow = isLongEnough(stall, stack, culprits.lengthOfUnchecked(stall, stack));
    // A termination skips `catch` and `finally`. Memory's samples begin before its alarm, and can make it due at once.
    const mayTerminate =
      native.isInStoppableCall() &&
      (!mayForceOverflow || stall.overflowAttempts >= OVERFLOW_ATTEMPTS_BEFORE_TERMINATION);
    if (mayTerminate && isLongEnough(stall, stack, culprits.lengthOfStoppable(stall, stack)))
      return stopCode(limit, stack);
    if (mayForceOverflow) {
      stall.overflowAttempts++;
      aim = { limit, stack };
      overflows.prepare();
      return Verdict.ForceOverflow;
    }
    // A chain of tiny ticks is only ever found in Node's own code, and has to be met between two of them.
    if (limit.purpose !== 'hot-spot' && stack.frames.some(({ file }) => file === TICK_QUEUE))
      trackContinuationsForNow(limits, true);
    return Verdict.CarryOn;
  }

  /**
   * Gives the timeout that a `catch` has ignored, to be thrown again. A `catch` that only awaited work which others
   * started, as a queue does, may keep an older one, since those others get it too.
   */
  function reviewIgnored(ignored: [thrown: unknown, waited: number]): unknown {
    const thrown = ignored[0];
    return isUnrecognisedOverrun(thrown) && (!ignored[1] || overrunBehind(thrown) === fresh) ? thrown : undefined;
  }

  function reviewSeveralCallbacks(): true | void {
    const all = native.stackFiles(STACK_DEPTH);
    const files = all.slice(all.lastIndexOf(__filename) + 1);
    // Node drains microtasks straight from its timer loop only when no tick is queued, so no chain goes on.
    if (files[0] === TICK_QUEUE && files[1] === 'node:internal/timers') return true;
    return trackContinuationsForNow(limits, files.includes(TICK_QUEUE) || files.length > STACK_DEPTH / 2);
  }

  /** A sample that finds Node between two callbacks says nothing of who is at work, and waits for a checkpoint. */
  function defersSample(kind: Pursued): boolean {
    if (inheritedOwner() || native.stackFiles(SIGHTED_FRAMES).some(isProgram)) return false;
    state[Slot.Pursuing] |= kind;
    native.raiseAlarm();
    return true;
  }

  function takeDeferredSamples(): void {
    const deferred = state[Slot.Pursuing];
    state[Slot.Pursuing] &= Pursued.Request;
    if (deferred & Pursued.Sample) loopTime().chargeUnclaimed(limits, review);
    if (deferred & Pursued.Growth) reviewGrowth(undefined);
  }

  /** Memory has grown. The stack is sampled as it does, so that the culprit is known by the time that it runs out. */
  function reviewGrowth(depth: number | undefined): void {
    const isShort = memoryHooks.reviewGrowth!(review, defersSample(Pursued.Growth));
    const limit = state[Slot.Sampling] ? undefined : limits.ambient.imposed;
    if (!limit) return;
    const stall = (limit.stall ??= new Stall(limit, native.now()));
    stall.beginReview(native.now());
    sampled(stall, depth);
    if (isShort) stall.awaitCheckpoints();
  }

  /** The watchdog has found the loop busy for `ms` since it last said so. */
  function reviewTally(ms: number): void {
    if (!isListening()) return;
    if (state[Slot.Tallying] === Tally.Everything)
      loopTime().chargeSample(limits, ms, defersSample(Pursued.Sample), review);
    const { ambient } = limits;
    if (ambient.purpose !== 'callback' || ambient.stall || ambient.lookAt < Infinity) return;
    if (native.now() - ambient.start < LEAST_SIGHTED_MS) return;
    const { noteSighting } = require('./hot-spots/usual-times.js') as typeof import('./hot-spots/usual-times.js');
    noteSighting(ambient, readStack(native, __filename, SIGHTED_FRAMES));
  }

  function stopPursued({ cause }: Pursuit, stack: Stack): Overrun {
    const limit = Object.assign(new Limit('imposed', native.now(), 0), { cause, owner: inheritedOwner() });
    return stopCode(limit, stack);
  }

  function review(occasion?: Occasion, subject?: unknown): unknown {
    if (occasion === undefined) return undefined;
    if (mayInterruptNode(occasion) && isAboutToReadSharedArray(native)) return undefined;
    const lastMatch = saveLastMatch();
    try {
      const aimed = aim;
      aim = looked = undefined;
      isAtCheckpoint = occasion <= Occasion.Catch;
      overflows.unprepare();
      switch (occasion) {
        case Occasion.Overflowed:
          return aimed && overflows.expect(stopCode(aimed.limit, aimed.stack));
        case Occasion.Rejected:
          return overflows.reveal(subject);
        case Occasion.Ignored:
          return reviewIgnored(subject as [unknown, number]);
        case Occasion.Sample:
          return siblings.separate();
        case Occasion.SeveralCallbacks:
          return reviewSeveralCallbacks();
        case Occasion.Tally:
          return reviewTally(subject as number);
        case Occasion.Growth:
          return reviewGrowth(subject as number | undefined);
        case Occasion.Turn:
        case Occasion.Entry: {
          if (state[Slot.Pursuing] !== 0) takeDeferredSamples();
          const pursuit = currentPursuit();
          const stack = pursuit && readStack(native, __filename);
          if (stack && pursuit.isDueAt(stack, subject as LoopRecord | undefined)) return stopPursued(pursuit, stack);
          break;
        }
        case Occasion.Catch:
          overflows.reveal(subject);
          if (subject === unwinding && unwinding !== undefined && isRecursing(readStack(native, __filename)))
            return subject;
      }
      const began = native.now();
      const beat = alarm[Cell.Beat];
      const stall = currentStall(began);
      if (!stall) return undefined;
      stall.beginReview(began);
      const answer = reviewStall(stall, occasion, subject);
      stall.endReview(native.now());
      if (stall.limit.stall) state[Slot.BeatPeriod] = stall.beatMs;
      // After a review that outlasted its beat, the code must get on before it is asked about again.
      if (occasion !== Occasion.Interrupt && alarm[Cell.Beat] !== beat)
        alarm[Cell.LoopLooks] = alarm[Cell.EntryLooks] = 0;
      return answer;
    } finally {
      restoreLastMatch(lastMatch);
    }
  }

  function reviewNow(stall: Stall<Limit>): Overrun | undefined {
    const { limit } = stall;
    const stack = limit.deadline <= native.now() ? sampled(stall) : undefined;
    return stack && limit.allowsErrorAt(stack) ? stopCode(limit, stack) : undefined;
  }

  function reviewStall(stall: Stall<Limit>, occasion: Occasion, subject: unknown): unknown {
    switch (occasion) {
      case Occasion.Turn:
        return reviewTurn(stall, subject as LoopRecord);
      case Occasion.Entry:
        return reviewEntry(stall);
      case Occasion.Catch:
        return reviewCatch(stall, subject);
      case Occasion.Interrupt:
        return reviewInterrupt(stall, subject as number);
      case Occasion.Now:
        return reviewNow(stall);
    }
  }

  return review;
}
