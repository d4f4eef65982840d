// spawnSync, execSync and execFileSync get what remains of the callback's budget.
import type { SpawnSyncOptions, SpawnSyncReturns } from 'node:child_process';
import { wrapBuiltin } from '../../../host/wrap.js';
import { type AnyFunction, apply } from '../../../kernel/primordials.js';
import { syncLimit, syncTimeout } from './limits.js';
import { native, platform } from './native.js';
import { LEAST_SYNC_MS } from './pool.js';

/** The monitor kills the whole tree. Node's own timeout follows, for a grandchild that still holds a pipe. */
const BACKSTOP_MS = 250;

type Ending = Partial<SpawnSyncReturns<unknown>> & { code?: string };

function optionsIndex(name: string, args: unknown[]): number {
  if (name === 'execSync') return 1;
  return Array.isArray(args[1]) || args[1] == null ? 2 : 1;
}

function limited(name: string, next: AnyFunction): AnyFunction {
  return function (this: unknown, ...args: unknown[]): unknown {
    const limitMs = Math.max(syncLimit(), LEAST_SYNC_MS);
    const index = optionsIndex(name, args);
    const given = args[index] === undefined || (args[index] === null && name !== 'spawnSync') ? {} : args[index];
    const valid = typeof given === 'object' && given !== null && !Array.isArray(given);
    const { timeout: own } = (valid ? given : {}) as SpawnSyncOptions;
    // A shorter timeout of the program's own, like a bad value, stays. The budget is for a child that ignores its signal.
    const ours = own == null || own === 0 || (Number.isInteger(own) && own > limitMs);
    if (limitMs === Infinity || !valid) return apply(next, this, args);

    const timeout = Math.ceil(limitMs) + (platform.hasProc ? BACKSTOP_MS : 0);
    if (ours) args[index] = { ...given, timeout, ...(!platform.hasProc && { killSignal: 'SIGKILL' }) };
    let result: unknown;
    let failure: Ending | undefined;
    native.enterSpawn(limitMs);
    try {
      result = apply(next, this, args);
    } catch (error) {
      failure = error as Ending;
    }
    const killed = native.leaveSpawn(0) === 1;
    const ending = name === 'spawnSync' ? (result as Ending | undefined) : failure;
    // The status says nothing here. A child may trap the signal, or outlive a killed descendant, and still exit with 0.
    if (!killed && !(ours && (ending?.error as Ending | undefined)?.code === 'ETIMEDOUT')) {
      if (failure) throw failure;
      return result;
    }
    // Even spawnSync throws. Programs pass its status to `process.exit`, for which null means success.
    const { pid, signal = null, output, stdout = result, stderr } = ending ?? {};
    const error = syncTimeout({ operation: `child_process.${name}` });
    throw Object.assign(error, { pid, status: null, signal, output, stdout, stderr });
  };
}

export function guard(childProcess: object): void {
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    wrapBuiltin(childProcess, name, (next) => limited(name, next));
  }
}
