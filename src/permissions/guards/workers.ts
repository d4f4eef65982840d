import type { WorkerOptions } from 'node:worker_threads';
import { INHERITED_MODE } from '../../config/settings.js';
import { type AnyFunction, construct } from '../../kernel/primordials.js';
import { authority, callBy, check, demand } from '../authority.js';
import { withPolicyVariables } from '../child-environment.js';
import { LINEAGE_VARIABLE } from '../inheritance.js';
import { cloneable, realEnv } from './env.js';
import { demandPath } from './paths.js';
import { guard, requires } from './inspect.js';

function demandScript(checked: AnyFunction, args: unknown[], isSource: boolean): void {
  if (!isSource && (args[0] as URL | undefined)?.protocol !== 'data:')
    return demandPath(checked, args, 0, 'file', 'worker');
  if (!isSource) args[0] = new URL((args[0] as URL).href);
  demand(checked, 'worker', 'anything', 'a Worker made from a string');
  const actor = authority.stack.caller(checked);
  const error = check(callBy(actor, checked), {
    permission: 'eval',
    kind: 'name',
    resource: 'a Worker made from a string',
  });
  if (error) throw error;
}

export function guardWorkers(threads: typeof import('node:worker_threads')): void {
  const { Worker, setEnvironmentData } = threads;
  guard(threads, 'Worker', (next) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      if (!new.target) return next(...args);
      const caller = authority.stack.caller(checked, 'worker');
      const starter = caller.kind === 'trusted' ? authority.principals.main : caller;
      const options: WorkerOptions = (args[1] = { ...(args[1] as WorkerOptions) });
      if (!caller.exempt) demandScript(checked, args, Boolean(options.eval));
      options.workerData = cloneable(options.workerData);
      if (typeof options.env === 'object' && options.env !== null) {
        options.env = withPolicyVariables(options.env === process.env ? realEnv : options.env, starter);
      }
      // A Worker may share its parent's variables, so its lineage goes another way. Node copies it on construction.
      setEnvironmentData(LINEAGE_VARIABLE, authority.variablesFor(starter)[LINEAGE_VARIABLE]!);
      return construct(next, args, new.target);
    };
  });
  // This key would start the next thread with no protection.
  guard(
    threads,
    'setEnvironmentData',
    (next) => (key: unknown, value: unknown) => (key === INHERITED_MODE ? undefined : next(key, value)),
  );
  requires(Worker.prototype, 'getHeapSnapshot', 'inspector', 'worker.%');
}
