import type { Coverage } from '../kernel/coverage.js';
import { tryFaults, uncovered } from './self-test-server.js';

const PROBES = {
  'a throw in a handler': `null.field`,
  'a throw in a timer': `setTimeout(() => null.field)`,
  'a throw in a callback of I/O': `load('fs').stat('.', () => null.field)`,
  'an unhandled rejection': `(async () => { await null; null.field; })()`,
  "an 'error' event with no listener": `load('zlib').createGunzip().end('not gzip')`,
};

const GAPS = {
  'errors with no sure owner': "one in a background job or a shared connection's callback ends the process",
  'segfaults and aborts in native addons': 'they end the process; `stanchion addons check` finds common causes',
};

export async function selfTest(): Promise<Coverage[]> {
  return [...(await tryFaults({ probes: PROBES, status: 500 })), ...uncovered(GAPS)];
}
