// `fs.exists` and `fs.glob` take every error to mean that a file is not there. After a timeout that would be a wrong
// answer: `false` for a file that exists, or a list with a folder missing. So while one of them runs, the pool notes the
// first timeout of its steps, and the call fails with that. Only steps on a remote mount can time out, so with no such
// mount these functions run as they are.
import fs from 'node:fs';
import { whenBuiltinLoads } from '../../../../host/builtins.js';
import { type ContinuationLocal, continuationLocal } from '../../../../host/continuation-local.js';
import { type Layer, wrapBuiltin } from '../../../../host/wrap.js';
import { type AnyFunction, apply, defineProperty } from '../../../../kernel/primordials.js';
import { Hazard, hazards } from '../native.js';

/** One call of a function that swallows the errors of its steps. */
export interface Search {
  timeout: Error | undefined;
  /** The program's own continuations can inherit the search, and are no part of it. */
  isOver: boolean;
}

let searches: ContinuationLocal<Search> | undefined;

/** The search that the running code is a step of, if any. */
export function currentSearch(): Search | undefined {
  const search = searches?.get();
  return search?.isOver ? undefined : search;
}

const runSteps = (search: Search, callee: AnyFunction, self: unknown, args: unknown[]): unknown =>
  (searches ??= continuationLocal()).run(search, callee, self, args);

type Searcher = (search: Search, next: AnyFunction, self: unknown, args: unknown[]) => unknown;

const onRemoteMounts =
  (searcher: Searcher): Layer =>
  (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      if (!(hazards[0]! & Hazard.RemoteMounts)) return apply(next, this, args);
      return searcher({ timeout: undefined, isOver: false }, next, this, args);
    };

/** For a function whose last argument is a callback. `fail` runs in place of that callback after a timeout. */
const withCallback =
  (createFail: (callback: AnyFunction) => (timeout: Error) => void): Searcher =>
  (search, next, self, args) => {
    const at = args.findLastIndex((value) => typeof value === 'function');
    if (at === -1) return apply(next, self, args);
    const callback = args[at] as AnyFunction;
    const fail = createFail(callback);
    args[at] = function (this: unknown, ...results: unknown[]): unknown {
      search.isOver = true;
      return search.timeout ? fail(search.timeout) : apply(callback, this, results);
    };
    return runSteps(search, next, self, args);
  };

const searchSync: Searcher = (search, next, self, args) => {
  try {
    const found = runSteps(search, next, self, args);
    if (search.timeout) throw search.timeout;
    return found;
  } finally {
    search.isOver = true;
  }
};

async function* searchLazily(search: Search, next: AnyFunction, self: unknown, args: unknown[]): AsyncGenerator {
  const entries = apply(next, self, args) as AsyncGenerator;
  try {
    for (;;) {
      const step = (await runSteps(search, entries.next, entries, [])) as IteratorResult<unknown>;
      if (search.timeout) throw search.timeout;
      if (step.done) return;
      yield step.value;
    }
  } finally {
    search.isOver = true;
    await entries.return(undefined);
  }
}

/** Set while the promisified `exists` makes its call. */
let rejectExists: ((timeout: Error) => void) | undefined;

/** The callback of `exists` takes no error, so the timeout is an uncaught one. In a server that fails one request. */
function throwUncaught(timeout: Error): never {
  throw timeout;
}

const promisifiedExists = function exists(path: fs.PathLike): Promise<boolean> {
  return new Promise((resolve, reject) => {
    rejectExists = reject;
    try {
      fs.exists(path, resolve);
    } finally {
      rejectExists = undefined;
    }
  });
};

const guardExists: Layer = (next) => {
  const exists = onRemoteMounts(withCallback(() => rejectExists ?? throwUncaught))(next);
  // Node's own promisified form never rejects. This one is not configurable, so `wrap` cannot copy that over it.
  defineProperty(exists, Symbol.for('nodejs.util.promisify.custom'), { value: promisifiedExists });
  return exists;
};

export function guardSearches(): void {
  wrapBuiltin(fs, 'exists', guardExists);
  wrapBuiltin(fs, 'glob', onRemoteMounts(withCallback((callback) => callback)));
  wrapBuiltin(fs, 'globSync', onRemoteMounts(searchSync));
  whenBuiltinLoads('internal/fs/promises', () => wrapBuiltin(fs.promises, 'glob', onRemoteMounts(searchLazily)));
}
