import path from 'node:path';
import type { WorkerOptions } from 'node:worker_threads';
import { construct } from '../kernel/primordials.js';
import { whenBuiltinLoads } from './builtins.js';
import { wrapBuiltin } from './wrap.js';
import { ownCode } from './native.js';
import { withoutPreload } from './thread.js';

export { isMainThread } from './thread.js';

const preload = path.join(ownCode, 'register-worker.js');

/** Node names the flags that only a whole process can take. A Worker has their effect without them. */
function withoutRefused(flags: string[], error: unknown): string[] {
  const { code, message } = error as NodeJS.ErrnoException;
  const refused = code === 'ERR_WORKER_INVALID_EXEC_ARGV' ? message.replace(/^[^:]*: /, '').split(', ') : [];
  const rest = flags.filter((word) => !refused.includes(word));
  if (rest.length === flags.length) throw error;
  return rest;
}

/** Makes every Worker load Stanchion first, with these variables, whatever its `execArgv` and `env`. */
export function preloadWorkers(variables: Record<string, string>): void {
  whenBuiltinLoads<typeof import('node:worker_threads')>('worker_threads', (threads) => {
    wrapBuiltin(threads, 'Worker', (next) => {
      return function Worker(this: unknown, file: unknown, options: WorkerOptions = {}): unknown {
        const target: Function | undefined = new.target;
        if (!target) return next(file, options);
        if (options === null || (options.execArgv != null && !Array.isArray(options.execArgv))) {
          return construct(next, [file, options], target);
        }
        threads.setEnvironmentData('stanchion', variables);
        const start = (flags: string[]): unknown => {
          const execArgv = { value: ['--require', preload, ...flags], enumerable: true };
          const plain = Object.create(Object.getPrototypeOf(options), {
            ...Object.getOwnPropertyDescriptors(options),
            execArgv,
          });
          return construct(next, [file, plain], target);
        };
        const flags = withoutPreload(options.execArgv ?? process.execArgv);
        try {
          return start(flags);
        } catch (error) {
          if (options.execArgv) throw error;
          return start(withoutRefused(flags, error));
        }
      };
    });
  });
}
