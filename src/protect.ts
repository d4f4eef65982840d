import { activate } from './config/active.js';
import type { Settings } from './config/settings.js';
import { spareRequireDuringStartUp } from './host/import-hooks.js';
import { installMemoryGuard } from './memory/install.js';
import { installLogging, installOperations } from './operations/install.js';
import { installPermissions } from './permissions/install.js';
import { installPolicies } from './policies/install.js';
import { installOwnership } from './requests/install.js';
import { withoutTimeout } from './timeouts/budget.js';
import { installContainment } from './requests/containment.js';
import { IGNORING_CATCH } from './timeouts/checkpoints/text.js';
import { installDelivery } from './requests/delivery.js';
import { installCallbackTimeouts } from './timeouts/install.js';
import { installTaskTimeouts } from './timeouts/tasks/install.js';
import { installUnwinding } from './requests/unwinding/install.js';

/** Turns on every protection for this thread. Each feature loads the rest of its code only if it is configured. */
export function protect(settings: Settings): void {
  activate(settings);
  installLogging(settings);
  installOwnership(settings);
  installCallbackTimeouts(settings);
  installUnwinding(IGNORING_CATCH);
  for (const install of [
    installTaskTimeouts,
    installOperations,
    installMemoryGuard,
    installPermissions,
    installPolicies,
  ]) {
    withoutTimeout(() => install(settings));
  }
  spareRequireDuringStartUp();
  installDelivery(settings);
  // Last, so that a failure above still ends the process.
  installContainment();
}
