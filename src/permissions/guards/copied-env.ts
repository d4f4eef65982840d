// Jest runs tests in a `vm` context that has a copy of `process.env`. While learning, uses of the copy count too.
import vm from 'node:vm';
import { authority, callBy, check } from '../authority.js';
import { before } from './inspect.js';

const guardedEnv = (): object => process.env;
const watched = new WeakSet<object>();

/** Each read is repeated on the real `process.env`, whose guard records it. The answer is still the copy's. */
function watch(copy: object): object {
  const handler: ProxyHandler<object> = {
    get: (_, key) => (Reflect.get(guardedEnv(), key), Reflect.get(copy, key)),
    has: (_, key) => (Reflect.has(guardedEnv(), key), Reflect.has(copy, key)),
    ownKeys: () => (Reflect.ownKeys(guardedEnv()), Reflect.ownKeys(copy)),
    set(_, key, value) {
      const call = callBy(authority.stack.caller(handler.set!), handler.set!);
      if (typeof key === 'string') check(call, { permission: 'env', kind: 'setting', resource: key });
      return Reflect.set(copy, key, value);
    },
  };
  const proxy = new Proxy(copy, handler);
  watched.add(proxy);
  return proxy;
}

function watchContext(context: unknown): void {
  const theirs = (context as { process?: { env?: unknown } } | undefined)?.process;
  const env = theirs?.env;
  if (typeof env === 'object' && env !== null && env !== guardedEnv() && !watched.has(env)) {
    Reflect.set(theirs!, 'env', watch(env));
  }
}

/** A context gets its `process` after it is made, so it is looked at whenever code enters it. */
export function watchCopiedEnvironments(): void {
  before(vm.Script.prototype, 'runInContext', (_, [context]) => watchContext(context));
  before(vm, 'compileFunction', (_, args) => watchContext((args[2] as vm.CompileFunctionOptions)?.parsingContext));
  before(vm, 'SourceTextModule', (_, args) => watchContext((args[1] as vm.SourceTextModuleOptions)?.context));
}
