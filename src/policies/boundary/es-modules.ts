// A boundary's copy of an ES module is the same file under a marked URL. Whatever else it imports, and whatever
// has rules, comes through a stand-in.
import Module, { createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { exists } from '../../host/paths.js';
import { compileByNode, nodeLoader } from '../../loader/commonjs.js';
import { onImport } from '../../loader/pipeline.js';
import type { ImportRequest } from '../../loader/steps.js';
import { StanchionError, isGuardError } from '../../kernel/errors.js';
import { apply, stringifyJson } from '../../kernel/primordials.js';
import { builtinModule } from '../builtin-module.js';
import { isObject } from '../is-object.js';
import type { Boundary } from './boundary.js';
import { URL_MARK, boundaryOfFrame, boundaryOfUrl, lastBoundaryOfFile, userFrames } from './callers.js';
import { type StandIn, isAnchoredStandIn, standInUrl } from '../../loader/stand-ins.js';
import { exportNames, isEsModule } from './module-syntax.js';
import { type Route, requireInside, routeOf } from './route.js';

type Namespace = Record<string, unknown>;

const standIns = new Map<string, string>();
/** The modules that import a library for `safeImport`, by URL, and the file that each one's import resolved to. */
const entrances = new Map<string, { boundary: Boundary; file?: string }>();

function cached(key: unknown[], describe: () => StandIn): string {
  const text = key.join('\0');
  if (!standIns.has(text)) standIns.set(text, standInUrl(describe()));
  return standIns.get(text)!;
}

function marked(url: string, { id }: Boundary): string {
  const parsed = new URL(url);
  parsed.searchParams.set(URL_MARK, String(id));
  return parsed.href;
}

/** A binding cannot fail when it is read, so one that a rule denies is left undefined. */
function read(exports: unknown, name: string): unknown {
  try {
    return isObject(exports) ? (exports as Namespace)[name] : undefined;
  } catch (error) {
    if (isGuardError(error) || error instanceof ReferenceError) return undefined;
    throw error;
  }
}

const asCommonJs = (exports: unknown, names: string[]): unknown[] => [
  exports,
  ...names.map((name) => read(exports, name)),
];

function builtinStandIn(from: Boundary, specifier: string, importer: string): StandIn {
  const names = Object.keys(builtinModule(specifier)!);
  return {
    anchor: importer,
    imports: specifier,
    names: ['default', ...names],
    values: (namespace) => asCommonJs(from.wrapImport(specifier, namespace.default), names),
  };
}

function commonJsStandIn(file: string, { inside, present }: Route): StandIn {
  const names = [...new Set(exportNames(file, false))];
  const load = (): unknown => createRequire(file)(file);
  return {
    anchor: file,
    names: ['default', ...names],
    values: () => asCommonJs(present(inside ? requireInside(inside, load) : load()), names),
  };
}

function esModuleStandIn(file: string, url: string, { present }: Route): StandIn {
  const names = [...new Set(exportNames(file, true))];
  const values = (namespace: Namespace): unknown[] => {
    const shown = present(namespace);
    const missed = Reflect.ownKeys(namespace).find(
      (name) => typeof name === 'string' && !names.includes(name) && read(shown, name) !== read(namespace, name),
    );
    if (missed === undefined) return names.map((name) => read(shown, name));
    throw new StanchionError(
      'ERR_STANCHION_POLICY_IMPORT',
      `A policy cannot wrap "${String(missed)}", which ${file} passes on with export *. Load it with safeImport.`,
    );
  };
  return { anchor: file, imports: url, passesOn: true, names, values };
}

/** A CommonJS file's URL carries no mark, so when one calls `import()`, only the stack tells which copy did. */
function importerBoundary(parentUrl: string, importer: string): Boundary | undefined {
  const last = lastBoundaryOfFile(importer);
  if (!last) return boundaryOfUrl(parentUrl);
  const [frame] = userFrames();
  return frame?.getFileName() === importer ? boundaryOfFrame(frame) : last;
}

function redirect(url: string, parentUrl: string, { specifier, format }: ImportRequest): string | undefined {
  if (isAnchoredStandIn(url) || boundaryOfUrl(url)) return url;
  const entrance = entrances.get(parentUrl);
  if (isAnchoredStandIn(parentUrl) && !entrance) return undefined;
  const importer = parentUrl.startsWith('file:') ? fileURLToPath(parentUrl) : parentUrl;
  const from = importerBoundary(parentUrl, importer);
  if (isBuiltin(specifier)) {
    if (!from?.watches(specifier)) return undefined;
    return cached([from.id, specifier, path.dirname(importer)], () => builtinStandIn(from, specifier, importer));
  }
  if (!url.startsWith('file:')) return undefined;
  const file = fileURLToPath(url);
  if (entrance) entrance.file = file;
  if (/\.(?:json|wasm)$/.test(file)) return undefined;
  const route = routeOf({ specifier, file, importer, from, entered: entrance?.boundary });
  const { inside, wraps } = route;
  if (!inside && !wraps) return undefined;
  const key = [inside?.id, url, ...(wraps ? [from?.id, specifier] : [])];
  if (!isEsModule(file, format)) return cached(key, () => commonJsStandIn(file, route));
  const copy = inside ? marked(url, inside) : url;
  return wraps ? cached(key, () => esModuleStandIn(file, copy, route)) : copy;
}

let hooked = false;

export function hookEsModules(): void {
  if (hooked) return;
  if (!onImport(redirect)) {
    throw new StanchionError(
      'ERR_STANCHION_POLICY_IMPORT',
      'This Node build offers no way to see ES modules load, so a policy would miss them. Use an official build.',
    );
  }
  hooked = true;
}

function compileEsModule(source: string, filename: string): unknown {
  const module = Object.assign(new Module(filename), { filename });
  compileByNode({ self: module, args: [source, filename, 'module'] });
  return module.exports;
}

/** What `require` gives for the boundary's copy of an ES module. */
export function requireEsModule(boundary: Boundary, file: string): unknown {
  hookEsModules();
  const url = stringifyJson(marked(pathToFileURL(file).href, boundary));
  const name = `${file}.${URL_MARK}-${boundary.id}`;
  const { namespace } = compileEsModule(`export * as namespace from ${url};`, `${name}.mjs`) as {
    namespace: Namespace;
  };
  if ('module.exports' in namespace) return namespace['module.exports'];
  if (!('default' in namespace) || '__esModule' in namespace) return namespace;
  // Node adds the `__esModule` that compiled importers look for.
  return compileEsModule(`export * from ${url}; export { default } from ${url};`, `${name}.default.mjs`);
}

/** Imports `specifier` inside `boundary`, resolving it from `callerFile`. */
export async function importInside(
  boundary: Boundary,
  specifier: string,
  callerFile: string,
): Promise<{ namespace: unknown; file: string }> {
  hookEsModules();
  const entrance: { boundary: Boundary; file?: string } = { boundary };
  let namespace: unknown;
  if (exists(callerFile)) {
    const values = (imported: Namespace): unknown[] => ((namespace = imported), []);
    const url = standInUrl({ anchor: callerFile, imports: specifier, names: [], values });
    entrances.set(url, entrance);
    await import(url);
  } else {
    // The caller is `node -e`, the REPL or generated code.
    const name = `${callerFile}.${URL_MARK}-${boundary.id}.cjs`;
    entrances.set(pathToFileURL(name).href, entrance);
    const module = Object.assign(new Module(name), { filename: name });
    // This goes the public way, so that permissions charge it to the caller.
    apply(nodeLoader.prototype._compile, module, ['module.exports = (name) => import(name);', name, 'commonjs']);
    namespace = await module.exports(specifier);
  }
  return { namespace, file: entrance.file ?? callerFile };
}
