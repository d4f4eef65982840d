// What a thread can tell about how it was started. Loading this file changes nothing in the process.
import { ownCode } from './native.js';

/** Node disables `chdir` in Workers. Asking `worker_threads` would load it, and streams, into every program. */
export const isMainThread = !('disabled' in process.chdir);

/** Node's flags without those that load Stanchion. */
export function withoutPreload(flags: readonly string[]): string[] {
  const isOurs = (word = ''): boolean => word.includes(ownCode) || /(^|=)stanchion\/register$/.test(word);
  const loadsOurs = (index: number): boolean =>
    /^(-r|--require|--import)$/.test(flags[index]!) && isOurs(flags[index + 1]);
  return flags.filter((word, index) => !isOurs(word) && !loadsOurs(index));
}
