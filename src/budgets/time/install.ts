// Turns callback timeouts on for one thread. review.ts describes how they work.
import type { Settings } from '../../config/settings.js';
import { aroundEmit } from '../../host/wrap.js';
import { Slot, Tally } from '../../host/interrupt.js';
import { isMainThread, preloadWorkers } from '../../host/workers.js';
import { apply } from '../../kernel/primordials.js';
import { withoutTimeout } from './budget.js';
import { sampleFinelyFor, setDefaultBudget } from './budget-rule.js';
import { installCheckpoints } from './checkpoints/install.js';
import { trackPromises } from './continuations.js';
import { watchForDebugger } from './debugger.js';
import { boundJsonParse } from './json/install.js';
import type { Limits } from './limits.js';
import { installLoadBudget } from './loading.js';
import { startWatchdog } from './watchdog.js';

let watching = false;
let prepared: Limits | undefined;

/** Gives this thread what it takes to throw an error into running code, for its time or for its memory. */
export function prepareToStopCode({ config }: Settings): Limits {
  if (prepared) return prepared;
  const limits = (prepared = startWatchdog());
  const { native } = limits;
  watchForDebugger(limits, isMainThread);
  installCheckpoints(native);
  boundJsonParse(native);
  if (config.timeouts?.hotSpots !== false) native.state[Slot.Tallying] = Tally.LongCallbacks;
  native.watchCallbacks();
  return limits;
}

/** Gives this thread's callbacks their budget. */
export function optInToCallbackTimeouts(settings: Settings): void {
  const { callbackMs, startupMs, watchdog } = settings;
  if (watching || callbackMs === Infinity) return;
  watching = true;
  const limits = startWatchdog();
  if (watchdog === 'precise') trackPromises(limits);
  // A Worker that opts in has asked for the short budget.
  setDefaultBudget(callbackMs, settings.callbackIsSet || !isMainThread ? callbackMs : startupMs);
  prepareToStopCode(settings);
  installLoadBudget(limits, startupMs);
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
  preloadWorkers(variablesFor(settings));
  // At exit no client is left to protect, and loggers block until their last lines are out.
  aroundEmit(process, (emit, emitter, args) =>
    args[0] === 'exit' ? withoutTimeout(() => apply(emit, emitter, args)) : apply(emit, emitter, args),
  );
  if (!isMainThread && !timeouts?.workers) return;
  optInToCallbackTimeouts(settings);
  if ((timeouts?.request ?? Infinity) === Infinity) return;
  prepareToStopCode(settings);
  sampleFinelyFor(timeouts!.request!);
  (require('./loop-time.js') as typeof import('./loop-time.js')).measureLoopTime();
}
