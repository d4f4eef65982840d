import { activeSettings } from '../../config/active.js';
import { currentBudget, enforcedTime, isLifted, noteSyncTimeout, remainingTime } from '../../budgets/time/budget.js';
import { defaultTaskBudget } from '../../requests/listening.js';
import { markRecognised } from '../../requests/recognition.js';
import { reportOverrun } from '../../budgets/time/report.js';
import { currentOwner } from '../../requests/owner.js';
import type { Budget, Budgets } from '../bcrypt/limit.js';

function budget(kind: Budget['kind'], totalMs: number, leftMs: number, isEnforced = false): Budget {
  const owner = currentOwner();
  return {
    kind,
    totalMs,
    leftMs,
    enforced: isEnforced || activeSettings()?.mode !== 'audit',
    report(error, { stopped, ownLimit }) {
      if (kind === 'callback' && !ownLimit) {
        noteSyncTimeout(error);
        // In audit mode the watchdog may have got there first. It lifts a deadline that it has reported.
        if (!stopped && remainingTime() === Infinity) return;
      }
      // A program that sets `timeoutMs` expects the error.
      if (ownLimit) markRecognised(error);
      reportOverrun(error, owner, { enforced: stopped });
    },
  };
}

export const budgets: Budgets = {
  forSyncHash() {
    const enforcedMs = enforcedTime();
    const isEnforced = enforcedMs < Infinity;
    return budget('callback', currentBudget(), isEnforced ? enforcedMs : remainingTime(), isEnforced);
  },
  forAsyncHash() {
    const settings = activeSettings();
    const taskMs = !settings || isLifted() ? Infinity : defaultTaskBudget(settings);
    return budget('task', taskMs, taskMs);
  },
};
