// Loads a boundary's private copies through Node's own loader, so that every other hook and guard still runs.
import { type Module, isBuiltin } from 'node:module';
import { ownCode } from '../../host/native.js';
import { nodeLoader } from '../../loader/commonjs.js';
import { onCompile, onLoad, onModuleSource, onRequire } from '../../loader/pipeline.js';
import { hookResolution, resolveAhead } from '../../loader/resolution.js';
import type { CompileCall, LoadCall, RequireCall, Step } from '../../loader/steps.js';
import { mayBeAttached } from './attached.js';
import type { Boundary } from './boundary.js';
import { callingBoundary, markCopy } from './callers.js';
import { hasModuleSyntax } from './module-syntax.js';
import { routeOf, takeEntrance } from './route.js';

type Parent = Module | null | undefined;

const homes = new WeakMap<Module, Boundary>();
/** The boundary that the next new module joins, and how to put the module cache right once it has. */
let adopting: { boundary: Boundary; restore(): void } | undefined;

const esModules = (): typeof import('./es-modules.js') => require('./es-modules.js');

/** Runs `load` with the boundary's entry for `file` in the module cache, and the program's own put aside. */
function loadPrivately(boundary: Boundary, file: string, parent: Parent, load: () => unknown): unknown {
  const { _cache: cache } = nodeLoader;
  const put = (module: Parent): void => void (module ? (cache[file] = module) : delete cache[file]);
  const shared = cache[file];
  const folder = parent?.path;
  const outer = adopting;
  let restored = false;
  function restore(): void {
    restored = true;
    put(shared);
    if (folder) parent.path = folder;
  }
  put(boundary.modules.get(file));
  // Node remembers each folder's requests, and a memory of ours would make the program's copy look like a cycle.
  if (folder) parent.path = `${folder}/.`;
  adopting = { boundary, restore };
  try {
    return load();
  } catch (error) {
    // Node drops the cache entry of a module that fails.
    restored = false;
    throw error;
  } finally {
    adopting = outer;
    if (!restored) restore();
  }
}

/** `createRequire` and `process.mainModule.require` give a library a `require` that belongs to no module of its own. */
function requester(request: string, parent: Parent): Boundary | undefined {
  const home = parent ? homes.get(parent) : undefined;
  if (home || (!parent && !isBuiltin(request)) || parent?.filename?.startsWith(ownCode)) return home;
  return callingBoundary();
}

const routeRequire: Step<RequireCall> = (next, call) => {
  const [specifier, parent] = call.args;
  const entered = takeEntrance();
  const from = requester(specifier, parent);
  if (isBuiltin(specifier)) return from ? from.wrapImport(specifier, next(call)) : next(call);
  if (call.isDirect || (!from && !entered && !mayBeAttached(specifier))) return next(call);
  const file = resolveAhead(call) ?? specifier;
  const { inside, present } = routeOf({ specifier, file, importer: parent?.filename, from, entered });
  return present(inside ? loadPrivately(inside, file, parent, () => next(call)) : next(call));
};

const adoptModule: Step<LoadCall> = (next, call) => {
  const [module, file] = [call.self, call.args[0]];
  const adoption = adopting;
  adopting = undefined;
  if (!adoption) return next(call);
  if (nodeLoader._cache[file] === module) delete nodeLoader._cache[file];
  adoption.restore();
  homes.set(module, adoption.boundary);
  adoption.boundary.modules.set(file, module);
  try {
    return next(call);
  } catch (error) {
    adoption.boundary.modules.delete(file);
    throw error;
  }
};

const compileCopy: Step<CompileCall> = (next, call) => {
  const boundary = homes.get(call.self);
  if (!boundary) return next(call);
  const [source, filename, format] = call.args;
  if (format ? format.startsWith('module') : hasModuleSyntax(source)) {
    return void (call.self.exports = esModules().requireEsModule(boundary, filename));
  }
  if (/\bimport\s*\(/.test(source)) esModules().hookEsModules();
  return next(call);
};

let hooked = false;

export function hookCommonJs(): void {
  if (hooked) return;
  hooked = true;
  hookResolution();
  onRequire(routeRequire);
  onLoad(adoptModule);
  onCompile(compileCopy);
  onModuleSource((source, { module, scriptName }) => {
    const boundary = module && homes.get(module);
    return boundary ? markCopy(source, scriptName, boundary) : source;
  });
}
