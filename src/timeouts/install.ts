import type { Settings } from '../config/settings.js';
import { isMainThread, preloadWorkers } from '../host/workers.js';
import { setDefaultBudget } from './budget-rule.js';
import { installCheckpoints } from './checkpoints/install.js';
import { trackPromises } from './continuations.js';
import { watchForDebugger } from './debugger.js';
import { boundJsonParse } from './json/install.js';
import { installLoadBudget } from './loading.js';
import { installRequestHooks, trackRequests } from './requests.js';
import { installUnwinding } from './unwinding/install.js';
import { startWatchdog } from './watchdog.js';

let watching = false;

/** Gives this thread's callbacks their budget. */
export function optInToCallbackTimeouts(settings: Settings): void {
  const { callbackMs, startupMs, watchdog } = settings;
  if (watching || callbackMs === Infinity) return;
  watching = true;
  const limits = startWatchdog();
  const { native } = limits;
  if (watchdog === 'precise') trackPromises(limits);
  // A Worker that opts in has asked for the short budget.
  setDefaultBudget(callbackMs, settings.callbackIsSet || !isMainThread ? callbackMs : startupMs);
  watchForDebugger(limits, isMainThread);
  installCheckpoints(native);
  installUnwinding();
  installLoadBudget(limits, startupMs);
  boundJsonParse(native);
  native.watchCallbacks();
}

/** What a Worker needs to arrive at the same settings, even after a change of directory. */
function variablesFor({ configFile }: Settings): Record<string, string> {
  const ours = Object.entries(process.env).filter(([name]) => name.startsWith('STANCHION_'));
  return {
    ...(Object.fromEntries(ours) as Record<string, string>),
    ...(configFile && { STANCHION_CONFIG: configFile }),
  };
}

export function installCallbackTimeouts(settings: Settings): void {
  const { timeouts } = settings.config;
  installRequestHooks();
  preloadWorkers(variablesFor(settings));
  if (timeouts?.trackRequests === true) trackRequests();
  if (isMainThread || timeouts?.workers) optInToCallbackTimeouts(settings);
}
