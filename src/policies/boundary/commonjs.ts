// Loads a boundary's private copies through Node's own loader, so that every other hook and guard still runs.
import Module, { isBuiltin } from 'node:module';
import { wrapBuiltin, wrapBuiltins } from '../../host/wrap.js';
import { ownCode } from '../../host/native.js';
import { type AnyFunction, apply, defineProperty } from '../../kernel/primordials.js';
import { mayBeAttached } from './attached.js';
import type { Boundary } from './boundary.js';
import { boundaryOfFrame, callingBoundary, markCopy, userFrames } from './callers.js';
import { hasModuleSyntax } from './module-syntax.js';
import { routeOf } from './route.js';

type Parent = NodeJS.Module | undefined;

const loader = Module as unknown as {
  _cache: Record<string, NodeJS.Module | undefined>;
  _resolveFilename(request: string, parent: Parent, isMain: boolean): string;
  prototype: { _compile: AnyFunction };
};

const homes = new WeakMap<NodeJS.Module, Boundary>();
/** The boundary that the next new module joins, and how to put the module cache right once it has. */
let adopting: { boundary: Boundary; restore(): void } | undefined;
/** Set for the one `require` call that `safeRequire` makes. */
let entering: Boundary | undefined;

const esModules = (): typeof import('./es-modules.js') => require('./es-modules.js');

/** Runs `load` with the boundary's entry for `file` in the module cache, and the program's own put aside. */
function loadPrivately(boundary: Boundary, file: string, parent: Parent, load: () => unknown): unknown {
  const { _cache: cache } = loader;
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

function adopt(module: NodeJS.Module, file: string, boundary: Boundary): void {
  homes.set(module, boundary);
  boundary.modules.set(file, module);
  function _compile(this: NodeJS.Module, source: string, filename: string, ...rest: unknown[]): unknown {
    const [format] = rest;
    if (format ? String(format).startsWith('module') : hasModuleSyntax(source)) {
      return void (this.exports = esModules().requireEsModule(boundary, filename));
    }
    if (/\bimport\s*\(/.test(source)) esModules().hookEsModules();
    return apply(loader.prototype._compile, this, [markCopy(source, filename, boundary), filename, ...rest]);
  }
  defineProperty(module, '_compile', { value: _compile, writable: true, configurable: true });
}

/** `createRequire` and `process.mainModule.require` give a library a `require` that belongs to no module of its own. */
function requester(request: string, parent: Parent): Boundary | undefined {
  const home = parent && homes.get(parent);
  if (home || (!parent && !isBuiltin(request)) || parent?.filename?.startsWith(ownCode)) return home;
  return boundaryOfFrame(userFrames()[0]);
}

/** If resolving fails here, Node either throws its own error or has a hook that knows better. */
function resolve(request: string, parent: Parent): string {
  try {
    return loader._resolveFilename(request, parent, false);
  } catch {
    return request;
  }
}

function loadFor(specifier: string, parent: Parent, load: () => unknown): unknown {
  const entered = entering;
  entering = undefined;
  const from = requester(specifier, parent);
  if (isBuiltin(specifier)) return from ? from.lower(specifier, load()) : load();
  if (!from && !entered && !mayBeAttached(specifier)) return load();
  const file = resolve(specifier, parent);
  const { inside, present } = routeOf({ specifier, file, importer: parent?.filename, from, entered });
  return present(inside ? loadPrivately(inside, file, parent, load) : load());
}

const loadLayer = (next: AnyFunction): AnyFunction =>
  function (this: unknown, ...args: [unknown, Parent]): unknown {
    const [request, parent] = args;
    const load = (): unknown => apply(next, this, args);
    return typeof request === 'string' ? loadFor(request, parent, load) : load();
  };

const adoptionLayer = (next: AnyFunction): AnyFunction =>
  function (this: NodeJS.Module, ...args: [string]): unknown {
    const [file] = args;
    const adoption = adopting;
    adopting = undefined;
    if (!adoption) return apply(next, this, args);
    if (loader._cache[file] === this) delete loader._cache[file];
    adoption.restore();
    adopt(this, file, adoption.boundary);
    try {
      return apply(next, this, args);
    } catch (error) {
      adoption.boundary.modules.delete(file);
      throw error;
    }
  };

const builtinLayer = (next: AnyFunction): AnyFunction =>
  function (this: unknown, id: string): unknown {
    const exports: unknown = apply(next, this, [id]);
    const boundary = exports === undefined ? undefined : callingBoundary();
    return boundary ? boundary.lower(id, exports) : exports;
  };

let hooked = false;

export function hookCommonJs(): void {
  if (hooked) return;
  hooked = true;
  wrapBuiltins(() => {
    wrapBuiltin(Module, '_load', loadLayer, 'policies');
    wrapBuiltin(Module.prototype, 'load', adoptionLayer, 'policies');
    wrapBuiltin(process, 'getBuiltinModule', builtinLayer, 'policies');
  });
}

/** Calls `load`, whose first `require` loads its module inside `boundary`. */
export function requireInside(boundary: Boundary, load: () => unknown): unknown {
  entering = boundary;
  try {
    return load();
  } finally {
    entering = undefined;
  }
}
