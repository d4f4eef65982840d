// How long a call may take, and the error it gets when it takes longer.
import { activeSettings } from '../../../config/active.js';
import { TimeoutError } from '../../../kernel/errors.js';
import type { Owner } from '../../../kernel/events.js';
import { noteCallTime } from '../../../requests/false-success.js';
import { currentBudget, enforcedTime, isLifted, noteSyncTimeout, otherCause } from '../budget.js';
import { defaultTaskBudget } from '../../../requests/listening.js';
import { reportOverrun } from '../report.js';
import { currentOwner } from '../../../requests/owner.js';

const settings = activeSettings()!;
const { taskMs, mode } = settings;
const { hrtime } = process;
const preciseTime = hrtime.bigint;

export const tasksAreTimed = taskMs !== Infinity;
export const enforcing = mode !== 'audit';
export const nowMs = (): number => Number(preciseTime()) / 1e6;

export interface Call {
  /** Such as `fs.open`. */
  operation: string;
  path?: string | undefined;
  /** Whether the call may still take effect after its error. */
  changes?: boolean | undefined;
  /** Runs if the call times out and its thread cannot be freed, so that it may still finish. */
  whenLeftRunning?: (() => void) | undefined;
}

/** Why a call failed without being tried. */
export type Refusal = 'slow-file' | 'stuck-threads' | 'hot-spot' | 'lost-position';

const REFUSALS: Record<Refusal, string> = {
  'slow-file': 'the file blocked for a whole budget a short while ago. If it should, list it in timeouts.waitForever',
  'hot-spot': 'calls as large as this one keep running over. See timeouts.hotSpots',
  'lost-position': "a read that timed out may have moved the file's position. Give a position, or open the file again",
  'stuck-threads': 'too many earlier calls are still stuck. See timeouts.maxStuckThreads',
};

export const taskBudget = (): number => (isLifted() ? Infinity : defaultTaskBudget(settings));

/** In audit mode only `runWithTimeout` sets one. The callback's own watchdog reports any other call that runs over. */
export const syncLimit = enforcedTime;

/** Where and when a call was made, if that was recorded. */
export interface Origin {
  stack?: string;
  calledAt: number;
}

interface Overrun {
  budgetMs: number;
  elapsedMs: number;
  owner: Owner | undefined;
  refused?: Refusal | undefined;
  origin?: Origin | undefined;
}

function raise(kind: 'callback' | 'task', call: Call, overrun: Overrun): TimeoutError {
  const { budgetMs, elapsedMs, owner, refused, origin } = overrun;
  const { operation, path, changes } = call;
  const budget = `${kind === 'task' ? 'its' : "its callback's"} budget of ${Math.round(budgetMs * 10) / 10} ms`;
  const message = refused
    ? `${operation} was refused: ${REFUSALS[refused]}`
    : `${operation} ran over ${budget}${changes ? ', and may still take effect' : ''}`;
  const error = new TimeoutError({ kind, budgetMs, elapsedMs, operation }, message);
  const details = { ...(path !== undefined && { path }), ...(refused && { refused }) };
  // A task ends far from the code that started it, and the frames here would only mislead.
  if (kind === 'task') error.stack = `${error}${/\n.*/s.exec(String(origin?.stack))?.[0] ?? ''}`;
  else if (!refused) noteSyncTimeout(error);
  if (origin) noteCallTime(error, origin.calledAt);
  // A Sync call that has a limit is cut short in any mode.
  reportOverrun(Object.assign(error, details), owner, kind === 'task' ? details : { ...details, enforced: true });
  return error;
}

/** Reports a task's timeout, and returns the error to deliver. */
export const taskTimeout = (call: Call, overrun: Overrun): TimeoutError => raise('task', call, overrun);

/** Reports a Sync call's timeout, and returns the error to throw. */
export function syncTimeout(call: Call, refused?: Refusal): Error {
  const cause = otherCause();
  if (cause) {
    const error = cause.createError(syncTimeout);
    noteSyncTimeout(error);
    reportOverrun(error, currentOwner(), { ...cause.facts, enforced: true });
    return error;
  }
  const budgetMs = currentBudget();
  const elapsedMs = refused ? 0 : budgetMs;
  return raise('callback', call, { budgetMs, elapsedMs, owner: currentOwner(), refused });
}
