import { activate } from './config/active.js';
import type { Settings } from './config/settings.js';
import { saveCompiledCode } from './host/save-code.js';
import { isMainThread } from './host/thread.js';
import { wrapBuiltins } from './host/wrap.js';
import { isInstalled, noteModule, setProject } from './identity/packages.js';
import { onModuleSource } from './loader/pipeline.js';
import { spareRequireDuringStartUp } from './loader/import-hooks.js';
import { installMemoryGuard } from './budgets/memory/install.js';
import { installLogging, installOperations } from './operations/install.js';
import { WATCH_VARIABLE } from './permissions/inheritance.js';
import { installPermissions } from './permissions/install.js';
import { installPolicies } from './policies/install.js';
import { installOwnership } from './requests/install.js';
import { whenListeningChanges } from './requests/listening.js';
import { withoutTimeout } from './budgets/time/budget.js';
import { installContainment } from './requests/containment.js';
import { IGNORING_CATCH } from './budgets/time/checkpoints/text.js';
import { installDelivery } from './requests/delivery.js';
import { installCallbackTimeouts } from './budgets/time/install.js';
import { installTaskTimeouts } from './budgets/time/tasks/install.js';
import { installUnwinding } from './requests/unwinding/install.js';

/** Under pnpm, finding the links to installed packages takes long, so that is done only if a budget names one. */
function identifyPackages({ root, config }: Settings): void {
  setProject(root);
  onModuleSource((source, { filename }) => {
    if (filename && (config.timeouts?.packages || !isInstalled(filename))) noteModule(filename);
    return source;
  });
}

/** An audit of the sandbox would report the write as the program's. The variable is read before it is guarded. */
const mayCacheCode = isMainThread && !process.env[WATCH_VARIABLE];

function cacheCodeAfterStartUp(): void {
  whenListeningChanges(() => withoutTimeout(() => saveCompiledCode(true)));
  process.on('exit', () => saveCompiledCode(false));
}

/** Turns on every protection for this thread. Each feature loads the rest of its code only if it is configured. */
export function protect(settings: Settings): void {
  activate(settings);
  wrapBuiltins(() => {
    identifyPackages(settings);
    installLogging(settings);
    installOwnership(settings);
    installCallbackTimeouts(settings);
    installUnwinding(IGNORING_CATCH);
    for (const install of [installTaskTimeouts, installOperations, installMemoryGuard, installPermissions]) {
      withoutTimeout(() => install(settings));
    }
  });
  // A policy's module is the program's code, so every guard is in place before it loads.
  withoutTimeout(() => installPolicies(settings));
  spareRequireDuringStartUp();
  installDelivery(settings);
  if (mayCacheCode) cacheCodeAfterStartUp();
  // Last, so that a failure above still ends the process.
  installContainment();
}
