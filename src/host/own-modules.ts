// Loads Stanchion's own files, in place of Node's loader. Their paths are known, so there is nothing to search for, and
// own-code.ts has their text and code at hand. It also lets permissions keep them out of every other program's reach.
//
// This file loads before kernel/intrinsics.ts, so the build does not harden it, and it captures what it calls later.
import Module from 'node:module';
import { join, resolve, sep } from 'node:path';
import { compileOwnFile, ownSource } from './own-code.js';

// Captured before any guard wraps them.
const { getBuiltinModule } = process;
const { apply } = Reflect;
const { assign } = Object;
const { _compile: compileByNode } = Module.prototype as unknown as { _compile(source: string, file: string): void };
const { cache } = require;
const uncurry = Function.prototype.bind.bind(Function.prototype.call);
const includes: (text: string, part: string) => boolean = uncurry(String.prototype.includes);
const startsWith: (text: string, part: string) => boolean = uncurry(String.prototype.startsWith);
const endsWith: (text: string, part: string) => boolean = uncurry(String.prototype.endsWith);
const lastIndexOf: (text: string, part: string) => number = uncurry(String.prototype.lastIndexOf);
const slice: (text: string, start: number, end?: number) => string = uncurry(String.prototype.slice);

const modules: Record<string, Module | undefined> = Object.create(null);
let sealed = false;
let foreignRequest: string | undefined;

/** Whether this is the `require` of someone else's module that Stanchion has just begun. It answers once. */
export function isOwnRequest(request: string): boolean {
  if (request !== foreignRequest) return false;
  foreignRequest = undefined;
  return true;
}

/** The loaded module can see its parent, so that is a stand-in with no exports. */
function loadForeign(specifier: string, from: string): unknown {
  foreignRequest = specifier;
  try {
    return assign(new Module(from), { filename: from, paths: module.paths }).require(specifier);
  } finally {
    foreignRequest = undefined;
  }
}

/** `path.resolve` would take a tenth of the whole preload. */
function locate(folder: string, specifier: string): string {
  if (sep !== '/') return resolve(folder, specifier);
  if (specifier[1] === '/') return folder + slice(specifier, 1);
  let at = 0;
  for (; specifier[at] === '.'; at += 3) folder = slice(folder, 0, lastIndexOf(folder, '/'));
  return folder + slice(specifier, at - 1);
}

function requireFrom(filename: string, folder: string): NodeJS.Require {
  function load(specifier: string): unknown {
    if (specifier[0] === '.' && endsWith(specifier, '.js')) return loadOwnModule(locate(folder, specifier));
    return startsWith(specifier, 'node:') ? getBuiltinModule(specifier) : loadForeign(specifier, filename);
  }
  load.resolve = (request: string, options?: NodeJS.RequireResolveOptions): string =>
    Module.createRequire(filename).resolve(request, options);
  return load as unknown as NodeJS.Require;
}

/** Until they are sealed, the files are in Node's cache too, where those that Node loads will find them. */
export function loadOwnModule<Exports>(filename: string): Exports {
  const known = modules[filename] ?? (sealed ? undefined : cache[filename]);
  if (known) return known.exports;
  const source = ownSource(filename);
  const own = new Module(filename);
  own.filename = filename;
  const load = requireFrom(filename, own.path);
  modules[filename] = own;
  if (!sealed) cache[filename] = own;
  try {
    // Only Node's loader can serve a dynamic import.
    if (includes(source, ' import(')) apply(compileByNode, assign(own, { require: load }), [source, filename]);
    else compileOwnFile(filename, source)(own.exports, load, own, filename, own.path);
    own.loaded = true;
  } finally {
    if (!own.loaded) {
      // A timeout or a full stack can interrupt a load, and the next attempt must start afresh.
      delete modules[filename];
      delete cache[filename];
    }
  }
  return own.exports;
}

/**
 * Loads the file that does the work of a preload or a command. This loader does not run on Node 21 or earlier, where
 * that file must still be able to explain itself, or to run the program with no protection.
 */
export function loadEntry<Exports>(file: string): Exports {
  const filename = join(__dirname, '..', file);
  return getBuiltinModule === undefined ? require(filename) : loadOwnModule(filename);
}

/** Takes the files in `folder` out of Node's cache, but for `entries`. Those may require nothing later. */
export function sealOwnModules(folder: string, entries: ReadonlySet<string>): void {
  sealed = true;
  for (const filename in cache) {
    if (!startsWith(filename, folder)) continue;
    const own = cache[filename]!;
    own.children.length = 0;
    if (entries.has(filename)) continue;
    delete cache[filename];
    // What is neither ours nor loaded is a placeholder that Node made to list a file's exports.
    if (modules[filename] || !own.loaded) continue;
    modules[filename] = assign(own, { require: requireFrom(filename, own.path) });
  }
}
