// Hooks Node's loader of ES modules: through `module.registerHooks` where that is sound, and otherwise from within.
import { fileURLToPath } from 'node:url';
import { whenBuiltinLoads } from '../host/builtins.js';
import { internalRequire, needsLoaderInternals } from '../host/node-internals.js';
import { wrap } from '../host/wrap.js';
import { warn } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { setImportHooks } from './import-hooks.js';
import { importSteps, transformSource } from './steps.js';

interface Resolution {
  url: string;
  format?: string | null | undefined;
}

let decoder: InstanceType<typeof TextDecoder> | undefined;

/** Hooks give a module's source as a string or as bytes. */
export const sourceText = (source: unknown): string =>
  typeof source === 'string' ? source : (decoder ??= new TextDecoder()).decode(source as Uint8Array);

function transformImported(source: unknown, url: string): unknown {
  if (source == null) return source;
  const filename = url.startsWith('file:') ? fileURLToPath(url) : undefined;
  const original = sourceText(source);
  return transformSource(original, { scriptName: url, filename, format: 'module', module: undefined, original });
}

/** The translator runs after every loader, so it sees the source that V8 will. */
function hookTranslator(): boolean {
  const translators = internalRequire()?.<{ translators: Map<string, AnyFunction> }>(
    'internal/modules/esm/translators',
  ).translators;
  const translate = translators?.get('module');
  if (!translators || !translate) return false;
  translators.set('module', function (this: unknown, url: string, input: unknown, ...rest: unknown[]): unknown {
    const context = input as { source?: unknown } | undefined;
    const changed =
      context?.source === undefined
        ? transformImported(input, url)
        : { ...context, source: transformImported(context.source, url) };
    return apply(translate, this, [url, changed, ...rest]);
  });
  return true;
}

function hookLoad(): void {
  const hooked = setImportHooks({
    load(url, context, nextLoad) {
      const loaded = nextLoad(url, context);
      // What `require` loads directly goes on to `_compile`.
      if (!loaded.format?.startsWith('module') || !context.importAttributes) return loaded;
      return { ...loaded, source: transformImported(loaded.source, url) as string };
    },
  });
  if (hooked) return;
  warn('STANCHION_NO_ESM_HOOK', 'This Node build offers no way to see ES modules load. Use an official build.');
}

export function hookImportedSources(): void {
  // Reaching the translator takes a while, so programs with no ES module are spared it.
  if (needsLoaderInternals) whenBuiltinLoads('internal/modules/esm/translators', () => hookTranslator() || hookLoad());
  else hookLoad();
}

/** Each step sees the URL that earlier ones chose. */
function redirect<Result extends Resolution>(resolved: Result, specifier: unknown, parent: unknown): Result {
  if (typeof parent !== 'string') return resolved;
  return importSteps.reduce((result, step) => {
    const url = step(result.url, parent, { specifier: String(specifier), format: result.format });
    return url === undefined ? result : { ...result, url, format: 'module' };
  }, resolved);
}

function hookResolver(): boolean {
  const loader = internalRequire()?.<{ getOrInitializeCascadedLoader?(): object }>('internal/modules/esm/loader');
  if (!loader?.getOrInitializeCascadedLoader) return false;
  const prototype = Object.getPrototypeOf(loader.getOrInitializeCascadedLoader()) as object;
  // `require(esm)` resolves through `defaultResolve` on Node 20, and through `resolveSync` on Node 22.
  let depth = 0;
  for (const name of ['resolve', 'resolveSync', 'defaultResolve']) {
    wrap(prototype, name, (resolve) => {
      return function (this: unknown, ...args: unknown[]): unknown {
        let result: Resolution | Promise<Resolution>;
        depth++;
        try {
          result = apply(resolve, this, args);
        } finally {
          depth--;
        }
        if (depth > 0) return result;
        if ('then' in result) return result.then((settled) => redirect(settled, args[0], args[1]));
        return redirect(result, args[0], args[1]);
      };
    });
  }
  return true;
}

/** False where this Node offers no way to see imports. */
export function hookImports(): boolean {
  if (needsLoaderInternals && hookResolver()) return true;
  return setImportHooks({
    resolve(specifier, context, nextResolve) {
      const result = nextResolve(specifier, context);
      return context.importAttributes ? redirect(result, specifier, context.parentURL) : result;
    },
  });
}
