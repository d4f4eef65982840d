// What must stay flat, and the rule that says whether it did.
import fs from 'node:fs';
import { childrenOf, residentMb, threadsOf } from '../support/processes.mjs';
import { median } from '../support/statistics.mjs';

const liveHeapMb = async (_pid, client) => Number((await client.ask('/heap')).body) / 2 ** 20;

/** `allowance` gives the growth that still counts as flat, from the early level. The heap is first: it collects. */
export const GAUGES = {
  'Live heap, MB': { read: liveHeapMb, allowance: (early) => early * 0.05 },
  'Resident memory, MB': { read: residentMb, allowance: (early) => early * 0.1 },
  'File descriptors': { read: (pid) => fs.readdirSync(`/proc/${pid}/fd`).length, allowance: () => 5 },
  Threads: { read: (pid) => threadsOf(pid).length, allowance: () => 2 },
  'Child processes': { read: (pid) => childrenOf(pid).length, allowance: () => 1 },
};

/** Compares the median of the last quarter of the run with that of the second. The first is warm-up. */
export function judgeFlatness(values, allowance) {
  const quarter = (index) => median(values.slice((index * values.length) >> 2, ((index + 1) * values.length) >> 2));
  const [early, late] = [quarter(1), quarter(3)];
  return { early, late, allowed: allowance(early), flat: late - early <= allowance(early) };
}
