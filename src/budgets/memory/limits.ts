// Works out the sizes that the process and its requests must stay under.
import { activeSettings } from '../../config/active.js';
import { interrupt } from '../../host/interrupt.js';
import { unguarded } from '../../host/wrap.js';

const MB = 2 ** 20;
const constrainedMemory = unguarded(process.constrainedMemory);

export interface MemoryLimits {
  /** Infinity when the process's size is not guarded. */
  residentLimit: number;
  /** Where to act. Code goes on allocating for a few milliseconds after that, and a collection needs room too. */
  residentAlarm: number;
  requestLimit: number;
}

/** Node gives 0, or a number beyond any machine's memory, where no container sets a limit. */
const systemLimit = (): number => Math.min(constrainedMemory() || Infinity, interrupt().physicalMemory());

let limits: MemoryLimits | undefined;

export function memoryLimits(): MemoryLimits {
  if (limits) return limits;
  const { memoryLimit: residentLimit = systemLimit(), config } = activeSettings()!;
  const margin = Math.min(Math.max(residentLimit / 10, 24 * MB), 512 * MB, residentLimit / 4);
  return (limits = {
    residentLimit,
    residentAlarm: residentLimit - margin,
    requestLimit: config.memory?.request ?? Infinity,
  });
}
