import Module from 'node:module';
import { nodeLine } from '../../host/native.js';
import { internalRequire } from '../../host/node-internals.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';

export interface ImportRequest {
  specifier: string;
  format: string | null | undefined;
}

/** Gets the URL that an `import` resolved to, and may return the URL of an ES module to load instead. */
type ImportRedirect = (url: string, parentUrl: string, request: ImportRequest) => string | undefined;
type Resolution = Module.ResolveFnOutput;

export function onImport(redirect: ImportRedirect): boolean {
  const redirected = (result: Resolution, specifier: unknown, parent: unknown): Resolution => {
    const request = { specifier: String(specifier), format: result.format };
    const url = typeof parent === 'string' ? redirect(result.url, parent, request) : undefined;
    return url === undefined ? result : { ...result, url, format: 'module' };
  };
  const loader =
    nodeLine <= 22 ? internalRequire()?.<Record<string, AnyFunction>>('internal/modules/esm/loader') : undefined;
  if (loader?.getOrInitializeCascadedLoader) {
    const prototype = Object.getPrototypeOf(loader.getOrInitializeCascadedLoader()) as Record<string, AnyFunction>;
    let depth = 0;
    for (const name of ['resolve', 'resolveSync', 'defaultResolve']) {
      const resolve = prototype[name];
      if (!resolve) continue;
      prototype[name] = function (this: unknown, ...args: unknown[]): unknown {
        let result: Resolution | Promise<Resolution>;
        depth++;
        try {
          result = apply(resolve, this, args);
        } finally {
          depth--;
        }
        if (depth > 0) return result;
        return 'then' in result
          ? result.then((done) => redirected(done, args[0], args[1]))
          : redirected(result, args[0], args[1]);
      };
    }
    return true;
  }
  Module.registerHooks?.({
    resolve(specifier, context, next) {
      const result = next(specifier, context);
      return context.importAttributes ? redirected(result, specifier, context.parentURL) : result;
    },
  });
  return typeof Module.registerHooks === 'function';
}
