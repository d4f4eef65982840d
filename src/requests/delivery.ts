// The one place that every TimeoutError and MemoryError passes before the program gets it. It notes the error's owner
// for containment.ts, and starts watching whether the program recognises the error for false-success.ts.
import { type Settings, guardsMemory } from '../config/settings.js';
import type { Overrun } from '../kernel/errors.js';
import { type Owner, subscribe } from '../kernel/events.js';
import { blame } from './containment.js';
import { isOpen } from './owner.js';
import { installErrorWatch, watchError } from './error-watch.js';
import { installReplyGuards, withholdSuccess } from './false-success.js';
import { markRecognised } from './recognition.js';

let enforcing = false;
let latest: Overrun | undefined;

/** Notes whose request fails if nobody catches this error, or if nobody recognises it. */
export function noteDelivery(error: Overrun, owner: Owner | undefined): void {
  blame(error, owner);
  if (!enforcing) return;
  latest = error;
  watchError(error);
  withholdSuccess(error, owner?.kind === 'request' && isOpen(owner) ? owner : undefined);
}

/** An error is reported straight after it is noted. One that was only reported never reached the program. */
function excuseUndelivered({ type, enforced, interrupted }: Record<string, unknown>): void {
  if (type !== 'timeout' && type !== 'memory') return;
  if (latest && (enforced === false || interrupted === false)) markRecognised(latest);
  latest = undefined;
}

function limitsAnything(settings: Settings): boolean {
  const {
    callbackMs,
    taskMs,
    config: { timeouts },
  } = settings;
  return (
    callbackMs < Infinity ||
    taskMs < Infinity ||
    guardsMemory(settings) ||
    !!timeouts?.request ||
    !!timeouts?.routes ||
    !!timeouts?.packages
  );
}

export function installDelivery(settings: Settings): void {
  enforcing = settings.mode === 'enforce' && limitsAnything(settings);
  if (!enforcing) return;
  installErrorWatch();
  installReplyGuards();
  subscribe(excuseUndelivered);
}
