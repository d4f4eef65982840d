// The other side of include/stanchion/task.h.
import { StanchionError } from '../../../kernel/errors.js';
import { native } from './native.js';
import { type Start, tracedTerms, runTask } from './pool.js';

/** The header's `STANCHION_TASK_EVENT_…`. */
const enum TaskEvent {
  Finished,
  TimedOut,
  Killed,
}

type Notify = (event: TaskEvent, error?: Error) => void;

/** `budgetMs` is 0 for the configured budget. */
export function submit(handle: unknown, name: string, budgetMs: number, notify: Notify): void {
  const terms = tracedTerms();
  const start: Start = (...ticket) => {
    if (native.addon(...ticket, handle)) return;
    throw new StanchionError('ERR_STANCHION_BAD_TASK', 'This is not a task. Submit one with stanchion_task_queue().');
  };
  const lifted = terms.budgetMs === Infinity || budgetMs === 0;
  const killed = (): void => notify(TaskEvent.Killed);
  runTask(
    { operation: name },
    lifted ? terms : { ...terms, budgetMs },
    start,
    (...[error]) => {
      try {
        notify(error ? TaskEvent.TimedOut : TaskEvent.Finished, error ?? undefined);
      } finally {
        // A task that was refused never had a thread.
        if (error && 'refused' in error) killed();
      }
    },
    killed,
  );
}
