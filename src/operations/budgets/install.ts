import type { RouteBudget } from '../../config/sections/operations.js';
import { OPTIONS, type Settings } from '../../config/settings.js';
import { packageOfScript } from '../../identity/packages.js';
import { isMainThread } from '../../host/workers.js';
import { setBudgetRule } from '../../budgets/time/budget-rule.js';
import { optInToCallbackTimeouts } from '../../budgets/time/install.js';
import { routeBudgets } from './routes.js';

/** The innermost listed package on the stack decides, then the request's route, then the default. */
export function installBudgets(routes: RouteBudget[], packages: Map<string, number>, settings: Settings): void {
  const { callbackMs: defaultMs, config } = settings;
  // `--timeout off` is the switch that turns every callback budget off.
  if (defaultMs === Infinity && process.env[OPTIONS.timeout.variable]) return;
  const smallestMs = Math.min(defaultMs, ...routes.map(({ budgetMs }) => budgetMs), ...packages.values());
  // With the default off, nothing has started the watchdog yet.
  if (isMainThread || config.timeouts?.workers) optInToCallbackTimeouts({ ...settings, callbackMs: smallestMs });

  const routeBudget = routeBudgets(routes, defaultMs);
  setBudgetRule({
    smallestMs,
    budgetFor(owner, stackFiles) {
      for (const file of packages.size > 0 ? stackFiles() : []) {
        const budgetMs = packages.get(packageOfScript(file) ?? '');
        if (budgetMs !== undefined) return budgetMs;
      }
      return owner && (owner.request ?? owner.stream) ? routeBudget(owner.method, owner.url) : defaultMs;
    },
  });
}
