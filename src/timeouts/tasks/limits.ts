// How long a call may take, and the error it gets when it takes longer.
import { activeSettings } from '../../config/active.js';
import { TimeoutError } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { currentBudget, enforcedTime, isLifted, noteSyncTimeout } from '../budget.js';
import { defaultTaskBudget } from '../listening.js';
import { reportTimeout } from '../report.js';
import { currentOwner } from '../requests.js';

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
}

/** Why a call failed without being tried. */
export type Refusal = 'slow-file' | 'stuck-threads';

const REFUSALS: Record<Refusal, string> = {
  'slow-file': 'the file blocked for a whole budget a short while ago. If it should, list it in timeouts.waitForever',
  'stuck-threads': 'too many earlier calls are still stuck. See timeouts.maxStuckThreads',
};

export const taskBudget = (): number => (isLifted() ? Infinity : defaultTaskBudget(settings));

/** In audit mode only `runWithTimeout` sets one. The callback's own watchdog reports any other call that runs over. */
export const syncLimit = enforcedTime;

interface Overrun {
  budgetMs: number;
  elapsedMs: number;
  owner: Owner | undefined;
  refused?: Refusal | undefined;
  /** Where the call was made, if that was recorded. */
  origin?: { stack?: string } | undefined;
}

function raise(kind: TimeoutError['kind'], call: Call, overrun: Overrun): TimeoutError {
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
  // A Sync call that has a limit is cut short in any mode.
  reportTimeout(Object.assign(error, details), owner, kind === 'task' ? details : { ...details, enforced: true });
  return error;
}

/** Reports a task's timeout, and returns the error to deliver. */
export const taskTimeout = (call: Call, overrun: Overrun): TimeoutError => raise('task', call, overrun);

/** Reports a Sync call's timeout, and returns the error to throw. */
export function syncTimeout(call: Call, refused?: Refusal): TimeoutError {
  const budgetMs = currentBudget();
  const elapsedMs = refused ? 0 : budgetMs;
  return raise('callback', call, { budgetMs, elapsedMs, owner: currentOwner(), refused });
}

/** Runs `action` without the deprecation warning that the program itself never earned. */
export function quietly<Result>(action: () => Result): Result {
  const before = Object.getOwnPropertyDescriptor(process, 'noDeprecation');
  Reflect.set(process, 'noDeprecation', true);
  try {
    return action();
  } finally {
    if (before) Reflect.defineProperty(process, 'noDeprecation', before);
    else Reflect.deleteProperty(process, 'noDeprecation');
  }
}

const { binding } = process as unknown as { binding(name: string): unknown };

/** The object through which Node's own JavaScript reaches its C++. Every public form of a call ends up there. */
export const nodeBinding = <Binding>(name: string): Binding => quietly(() => binding(name)) as Binding;
