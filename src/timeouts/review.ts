// Decides what happens to code that the watchdog finds overdue. It runs in the middle of that code, from a
// checkpoint or a V8 interrupt, so it calls none of the program's code and keeps to Stanchion's own state.
import { Occasion, Slot, Verdict } from '../host/interrupt.js';
import { ownCode } from '../host/native.js';
import { TimeoutError } from '../kernel/errors.js';
import type { Owner } from '../kernel/events.js';
import { captureStackTrace } from '../kernel/primordials.js';
import { applyBudgetRule, hasBudgetRule } from './budget-rule.js';
import { hasCheckpoints } from './checkpoints/positions.js';
import { blame, failIfLeftUnanswered } from './containment.js';
import { trackContinuationsForNow } from './continuations.js';
import { Limit, type Limits } from './limits.js';
import { expectsModuleEvaluation, noticeModuleEvaluation } from './loading.js';
import { currentOwner } from './owner.js';
import { reportTimeout } from './report.js';
import { countStrike, isLastResort, isOutOfGrace } from './strikes.js';

/** Built-in modules that only compute, so that an exception cannot leave Node's own state half changed. */
const PURE_BUILTINS = /^node:(assert|path|punycode|querystring|url|internal\/(assert\/|util\/(comparisons|inspect)))/;
const TICK_QUEUE = 'node:internal/process/task_queues';
const STACK_DEPTH = 100;
const { setImmediate } = globalThis;

interface Reviewer {
  review(occasion?: Occasion): unknown;
  mayStrike(): boolean;
}

export function createReviewer(limits: Limits): Reviewer {
  const { native } = limits;
  const { state, alarm } = native;

  /** The scripts of the interrupted code, innermost first. The review's own frames end with this file's. */
  function interruptedFiles(): string[] {
    const files = native.stackFiles(STACK_DEPTH);
    return files.slice(files.lastIndexOf(__filename) + 1);
  }

  const isProgram = (file: string): boolean => !file.startsWith('node:') && !file.startsWith(ownCode);

  const isWasm = (file: string): boolean => file.startsWith('wasm:');

  function mayStrikeIn(files: string[]): boolean {
    const [innermost = 'node:'] = files;
    // Node bundles some WebAssembly of its own, such as fetch's parser.
    if (isWasm(innermost)) return !files.find((file) => !isWasm(file))?.startsWith('node:internal/deps/');
    return isProgram(innermost) || (PURE_BUILTINS.test(innermost) && files.some(isProgram));
  }

  function errorFor(limit: Limit): TimeoutError {
    const { budgetMs, start, purpose } = limit;
    const message = purpose === 'load' ? `loading a module ran over the start-up budget of ${budgetMs} ms` : undefined;
    const error = new TimeoutError({ kind: 'callback', budgetMs, elapsedMs: native.now() - start }, message);
    captureStackTrace(error, review);
    return error;
  }

  /** A later continuation in the same drain that works for another request has done nothing wrong yet. */
  function isNewcomer(limit: Limit, owner: Owner | undefined): boolean {
    return limit.purpose === 'callback' && owner !== undefined && limit.struckOwners?.has(owner) === false;
  }

  /** The limit that has expired, if any. */
  function overdue(): Limit | undefined {
    const now = native.now();
    noticeModuleEvaluation(limits, true);
    applyBudgetRule(limits);
    if (!expectsModuleEvaluation(now) && !hasBudgetRule()) state[Slot.Curious] = 0;

    const limit = limits.nearest;
    if (limit.deadline > now) return void (alarm[0] = 0);
    const owner = currentOwner();
    if (isNewcomer(limit, owner)) {
      const fresh = new Limit('callback', now, limit.budgetMs);
      Object.assign(limit, fresh, { struckOwners: limit.struckOwners!.add(owner) });
    } else if (state[Slot.Auditing]) {
      if (limit.strikes++ === 0) reportTimeout(errorFor(limit), owner);
      limit.deadline = Infinity;
    } else {
      return limit;
    }
    limits.publish();
    return overdue();
  }

  function strike(limit: Limit): TimeoutError {
    const error = errorFor(limit);
    const owner = currentOwner();
    // Code that swallows the error can draw thousands more, and they say nothing new.
    if (isOutOfGrace(limit)) blame(error, owner);
    else reportTimeout(error, owner, limit.strikes > 0 ? { repeat: true } : {});
    (limit.struckOwners ??= new Set()).add(owner);
    countStrike(limits, limit);
    if (owner && limit.purpose === 'callback' && isOutOfGrace(limit)) failIfLeftUnanswered(error, owner);
    return error;
  }

  /** A stall that ends before it can be struck is reported all the same. */
  function reportIfNeverStruck(limit: Limit, files: string[]): void {
    if (limit.strikes > 0) return;
    const error = errorFor(limit);
    const owner = currentOwner();
    setImmediate(() => {
      // Between two continuations no request is known, so the budget rule may only later have found the right one.
      if (!owner && limit.usedBy && !files.some(isProgram)) return;
      if (limit.strikes === 0) reportTimeout(error, owner, { interrupted: false });
    });
  }

  function verdictOn(limit: Limit): Verdict {
    const now = native.now();
    const files = interruptedFiles();
    if (limit.noticedAt === undefined) {
      reportIfNeverStruck(limit, files);
      limit.noticedAt = now;
      limit.reviews = 0;
    }
    limit.reviews++;
    const [innermost = 'node:'] = files;
    if (!mayStrikeIn(files)) {
      // A chain of tiny ticks is only ever found in Node's own code, and has to be met between two of them.
      if (files.includes(TICK_QUEUE)) trackContinuationsForNow(limits, true);
      // The strike lands at the next site, which may be the program's, or a regexp of Node's that has run away.
      return isLastResort(limit, now) && !isWasm(innermost) ? Verdict.StrikeAnywhere : Verdict.CarryOn;
    }
    if (!isLastResort(limit, now)) return Verdict.StrikeBuiltins;
    if (!isProgram(innermost) || hasCheckpoints(innermost) || limit === deoptimizedFor) return Verdict.StrikeAnywhere;
    deoptimizedFor = limit;
    return Verdict.DeoptimizeAndStrike;
  }
  let deoptimizedFor: Limit | undefined;

  function review(occasion?: Occasion): unknown {
    if (occasion === undefined) return undefined;
    if (occasion === Occasion.SeveralCallbacks) {
      // Node drains microtasks straight from its timer loop only when no tick is queued, so no chain goes on.
      const files = interruptedFiles();
      if (files[0] === TICK_QUEUE && files[1] === 'node:internal/timers') return true;
      return trackContinuationsForNow(limits, files.includes(TICK_QUEUE) || files.length > STACK_DEPTH / 2);
    }
    if (occasion === Occasion.Struck) {
      const limit = limits.nearest;
      const error = strike(limit);
      // Recursion that catches at every level unwinds only if each of its next calls is struck too.
      if (isOutOfGrace(limit)) native.strikeAgain();
      return error;
    }
    const limit = overdue();
    if (occasion === Occasion.Checkpoint) return limit && strike(limit);
    return limit ? verdictOn(limit) : Verdict.CarryOn;
  }

  return { review, mayStrike: () => mayStrikeIn(interruptedFiles()) };
}
