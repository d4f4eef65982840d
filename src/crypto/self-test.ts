import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import type { Coverage } from '../kernel/coverage.js';

/** The checks run in a child, so that a library that crashes or never stops cannot take the doctor with it. */
export async function selfTest(): Promise<Coverage[]> {
  const script = path.join(__dirname, 'self-test-child.js');
  const env = { ...process.env, NODE_OPTIONS: '' };
  try {
    const { stdout } = await promisify(execFile)(process.execPath, [script], {
      env,
      timeout: 20_000,
      killSignal: 'SIGKILL',
    });
    return JSON.parse(stdout) as Coverage[];
  } catch (error) {
    const { stderr, signal, message } = error as Error & { stderr?: string; signal?: string };
    const detail = /^\w*Error: (.*)/m.exec(stderr ?? '')?.[1] ?? (signal ? `its test ended by ${signal}` : message);
    return [{ status: 'failed', name: 'stanchion/crypto', detail }];
  }
}
