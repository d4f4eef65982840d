import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Coverage } from '../../../kernel/coverage.js';

const DEADLINE_MS = 15_000;
const LINUX = process.platform === 'linux';

/** Keys of what self-test-attacks.ts prints. */
const PROTECTIONS = {
  read: 'A read of a FIFO',
  readSync: 'A Sync read of a FIFO',
  pool: 'The pool for network and FUSE mounts',
  lookup: 'The pool for dns.lookup',
  crypto: 'A huge pbkdf2',
  zlib: 'A Sync decompression bomb',
  spawn: 'An endless execSync',
  sqlite: 'An endless node:sqlite query',
};

export type Protection = keyof typeof PROTECTIONS;

const uncovered = (name: string, detail: string): Coverage => ({ status: 'uncovered', name, detail });

const LIMITS = [
  uncovered('Regular files on local disks', 'list a folder in timeouts.remotePaths to time its calls'),
  ...(LINUX
    ? []
    : [
        uncovered('Finding network and FUSE mounts', 'needs Linux; list them in timeouts.remotePaths'),
        uncovered(
          'Freeing a blocked or runaway thread',
          'needs Linux; the call fails, and its thread is counted as stuck',
        ),
        uncovered("Killing execSync's grandchildren", 'needs Linux'),
      ]),
];

function attack(folder: string): Promise<{ stdout: string; stderr: string }> {
  const timeouts = { callback: '10s', task: '50ms', remotePaths: ['remote'] };
  fs.writeFileSync(path.join(folder, 'stanchion.json'), JSON.stringify({ timeouts }));
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(STANCHION_|NODE_OPTIONS)/.test(name)),
  );
  const args = [
    '--require',
    path.join(__dirname, '../../../register.js'),
    path.join(__dirname, 'self-test-attacks.js'),
  ];
  const options = { cwd: folder, env, timeout: DEADLINE_MS, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve) =>
    execFile(process.execPath, args, options, (_, stdout, stderr) => resolve({ stdout, stderr })),
  );
}

export async function selfTest(): Promise<Coverage[]> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-doctor-'));
  const { stdout, stderr } = await attack(folder).finally(() => fs.rmSync(folder, { recursive: true, force: true }));
  const results = new Map(stdout.split('\n').map((line) => line.split('\t') as [string, string]));
  const warning = /stanchion: warning: (.*)/.exec(stderr)?.[1];
  const checks = Object.entries(PROTECTIONS).flatMap(([key, name]): Coverage[] => {
    const result = results.get(key);
    if (result === 'absent') return [];
    if (result === 'ok') return [{ status: 'covered', name, detail: '' }];
    return [{ status: 'failed', name, detail: warning ?? result ?? 'it was never stopped' }];
  });
  return [...checks, ...LIMITS];
}
