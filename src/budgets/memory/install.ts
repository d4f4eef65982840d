// Turns on the guard against memory bombs. The code that judges loads only once memory has grown.
import { type Settings, guardsMemory } from '../../config/settings.js';
import { Gauge } from '../../host/interrupt.js';
import { warn } from '../../kernel/events.js';
import { prepareToStopCode } from '../time/install.js';
import { memoryHooks } from '../time/memory-hooks.js';
import { sampleChunks } from '../../requests/unwinding/watch.js';
import { guardLargeCalls } from './large-calls.js';
import { memoryLimits } from './limits.js';

const MB = 2 ** 20;
/** Node's own binary. Larger mapped files, such as a database's, are given back when the system needs the room. */
const MAPPED_ALLOWANCE = 64 * MB;

const shortage = (): typeof import('./shortage.js') => require('./shortage.js');

export function installMemoryGuard(settings: Settings): void {
  if (!guardsMemory(settings)) return;
  const { native } = prepareToStopCode(settings);
  const { gauge } = native;
  const { residentLimit, residentAlarm, requestLimit } = memoryLimits();
  gauge[Gauge.Step] = 32 * MB;
  gauge[Gauge.ResidentAlarm] = residentAlarm;
  // A container is seldom charged for the binary, but `ps` counts it, and so does someone who has named a limit.
  gauge[Gauge.MappedAllowed] = settings.memoryLimit === undefined ? 0 : MAPPED_ALLOWANCE;
  native.startMemoryGauge();
  const step = Math.min(gauge[Gauge.HeapLimit] / 128, residentLimit / 128, requestLimit / 16, 32 * MB);
  gauge[Gauge.Step] = Math.max(step, MB);
  if (gauge[Gauge.Resident] === 0) {
    warn(
      'STANCHION_NO_RESIDENT_SIZE',
      "/proc cannot be read, so only V8's heap limit and single allocations are guarded.",
    );
  }
  memoryHooks.reviewGrowth = (caller, isBetweenCallbacks) => shortage().reviewMemory(caller, isBetweenCallbacks);
  if (settings.mode === 'enforce') memoryHooks.roomFor = (owner) => shortage().roomFor(owner);
  guardLargeCalls();
  sampleChunks((stream, chunk, bytes) => shortage().noteDelivered(stream, chunk, bytes));
}
