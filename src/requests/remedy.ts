// Tells the person who ran a job how to give it more time or memory. A server's errors stay short, since clients may see them.
import { activeSettings } from '../config/active.js';
import type { Overrun, TimeoutError } from '../kernel/errors.js';
import { hiddenField } from '../kernel/hidden-field.js';

const { set } = Reflect;
const hasRemedy = hiddenField<true>();

function remedyFor({ kind, budgetMs, message }: TimeoutError): string {
  const { startupMs, callbackMs, taskMs } = activeSettings()!;
  if (budgetMs === startupMs && message.startsWith('loading ')) return 'raise timeouts.startup in stanchion.json';
  const [flag, key, ms] = kind === 'task' ? ['--task-timeout', 'task', taskMs] : ['--timeout', 'callback', callbackMs];
  const setting = `raise ${flag} (timeouts.${key} in stanchion.json) or set it to off`;
  return budgetMs === ms || budgetMs === startupMs
    ? setting
    : `raise the budget that this call was given, or ${setting}`;
}

const MORE_MEMORY = 'To allow more, raise that limit: --max-old-space-size for the heap, or else --memory-limit';

/** Adds the remedy to the message of `thrown`, which is or wraps `overrun`. */
export function addRemedy(thrown: object, overrun: Overrun): void {
  const { message, stack } = thrown as Partial<Error>;
  if (typeof message !== 'string' || hasRemedy.get(thrown)) return;
  hasRemedy.set(thrown, true);
  const longer = `${message}. ${'budgetMs' in overrun ? `To allow more time, ${remedyFor(overrun)}` : MORE_MEMORY}`;
  set(thrown, 'message', longer);
  if (typeof stack === 'string' && message) {
    set(
      thrown,
      'stack',
      stack.replace(message, () => longer),
    );
  }
}
