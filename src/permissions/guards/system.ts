// Guards what tells of the system or looks into the process: the `sys` and `inspector` permissions.
import type { AnyFunction } from '../../kernel/primordials.js';
import { callAt, check, demand } from '../authority.js';
import type { Use } from '../../io/use.js';
import { demandPath } from './paths.js';
import { before, guard, oncePer, requires } from './inspect.js';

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

const PROCESS_FACTS = {
  getegid: 'getegid',
  gid: 'getgid getgroups',
  setegid: 'setegid',
  seteuid: 'seteuid',
  setgid: 'setgid setgroups initgroups',
  setuid: 'setuid',
  uid: 'getuid geteuid',
};

/** The use of a fact that Deno's flags close, and that a policy leaves open. */
export const openFact = (resource: string): Use => ({ permission: 'sys', kind: 'name', resource, needsNoGrant: true });

export function guardOpenFact(owner: object, key: string, ...facts: string[]): void {
  before(owner, key, (checked) => {
    for (const fact of facts) {
      const error = check(callAt(checked, 'sys'), openFact(fact), checked);
      if (error) throw error;
    }
  });
}

export function guardProcessFacts(): void {
  for (const [fact, keys] of Object.entries(PROCESS_FACTS)) requires(process, keys, 'sys', fact);
  guardOpenFact(process, 'umask', 'umask');
  for (const key of ['availableMemory', 'constrainedMemory']) guardOpenFact(process, key, 'systemMemoryInfo');
}

export const guardCertificates = (tls: object): void => guardOpenFact(tls, 'getCACertificates', 'ca');

export function guardOs(os: Record<string, AnyFunction>): void {
  guardOpenFact(os, 'userInfo', 'uid', 'gid');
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
  requires(inspector, 'open waitForDebugger', 'inspector', 'inspector.%');
  // Frameworks ask whether a debugger is on. Only the address of one that is needs the grant.
  guard(inspector, 'url', (next) => {
    return function checked(): unknown {
      const url = next();
      const use: Use = { permission: 'inspector', kind: 'name', resource: 'inspector.url' };
      return url === undefined || check(callAt(checked, 'inspector'), use, checked) ? undefined : url;
    };
  });
  guardSessions((require('node:inspector') as typeof import('node:inspector')).Session.prototype);
}

export const guardTracing = (tracing: object): void =>
  requires(tracing, 'createTracing', 'inspector', 'trace_events.%');
export const guardTestRunner = (test: object): void => requires(test, 'run', 'run', 'test.run', 'anything');
export const guardRepl = (repl: object): void => requires(repl, 'start REPLServer', 'inspector', 'repl.%');
