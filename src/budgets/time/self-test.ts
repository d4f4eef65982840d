import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { ownCode } from '../../host/native.js';
import type { Coverage } from '../../kernel/coverage.js';
import { PROBES } from './self-test-child.js';

const DEADLINE_MS = 10_000;

const UNINTERRUPTIBLE: Record<string, string> = {
  'sort with no comparator, fill, normalize, structuredClone':
    'V8 never interrupts them; limit the size of their input',
  'BigInt arithmetic and conversion': 'V8 never interrupts them; limit the digits that you accept',
  'synchronous calls into native addons': 'reported once they return',
};

/** Runs the probes in a child, and again after one that hangs or crashes it. Gives how each ended. */
function outcomes(): string[] {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(STANCHION_|NODE_OPTIONS$)/.test(name));
  const env = { ...Object.fromEntries(inherited), STANCHION_TIMEOUT: '20ms' };
  const preload = ['--require', path.join(ownCode, 'register.js'), path.join(__dirname, 'self-test-child.js')];
  const ended: string[] = [];
  while (ended.length < Object.keys(PROBES).length) {
    // The root folder has no stanchion.json to change the outcome.
    const options = { env, cwd: path.parse(ownCode).root, timeout: DEADLINE_MS, killSignal: 'SIGKILL' } as const;
    const { stdout, stderr, status, signal } = spawnSync(process.execPath, [...preload, String(ended.length)], options);
    ended.push(...(String(stdout).match(/^\w+/gm) ?? []));
    if (status !== 0)
      ended.push(signal === 'SIGKILL' ? 'never stopped' : (signal ?? String(stderr).trim().slice(-300)));
  }
  return ended;
}

export async function selfTest(): Promise<Coverage[]> {
  const ended = outcomes();
  const probed = Object.keys(PROBES).map((name, index): Coverage => {
    if (ended[index] === 'stopped') return { status: 'covered', name, detail: '' };
    return { status: 'failed', name, detail: ended[index]! };
  });
  const known = Object.entries(UNINTERRUPTIBLE).map(([name, detail]): Coverage => ({
    status: 'uncovered',
    name,
    detail,
  }));
  return [...probed, ...known];
}
