import path from 'node:path';
import { text } from 'node:stream/consumers';
import { readSettings } from '../../config/settings.js';
import { formatSize } from '../../config/size.js';
import type { Coverage } from '../../kernel/coverage.js';
import { spawnProtected, tryFaults, uncovered } from '../../requests/self-test-server.js';

/** Each is finite, so that a guard which does not work cannot take the machine's memory. */
const PROBES = {
  'a loop that fills the heap': `const kept = []; while (kept.length < 3e4) kept.push(new Array(1000).fill(0.5)); response.end()`,
  'a heap that fills across awaits': `(async () => {
    for (const kept = []; kept.length < 300; await new Promise(setImmediate)) kept.push(new Array(1e5).fill(0.5));
    response.end();
  })()`,
  'Buffers that pile up': `const kept = []; while (kept.length < 500) kept.push(Buffer.alloc(2 ** 20, 1)); response.end()`,
  'one huge Buffer': `Buffer.alloc(2 ** 29, 1); response.end()`,
  'a decompression bomb': `const zlib = load('zlib');
    zlib.gunzipSync(Buffer.concat(Array(500).fill(zlib.gzipSync(Buffer.alloc(2 ** 20))))); response.end()`,
};

const TRIAL = {
  probes: PROBES,
  status: 503,
  nodeFlags: ['--max-old-space-size=64'],
  // With budgets this long, only the memory guard can be what stops a probe.
  variables: { STANCHION_MEMORY_LIMIT: '320MB', STANCHION_TIMEOUT: '60s', STANCHION_TASK_TIMEOUT: '60s' },
};

const GAPS = {
  'one allocation in V8 or an addon that cannot be sized first':
    'it can overshoot the resident limit: a global replace or match with tens of millions of matches, flattening a ' +
    "huge string, slice or sort of a huge typed array, or one array that grows past V8's 112 million items or so",
  'memory held by Workers, child processes and native addons':
    'no request is charged with it; give them limits of their own',
  'a slow leak': 'reported, not stopped',
};

/** Only a protected process works out the limit of the container or the machine. */
async function systemLimit(): Promise<number> {
  const limits = JSON.stringify(path.join(__dirname, 'limits.js'));
  return Number(await text(spawnProtected(['-p', `String(require(${limits}).memoryLimits().residentLimit)`]).stdout));
}

async function limitHere(): Promise<Coverage> {
  const name = 'resident limit';
  let configured: number | undefined;
  try {
    configured = readSettings().memoryLimit;
  } catch (error) {
    return { status: 'uncovered', name, detail: `unknown, since the settings are wrong: ${(error as Error).message}` };
  }
  if (configured === Infinity) return { status: 'uncovered', name, detail: 'the settings here turn it off' };
  const bytes = configured ?? (await systemLimit());
  if (!(bytes > 0)) return { status: 'failed', name, detail: "the system's limit cannot be read" };
  const source = configured
    ? 'from the settings here'
    : "the container's or the machine's; --memory-limit sets another";
  return { status: 'covered', name, detail: `${formatSize(bytes)}, ${source}` };
}

export async function selfTest(): Promise<Coverage[]> {
  return [await limitHere(), ...(await tryFaults(TRIAL)), ...uncovered(GAPS)];
}
