import { type AnyFunction, apply, defineProperty, getOwnPropertyDescriptor } from '../../kernel/primordials.js';
import { authority, callBy, check, demand } from '../authority.js';
import { core } from '../sealed-core.js';
import { visibleVariables } from './env.js';
import { demandPath } from './paths.js';
import { before, guard, requires, whenRead } from './wrap.js';

/** Bindings that only hold data or pure functions, and that old packages still ask for. */
const INERT_BINDINGS = new Set(['buffer', 'config', 'constants', 'http_parser', 'natives', 'util', 'uv']);

const demandEveryVariable = (checked: AnyFunction, why: string): void => {
  const error = check(callBy(authority.stack.caller(checked), checked), {
    permission: 'env',
    kind: 'anything',
    resource: why,
  });
  if (error) throw error;
};

function guardReport(report: NodeJS.ProcessReport): void {
  guard(report, 'getReport', (next) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      demand(checked, 'sys', 'name', 'report');
      const result = apply(next, this, args) as { environmentVariables?: object; workers?: unknown[] };
      const actor = authority.stack.caller(checked, 'sys');
      if (actor.exempt) return result;
      if (result.environmentVariables) result.environmentVariables = visibleVariables(actor, checked);
      // Each Worker's report repeats the environment.
      for (const worker of result.workers ?? []) delete (worker as typeof result).environmentVariables;
      return result;
    };
  });
  before(report, 'writeReport', (checked, args) => {
    const name = typeof args[0] === 'string' ? args[0] : report.filename || 'report.json';
    const file = report.directory ? `${report.directory}${core.files.sep}${name}` : name;
    if (name !== 'stdout' && name !== 'stderr') demandPath(checked, [file], 0, 'file', 'write');
    demand(checked, 'sys', 'name', 'report');
    demandEveryVariable(checked, 'a report that holds every variable');
  });
  // These make Node write a report later, to any path.
  for (const key of ['directory', 'filename', 'reportOnFatalError', 'reportOnSignal', 'reportOnUncaughtException']) {
    const { set: change, ...descriptor } = getOwnPropertyDescriptor(report, key)!;
    function set(this: unknown, value: unknown): void {
      demand(set, 'inspector', 'name', `process.report.${key}`);
      apply(change!, this, [value]);
    }
    defineProperty(report, key, { ...descriptor, set });
  }
}

export function guardProcess(): void {
  before(process, 'dlopen', (checked, args) => demandPath(checked, [(args[1] = String(args[1]))], 0, 'file', 'ffi'));
  for (const key of ['binding', '_linkedBinding']) {
    before(process, key, (checked, args) => {
      const name = (args[0] = String(args[0]));
      if (!INERT_BINDINGS.has(name)) demand(checked, 'ffi', 'anything', `process.${key}('${name}')`);
    });
  }

  before(process, '_kill', (checked, args) => {
    const [pid, signal] = [(args[0] = Number(args[0])), (args[1] = Number(args[1]))];
    if (pid !== process.pid && signal !== 0) demand(checked, 'run', 'program', 'kill');
    const opensInspector = pid === process.pid && signal === process.getBuiltinModule('node:constants').SIGUSR1;
    if (opensInspector && process.listenerCount('SIGUSR1') === 0) demand(checked, 'inspector', 'name', 'SIGUSR1');
  });
  requires(process, '_debugProcess', 'inspector', 'process.%');
  before(process, 'execve', (checked, args) =>
    (require('./run.js') as typeof import('./run.js')).inspectExecve(checked, args),
  );

  before(process, 'chdir', (checked, args) => demandPath(checked, args, 0, 'folder', 'read'));
  before(process, 'loadEnvFile', (checked, args) => {
    args[0] ??= '.env';
    demandPath(checked, args, 0, 'file', 'read');
    demandEveryVariable(checked, 'whichever variables the file sets');
  });
  requires(process, 'getuid geteuid', 'sys', 'uid');
  requires(process, 'getgid getegid getgroups', 'sys', 'gid');
  requires(process, 'setuid seteuid', 'sys', 'setuid');
  requires(process, 'setgid setegid setgroups initgroups', 'sys', 'setgid');
  whenRead(process, 'report', guardReport);
}
