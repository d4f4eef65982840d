import { activeSettings } from '../../config/active.js';
import { currentBudget, isLifted, noteSyncTimeout, remainingTime } from '../../timeouts/budget.js';
import { defaultTaskBudget } from '../../timeouts/listening.js';
import { markRecognised } from '../../timeouts/recognition.js';
import { reportTimeout } from '../../timeouts/report.js';
import { currentOwner } from '../../timeouts/requests.js';
import type { Budget, Budgets } from '../bcrypt/limit.js';

function budget(kind: Budget['kind'], totalMs: number, leftMs: number): Budget {
  const owner = currentOwner();
  return {
    kind,
    totalMs,
    leftMs,
    enforced: activeSettings()?.mode !== 'audit',
    report(error, { stopped, ownLimit }) {
      if (kind === 'callback' && !ownLimit) {
        noteSyncTimeout();
        // In audit mode the watchdog may have got there first. It lifts a deadline that it has reported.
        if (!stopped && remainingTime() === Infinity) return;
      }
      // A program that sets `timeoutMs` expects the error.
      if (ownLimit) markRecognised(error);
      reportTimeout(error, owner, { enforced: stopped });
    },
  };
}

export const budgets: Budgets = {
  forSyncHash: () => budget('callback', currentBudget(), remainingTime()),
  forAsyncHash() {
    const settings = activeSettings();
    const taskMs = !settings || isLifted() ? Infinity : defaultTaskBudget(settings);
    return budget('task', taskMs, taskMs);
  },
};
