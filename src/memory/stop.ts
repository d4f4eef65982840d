// Gets a MemoryError to the code that holds too much. Code that allocates in one long callback is struck as a stall
// is. Memory that grows over many short callbacks is cut off where it comes from: a stream, an interval, or a loop or
// function that keeps coming back.
import { activeSettings } from '../config/active.js';
import { culpritOf } from '../host/culprit.js';
import type { MemoryError } from '../kernel/errors.js';
import { captureStackTrace } from '../kernel/primordials.js';
import { containGuardError } from '../requests/containment.js';
import { awaitsReply } from '../requests/fail-request.js';
import { runUnder } from '../requests/owner.js';
import { Limit } from '../timeouts/limits.js';
import { endPursuit, pursue } from '../timeouts/pursuit.js';
import { plainStack, reportOverrun } from '../timeouts/report.js';
import { abandon, isShared } from '../timeouts/unwinding/abandon.js';
import { isInbound } from '../timeouts/unwinding/stream.js';
import { runningLimits } from '../timeouts/watchdog.js';
import { type Shortage, memoryError } from './error.js';
import type { Account } from './ledger.js';

/** This gives the smallest window, and a short grace for `catch` and `finally`. */
const NOMINAL_BUDGET_MS = 20;
/** The time that the error has to reach the program, before its request is failed for it. */
const DELIVERY_MS = 250;

const { clearInterval, setImmediate, setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());
const watched = new WeakMap<Limit, Account>();

/** Has the reviews learn, from now on, which code in the running callback does the allocating. */
export function watchCallback(account: Account, caller: Function): void {
  const limits = runningLimits()!;
  const { ambient } = limits;
  const place = new Error();
  captureStackTrace(place, caller);
  const frames = /\n.*/s.exec(String(plainStack(place)))?.[0] ?? '';
  if (culpritOf(frames) !== undefined || culpritOf(account.lastSeenAt) === undefined) account.lastSeenAt = frames;
  if (ambient.memory && watched.get(ambient.memory) === account) return;
  const limit = (ambient.memory = new Limit('memory', limits.native.now(), NOMINAL_BUDGET_MS));
  limit.deadline = Infinity;
  limit.owner = account.owner;
  watched.set(limit, account);
}

function cutOffSources(account: Account, error: MemoryError): void {
  const { owner, streams } = account;
  for (const stream of streams) {
    if (isInbound(stream)) {
      if (!stream.readableEnded) containGuardError(error, owner);
    } else if (!owner) {
      abandon(stream, error);
    } else if (!isShared(stream, owner)) {
      // Whoever reads the stream hears of it there. With no listener, the error fails the request.
      stream.destroy(error);
    }
  }
  streams.clear();
}

export function stopAccount(account: Account, shortage: Shortage, isRunning: boolean): void {
  const { owner } = account;
  const facts = { kind: shortage.kind };
  const isFirst = account.convictions++ === 0;
  if (activeSettings()!.mode !== 'enforce') {
    if (isFirst) reportOverrun(errorFrom(account, shortage), owner, facts);
    return;
  }
  let thrown: MemoryError | undefined;
  const cause = {
    facts: { ...facts, ...(account.hasBeenTold && { repeat: true }) },
    createError(caller: Function): MemoryError {
      account.hasBeenTold = true;
      if (owner) endPursuit(owner);
      return (thrown = memoryError(shortage, caller));
    },
  };
  /** For where no code can be found running. */
  function deliverUnthrown(): MemoryError {
    if (thrown) return thrown;
    thrown = errorFrom(account, shortage);
    reportOverrun(thrown, owner, { ...facts, ...(account.hasBeenTold && { repeat: true }) });
    account.hasBeenTold = true;
    return thrown;
  }
  if (isRunning) runningLimits()!.expireMemory(cause);
  if (owner) pursue(owner, cause);

  function followUp(): void {
    const { intervals, streams } = account;
    const hasOpenStream = [...streams].some(({ destroyed, readableEnded }) => !destroyed && !readableEnded);
    // Code that has had its error may handle it and go on. If it goes on growing, it is back here soon.
    if (hasOpenStream && !(thrown && isFirst)) cutOffSources(account, deliverUnthrown());
    for (const interval of intervals) clearInterval(interval);
    if (owner && intervals.size > 0 && !thrown) containGuardError(deliverUnthrown(), owner);
    intervals.clear();
    if (owner) setTimeout(failIfStillWaiting, DELIVERY_MS).unref();
  }
  function failIfStillWaiting(): void {
    endPursuit(owner!);
    if (!thrown && (owner!.kind === 'connection' || awaitsReply(owner!))) containGuardError(deliverUnthrown(), owner);
  }
  soon(() => void runUnder(null, setImmediate, undefined, [followUp]));
}

/** The error's stack is where the account's code was last seen allocating. */
function errorFrom(account: Account, shortage: Shortage): MemoryError {
  const error = memoryError(shortage, stopAccount);
  error.stack = `${error}${account.lastSeenAt}`;
  return error;
}
