import { Slot } from '../../host/interrupt.js';
import type { Limits } from './limits.js';

/** Tells the watchdog once a debugger can attach, since a paused thread looks like one that is blocked. */
export function watchForDebugger(limits: Limits, isMainThread: boolean): void {
  const { state } = limits.native;
  const flags = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
  // A Worker is not told when the inspector opens.
  if (!isMainThread || flags.includes('--inspect')) state[Slot.Debuggable] = 1;
  // SIGUSR1 and inspector.open() both announce themselves this way.
  process.on('internalMessage', (message: { cmd?: unknown } | undefined) => {
    if (message?.cmd !== 'NODE_DEBUG_ENABLED') return;
    limits.markCallbacks();
    state[Slot.Debuggable] = 1;
  });
}
