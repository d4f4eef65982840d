// Run by self-test.ts in a scratch folder, under the preload. It prints a line as each attack ends.
import { execFileSync, execSync } from 'node:child_process';
import { pbkdf2 } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { TimeoutError } from '../../../kernel/errors.js';
import { runWithTimeout } from '../budget.js';
import { listeners } from './native.js';
import type { Protection } from './self-test.js';

const ENDLESS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n';

async function isStopped(attack: () => unknown): Promise<string> {
  try {
    await attack();
    return 'it ran to its end';
  } catch (error) {
    return error instanceof TimeoutError ? 'ok' : String(error);
  }
}

const isStoppedSync = (attack: () => unknown): Promise<string> => isStopped(() => runWithTimeout(attack, 30));

/** A real tarpit needs privileges, so this checks only that the call runs on a pool that can abandon it. */
async function usesPool(call: () => Promise<unknown>): Promise<string> {
  const before = listeners.size;
  const pending = call();
  const pooled = listeners.size > before;
  await pending.catch(() => {});
  return pooled ? 'ok' : "it ran on Node's own pool";
}

const CHECKS: Record<Protection, () => Promise<string> | string> = {
  read: () => isStopped(() => fs.promises.readFile('first')),
  readSync: () => isStoppedSync(() => fs.readFileSync('second')),
  pool: () => usesPool(() => fs.promises.stat('remote')),
  lookup: () => usesPool(() => lookup('localhost')),
  crypto: () => isStopped(() => promisify(pbkdf2)('password', 'salt', 2e9, 32, 'sha256')),
  zlib() {
    const bomb = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1 << 20))));
    return isStoppedSync(() => gunzipSync(bomb));
  },
  spawn: () => isStoppedSync(() => execSync('sleep 5')),
  sqlite() {
    const sqlite = process.getBuiltinModule('node:sqlite');
    return sqlite ? isStoppedSync(() => new sqlite.DatabaseSync(':memory:').exec(ENDLESS)) : 'absent';
  },
};

async function main(): Promise<void> {
  execFileSync('mkfifo', ['first', 'second']);
  for (const [name, check] of Object.entries(CHECKS)) console.log(`${name}\t${await check()}`);
}

void main();
