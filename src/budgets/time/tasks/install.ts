// Turns task timeouts on. A task is work that Node does outside JavaScript, such as a file call, a lookup, crypto or
// compression, where no checkpoint can stop it. Each built-in module gets its guard when the program first loads it.
import type { Settings } from '../../../config/settings.js';
import { whenBuiltinLoads } from '../../../host/builtins.js';
import { warn } from '../../../kernel/events.js';

type Guards<Exports> = { guard(exports: Exports): void };

/** The modules whose calls may block, and the file that guards each. */
const GUARDS = {
  // dns/promises takes its functions from the binding as it loads, and this module loads before it.
  'internal/dns/utils': './dns.js',
  child_process: './child-process.js',
  crypto: './crypto/calls.js',
  'internal/crypto/webcrypto': './crypto/subtle.js',
  sqlite: './sqlite.js',
  zlib: './zlib/one-shot.js',
};

export function installTaskTimeouts(settings: Settings): void {
  if (settings.taskMs === Infinity && settings.callbackMs === Infinity) return;
  if (process.permission) {
    // Node checks its permissions inside the very calls that the pools would replace.
    return warn('STANCHION_NO_TASK_TIMEOUTS', "Tasks and Sync calls have no timeouts under Node's --permission.");
  }
  try {
    (require('./native.js') as typeof import('./native.js')).connect(settings);
  } catch (error) {
    return warn('STANCHION_NO_TASK_TIMEOUTS', `Tasks and Sync calls have no timeouts. ${(error as Error).message}`);
  }
  (require('./fs/guard.js') as typeof import('./fs/guard.js')).guardFiles();
  require('./helper/launch.js');
  for (const [name, file] of Object.entries(GUARDS)) {
    whenBuiltinLoads(name, (exports) => (require(file) as Guards<unknown>).guard(exports));
  }
  Object.defineProperty(globalThis, Symbol.for('stanchion.task.v1'), {
    value: (...args: unknown[]): unknown => require('./addon-tasks.js').submit(...args),
  });
}
