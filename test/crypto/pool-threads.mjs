import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** The scheduler's state letter for each bcrypt thread of a process. A hashing thread is R, however loaded the machine. */
export function poolThreads(pid = process.pid) {
  return fs.readdirSync(`/proc/${pid}/task`).flatMap((thread) => {
    try {
      return /\(stanchion-hash\) (\w)/.exec(fs.readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8'))?.[1] ?? [];
    } catch {
      return [];
    }
  });
}

export async function until(condition) {
  const deadline = Date.now() + 15_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`never happened: ${condition}`);
    await sleep(5);
  }
}

export async function isHashing(pid) {
  for (let look = 0; look < 10; look++, await sleep(3)) if (poolThreads(pid).includes('R')) return true;
  return false;
}

export const untilHashing = (pid) => until(() => isHashing(pid));
export const untilIdle = (pid) => until(async () => !(await isHashing(pid)));
