import { activeSettings } from '../../config/active.js';
import { currentBudget, isLifted, noteSyncTimeout, remainingTime } from '../../timeouts/budget.js';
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
      reportTimeout(error, owner, { enforced: stopped });
    },
  };
}

export const budgets: Budgets = {
  forSyncHash: () => budget('callback', currentBudget(), remainingTime()),
  forAsyncHash() {
    const taskMs = isLifted() ? Infinity : (activeSettings()?.taskMs ?? Infinity);
    return budget('task', taskMs, taskMs);
  },
};
