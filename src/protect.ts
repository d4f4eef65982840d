import { warn } from './kernel/events.js';
import { exitOnUserError } from './kernel/user-error.js';
import { activate, activeSettings } from './config/active.js';
import { type Settings, readSettings } from './config/settings.js';
import { spareRequireDuringStartUp } from './host/import-hooks.js';
import { isMainThread } from './host/workers.js';
import { installLogging, installOperations } from './operations/install.js';
import { installPermissions } from './permissions/install.js';
import { installPolicies } from './policies/install.js';
import { withoutTimeout } from './timeouts/budget.js';
import { installContainment } from './timeouts/containment.js';
import { installCallbackTimeouts, optInToCallbackTimeouts } from './timeouts/install.js';
import { installTaskTimeouts } from './timeouts/tasks/install.js';

/** Turns on every protection for this thread. Each feature loads the rest of its code only if it is configured. */
export function protect(settings: Settings): void {
  if (activeSettings()) return;
  activate(settings);
  installLogging(settings);
  installCallbackTimeouts(settings);
  for (const install of [installTaskTimeouts, installOperations, installPermissions, installPolicies]) {
    withoutTimeout(() => install(settings));
  }
  spareRequireDuringStartUp();
  // Last, so that a failure above still ends the process.
  installContainment();
}

/** Node runs each `--require` before any `--import`, and those of NODE_OPTIONS first. Yarn's has its own warning. */
function warnOfEarlierPreload(nodeOptions: string, followsImports: boolean): void {
  const flag = followsImports ? /(^|\s)(-r|--require|--import)[\s=]/ : /(^|\s)(-r|--require)[\s=]/;
  if (!flag.test(nodeOptions) || nodeOptions.includes('.pnp.')) return;
  const problem = 'A preload in NODE_OPTIONS ran before Stanchion, so what it loaded is not covered in full.';
  warn('STANCHION_EARLIER_PRELOAD', `${problem} Put --require stanchion/register before it there.`);
}

function protectFirstTime(optsIn: boolean): void {
  const nodeOptions = isMainThread ? (process.env.NODE_OPTIONS ?? '') : '';
  const isInherited = nodeOptions.includes('stanchion');
  if (isInherited && (require('./launchers.js') as typeof import('./launchers.js')).isLauncher()) return;
  protect(readSettings());
  if (!isInherited) warnOfEarlierPreload(nodeOptions, optsIn);
}

/** Protects this thread as its variables and config file say. A Worker gets callback timeouts only if it opts in. */
export function preload(optsIn: boolean): void {
  try {
    if (!activeSettings()) protectFirstTime(optsIn);
    if (optsIn) optInToCallbackTimeouts(activeSettings()!);
  } catch (error) {
    exitOnUserError(error);
  }
}
