import { type AnyFunction, apply } from '../kernel/primordials.js';
import { setImportHooks } from './import-hooks.js';
import { internalRequire, needsLoaderInternals } from '../host/node-internals.js';

export interface ImportRequest {
  /** As the importer wrote it. */
  specifier: string;
  format: string | null | undefined;
}

/** Gets the URL that an `import` resolved to. It may throw, or return the URL of an ES module to load instead. */
export type ImportRedirect = (url: string, parentUrl: string, request: ImportRequest) => string | undefined;

interface Resolution {
  url: string;
  format?: string | null | undefined;
}

const redirects: ImportRedirect[] = [];

function redirected<Result extends Resolution>(
  result: Result,
  [specifier, parent]: unknown[],
  redirect: ImportRedirect,
): Result {
  const request = { specifier: String(specifier), format: result.format };
  const url = typeof parent === 'string' ? redirect(result.url, parent, request) : undefined;
  return url === undefined ? result : { ...result, url, format: 'module' };
}

function hookLoader(redirect: ImportRedirect): boolean {
  const loader = internalRequire()?.<{ getOrInitializeCascadedLoader?(): object }>('internal/modules/esm/loader');
  if (!loader?.getOrInitializeCascadedLoader) return false;
  const prototype = Object.getPrototypeOf(loader.getOrInitializeCascadedLoader()) as Record<string, AnyFunction>;
  // `require(esm)` resolves through `defaultResolve` on Node 20, and through `resolveSync` on Node 22.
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
      if ('then' in result) return result.then((settled) => redirected(settled, args, redirect));
      return redirected(result, args, redirect);
    };
  }
  return true;
}

/**
 * Passes every `import` on this thread through `redirect`. One that is added later sees the URL that earlier ones
 * chose. False where this Node offers no way to.
 */
export function onImport(redirect: ImportRedirect): boolean {
  if (needsLoaderInternals && hookLoader(redirect)) return true;
  redirects.push(redirect);
  return setImportHooks({
    resolve(specifier, context, nextResolve) {
      const result = nextResolve(specifier, context);
      if (!context.importAttributes) return result;
      return redirects.reduce((last, step) => redirected(last, [specifier, context.parentURL], step), result);
    },
  });
}
