import type { AnyFunction } from '../../kernel/primordials.js';
import { demand } from '../authority.js';
import { demandPath } from './paths.js';
import { before, oncePer, requires } from './wrap.js';

/** Functions of `os`, under the names that Deno's `--allow-sys` gives them. */
const SYSTEM_FACTS = {
  cpus: 'cpus',
  getPriority: 'getPriority',
  homedir: 'homedir',
  hostname: 'hostname',
  loadavg: 'loadavg',
  networkInterfaces: 'networkInterfaces',
  osRelease: 'release version',
  osUptime: 'uptime',
  setPriority: 'setPriority',
  systemMemoryInfo: 'freemem totalmem',
  userInfo: 'userInfo',
};

export function guardOs(os: Record<string, AnyFunction>): void {
  for (const [fact, keys] of Object.entries(SYSTEM_FACTS)) {
    requires(os, keys, 'sys', fact);
    // `${os.hostname}` calls the function too.
    for (const key of keys.split(' ')) {
      const guarded = os[key]!;
      if (Symbol.toPrimitive in guarded) Object.assign(guarded, { [Symbol.toPrimitive]: () => guarded() });
    }
  }
}

/** The heap holds every secret, and V8's flags can switch on native syntax. */
export function guardV8(v8: object): void {
  before(v8, 'writeHeapSnapshot', (checked, args) => {
    demandPath(checked, args[0] === undefined ? ['Heap.heapsnapshot'] : args, 0, 'file', 'write');
    demand(checked, 'inspector', 'name', 'v8.writeHeapSnapshot');
  });
  const keys =
    'getHeapSnapshot queryObjects setFlagsFromString setHeapSnapshotNearHeapLimit setHeapProfileNearHeapLimit';
  requires(v8, keys, 'inspector', 'v8.%');
}

const guardSessions = oncePer((prototype: object) =>
  requires(prototype, 'connect connectToMainThread', 'inspector', 'a session'),
);

export function guardInspector(inspector: object): void {
  requires(inspector, 'open url waitForDebugger', 'inspector', 'inspector.%');
  guardSessions((require('node:inspector') as typeof import('node:inspector')).Session.prototype);
}

export const guardTracing = (tracing: object): void =>
  requires(tracing, 'createTracing', 'inspector', 'trace_events.%');
export const guardTestRunner = (test: object): void => requires(test, 'run', 'run', 'test.run', 'anything');
export const guardRepl = (repl: object): void => requires(repl, 'start REPLServer', 'inspector', 'repl.%');
