import fs from 'node:fs';
import Module from 'node:module';
import { fileURLToPath } from 'node:url';
import { warn } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { whenBuiltinLoads } from '../host/builtins.js';
import { setImportHooks } from './import-hooks.js';
import { ownCode } from '../host/native.js';
import { internalRequire, needsLoaderInternals } from '../host/node-internals.js';

export interface LoadedModule {
  /** The name that stack frames carry: a path for CommonJS, a URL for an imported module. */
  scriptName: string;
  /** Absent for modules that are not files, such as `data:` URLs. */
  filename: string | undefined;
  /** Unknown for a `.js` file with no package type, until Node has parsed it. */
  format: 'commonjs' | 'module' | undefined;
}

export type SourceTransform = (source: string, module: LoadedModule) => string;

const transforms: SourceTransform[] = [];
let decoder: InstanceType<typeof TextDecoder> | undefined;

function transform(source: string, module: LoadedModule): string {
  if (module.filename?.startsWith(ownCode)) return source;
  return transforms.reduce((text, step) => step(text, module), source);
}

function transformImported(source: unknown, url: string): unknown {
  if (source == null) return source;
  const text = typeof source === 'string' ? source : (decoder ??= new TextDecoder()).decode(source as Uint8Array);
  const filename = url.startsWith('file:') ? fileURLToPath(url) : undefined;
  return transform(text, { scriptName: url, filename, format: 'module' });
}

function hookCommonJs(): void {
  const prototype = Module.prototype as unknown as { _compile: AnyFunction };
  const compile = prototype._compile;
  prototype._compile = function _compile(this: Module, source: string, filename: string, ...rest: unknown[]): unknown {
    const format = /^(commonjs|module)/.exec(String(rest[0]))?.[0] as LoadedModule['format'];
    return apply(compile, this, [transform(source, { scriptName: filename, filename, format }), filename, ...rest]);
  };
  // In the first releases that can `require` an .mjs file, its handler goes around `_compile`.
  const handlers = (Module as unknown as { _extensions: NodeJS.Dict<AnyFunction> })._extensions;
  if (handlers['.mjs']?.name !== 'loadESMFromCJS') return;
  handlers['.mjs'] = (module: typeof prototype, filename: string) =>
    module._compile(fs.readFileSync(filename, 'utf8'), filename, 'module');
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

/** Passes the source of every module that loads from now on through `step`. Steps run in the order added. */
export function onModuleSource(step: SourceTransform): void {
  if (transforms.push(step) > 1) return;
  hookCommonJs();
  // Reaching the translator takes a while, so programs with no ES module are spared it.
  if (needsLoaderInternals) whenBuiltinLoads('internal/modules/esm/translators', () => hookTranslator() || hookLoad());
  else hookLoad();
}
