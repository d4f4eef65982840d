// Runs tasks on the thread pools of native/crates/tasks, and turns their outcomes into results and TimeoutErrors.
// Node's own pool has four threads and cannot cancel a task that has begun. Stanchion's pools interrupt a task at its
// deadline, and if its thread does not come back they answer the caller anyway and count that thread as stuck. The
// price is that data is copied in and out, since a stuck thread must never touch the program's buffers. So only calls
// that may block come here.
import { AsyncResource } from 'node:async_hooks';
import type { TimeoutError } from '../../../kernel/errors.js';
import { type Owner, publish } from '../../../kernel/events.js';
import { captureStackTrace } from '../../../kernel/primordials.js';
import { keepOwner } from '../../../requests/following.js';
import { currentOwner } from '../../../requests/owner.js';
import {
  type Call,
  type Origin,
  type Refusal,
  enforcing,
  syncLimit,
  syncTimeout,
  taskBudget,
  taskTimeout,
} from './limits.js';
import { type Outcome, Status, type Ticket, listeners, native } from './native.js';

export interface Reply {
  /** A count, or a negative error number. */
  result: number;
  bytes: Buffer;
}

/** A call's budget and owner. They are read when the program makes the call, and hold for each task that it needs. */
export interface Terms {
  budgetMs: number;
  owner: Owner | undefined;
  /** What earlier steps of the same call have used. */
  spentMs?: number;
  origin?: Origin;
}

export type Start = (...ticket: Ticket) => unknown;
export type Settle = (...args: [error: TimeoutError, reply: undefined] | [error: null, reply: Reply]) => void;

/** Even a call made at the very end of its callback's budget gets this long. */
export const LEAST_SYNC_MS = 5;

export const currentTerms = (): Terms => ({ budgetMs: taskBudget(), owner: currentOwner() });

/** Also records the stack, which costs too much to do for every file call. */
export function tracedTerms(): Terms {
  const origin = { calledAt: uptime() * 1000 };
  captureStackTrace(origin, tracedTerms);
  return { ...currentTerms(), origin };
}

const { uptime } = process;
let lastId = 0;
let unanswered = 0;

const refusalOf = (status: Status): Refusal | undefined =>
  status === Status.Banned ? 'slow-file' : status === Status.AtCapacity ? 'stuck-threads' : undefined;

function noteStuck({ operation, whenLeftRunning }: Call, count: number): void {
  if (count === 0) return;
  whenLeftRunning?.();
  const message = `${operation} left its thread behind; ${count} of this kind ${count === 1 ? 'is' : 'are'} stuck`;
  publish('stuck-thread', { message, operation, count });
}

/** `settle` runs once, in the caller's async context. After a timeout, `released` runs once the thread has let go. */
export function runTask(call: Call, terms: Terms, start: Start, settle: Settle, released?: () => void): void {
  const { budgetMs, spentMs = 0 } = terms;
  const id = ++lastId;
  const resource = new AsyncResource('StanchionTask');
  start(id, Math.max(budgetMs - spentMs, 0), enforcing);
  if (unanswered++ === 0) native.keepAlive(true);

  const receive = ([status, number, detail]: Outcome): void => {
    const overrun = (): TimeoutError =>
      taskTimeout(call, { ...terms, elapsedMs: spentMs + number, refused: refusalOf(status) });
    if (status === Status.Overdue) return void overrun();
    if (status !== Status.TimedOut || !released) listeners.delete(id);
    if (status === Status.Released) return released?.();
    if (--unanswered === 0) native.keepAlive(false);
    if (status === Status.Done) return settle(null, { result: number, bytes: detail });
    noteStuck(call, detail);
    settle(overrun(), undefined);
  };
  const receiveForOwner = keepOwner(receive);
  listeners.set(id, (outcome) => resource.runInAsyncScope(receiveForOwner, undefined, outcome));
}

/** Blocks this thread for at most what remains of the callback's budget. */
export function runTaskSync(call: Call, start: Start, limitMs = syncLimit()): Reply {
  const [status, number, detail] = start(0, Math.max(limitMs, LEAST_SYNC_MS), true) as Outcome;
  if (status === Status.Done) return { result: number, bytes: detail };
  noteStuck(call, detail);
  throw syncTimeout(call, refusalOf(status));
}
