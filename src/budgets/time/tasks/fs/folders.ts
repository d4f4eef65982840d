// Calls that Node makes wholly in C++, and that the pool cannot make for it. On a remote mount, the pool first asks
// the server the same question, within the budget. A server that stalls only afterwards still blocks the call.
import fs from 'node:fs';
import { whenBuiltinLoads } from '../../../../host/builtins.js';
import { type Layer, wrapBuiltin, wrapBuiltins, wrap } from '../../../../host/wrap.js';
import { StanchionError, TimeoutError } from '../../../../kernel/errors.js';
import { printable } from '../../../../kernel/printable.js';
import { type AnyFunction, apply } from '../../../../kernel/primordials.js';
import { enforcing, syncLimit } from '../limits.js';
import { Hazard, Kind, type Path, hazards, native } from '../native.js';
import { asPath, binding, isRemote } from './binding.js';
import { guardSearches } from './swallowed.js';

type Question = 'readdir' | 'lstat';

const { nextTick } = process;

function remotePath(value: unknown): Path | undefined {
  const path = hazards[0]! & Hazard.RemoteMounts ? asPath(value) : undefined;
  return path !== undefined && isRemote(path) ? path : undefined;
}

const ask = (question: Question, path: Path, request?: symbol): unknown =>
  (require('./pooled.js') as typeof import('./pooled.js')).call(question, [path], request);

/** Any other error is Node's to raise. */
function keepTimeout(error: unknown): void {
  if (error instanceof TimeoutError) throw error;
}

const askLater = (question: Question, path: Path): Promise<unknown> =>
  (ask(question, path, binding.kUsePromises) as Promise<unknown>).catch(keepTimeout);

const askFirst =
  (question: Question, paths = 1): Layer =>
  (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const last = args.at(-1) as AnyFunction | { oncomplete?: AnyFunction } | undefined;
      const remote = args.slice(0, paths).flatMap((value) => remotePath(value) ?? []);
      if (remote.length === 0) return apply(next, this, args);
      const proceed = (): unknown => apply(next, this, args);
      if (last === (binding.kUsePromises as unknown)) return askLater(question, remote[0]!).then(proceed);
      if (typeof last === 'object' && last?.oncomplete) {
        return void askLater(question, remote[0]!).then(proceed, (error) => nextTick(() => last.oncomplete!(error)));
      }
      for (const path of syncLimit() === Infinity ? [] : remote) {
        try {
          ask(question, path);
        } catch (error) {
          keepTimeout(error);
        }
      }
      return proceed();
    };

const askThenCallBack: Layer = (next) =>
  function (this: unknown, ...args: unknown[]): unknown {
    const path = remotePath(args[0]);
    const callback = args.at(-1);
    if (path === undefined || typeof callback !== 'function') return apply(next, this, args);
    return void askLater('readdir', path)
      .then(() => apply(next, this, args))
      .catch((error) => nextTick(callback, error));
  };

const askThenResolve =
  (question: Question): Layer =>
  (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const path = remotePath(args[0]);
      return path === undefined
        ? apply(next, this, args)
        : askLater(question, path).then(() => apply(next, this, args));
    };

/**
 * Node opens a Blob's file on the event loop, where a FIFO would block. And it reads only as many bytes as the file's
 * size, which for a FIFO or device is 0, so the program would lose the data without knowing.
 */
const refuseSpecialBlob =
  (name: string): Layer =>
  (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const path = asPath(args[0]);
      const isExempt = !enforcing || path === undefined || path === '/dev/null' || isRemote(path);
      const kind = isExempt ? Kind.Ordinary : native.kindOfPath(path, false);
      if (kind !== Kind.Special && kind !== Kind.Banned) return apply(next, this, args);
      const problem = `fs.${name} cannot read ${printable(`${args[0]}`)}, which is a FIFO, socket or device and has no size.`;
      const error = new StanchionError(
        'ERR_STANCHION_SPECIAL_FILE',
        `${problem} Use fs.createReadStream or fs.readFile.`,
      );
      if (name.endsWith('Sync')) throw error;
      return Promise.reject(error);
    };

export function guardFolders(): void {
  for (const name of ['rmSync', 'readdirRecursive']) wrap(binding, name, askFirst('readdir'));
  wrap(binding, 'cpSyncCheckPaths', askFirst('readdir', 2));
  wrap(binding, 'mkstemp', askFirst('lstat'));
  wrapBuiltins(() => {
    wrapBuiltin(fs, 'opendir', askThenCallBack);
    wrapBuiltin(fs, 'opendirSync', askFirst('readdir'));
    for (const name of ['openAsBlob', 'openAsBlobSync', 'watch']) wrapBuiltin(fs, name, askFirst('lstat'));
    for (const name of ['openAsBlob', 'openAsBlobSync']) wrapBuiltin(fs, name, refuseSpecialBlob(name));
    guardSearches();
  });
  whenBuiltinLoads('internal/fs/promises', () => wrapBuiltin(fs.promises, 'opendir', askThenResolve('readdir')));
}
