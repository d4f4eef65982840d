// Loads Stanchion's own files. Their paths are known, so skipping Node's search halves the time that the preload adds
// to start-up. It also lets permissions keep them out of every other program's reach.
import { readFileSync } from 'node:fs';
import Module from 'node:module';
import { resolve, sep } from 'node:path';
import { compileFunction } from 'node:vm';

// Captured before any guard wraps them.
const read = readFileSync;
const compile = compileFunction;
const { getBuiltinModule } = process;
const { apply } = Reflect;
const { _compile: compileByNode } = Module.prototype as unknown as { _compile(source: string, file: string): void };
const { cache } = require;
const PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];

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
    return Object.assign(new Module(from), { filename: from, paths: module.paths }).require(specifier);
  } finally {
    foreignRequest = undefined;
  }
}

/** `path.resolve` would take a tenth of the whole preload. */
function locate(folder: string, specifier: string): string {
  if (sep !== '/') return resolve(folder, specifier);
  if (specifier[1] === '/') return folder + specifier.slice(1);
  let at = 0;
  for (; specifier[at] === '.'; at += 3) folder = folder.slice(0, folder.lastIndexOf('/'));
  return folder + specifier.slice(at - 1);
}

function requireFrom(filename: string, folder: string): NodeJS.Require {
  function load(specifier: string): unknown {
    if (specifier[0] === '.' && specifier.endsWith('.js')) return loadOwnModule(locate(folder, specifier));
    return specifier.startsWith('node:') ? getBuiltinModule(specifier) : loadForeign(specifier, filename);
  }
  load.resolve = (...args: Parameters<NodeJS.RequireResolve>): string =>
    Module.createRequire(filename).resolve(...args);
  return load as unknown as NodeJS.Require;
}

/** Until they are sealed, the files are in Node's cache too, where those that Node loads will find them. */
export function loadOwnModule<Exports>(filename: string): Exports {
  const known = modules[filename] ?? (sealed ? undefined : cache[filename]);
  if (known) return known.exports;
  const source = read(filename, 'utf8');
  const own = new Module(filename);
  own.filename = filename;
  const load = requireFrom(filename, own.path);
  modules[filename] = own;
  if (!sealed) cache[filename] = own;
  try {
    // Only Node's loader can serve a dynamic import.
    if (/ import\(/.test(source)) apply(compileByNode, Object.assign(own, { require: load }), [source, filename]);
    else compile(source, PARAMETERS, { filename })(own.exports, load, own, filename, own.path);
    own.loaded = true;
  } finally {
    if (!own.loaded) for (const holder of [modules, cache]) delete holder[filename];
  }
  return own.exports;
}

/** Takes the files in `folder` out of Node's cache, but for `entries`. Those may require nothing later. */
export function sealOwnModules(folder: string, entries: ReadonlySet<string>): void {
  sealed = true;
  for (const filename in cache) {
    if (!filename.startsWith(folder)) continue;
    const own = cache[filename]!;
    own.children.length = 0;
    if (entries.has(filename)) continue;
    delete cache[filename];
    // What is neither ours nor loaded is a placeholder that Node made to list a file's exports.
    if (modules[filename] || !own.loaded) continue;
    modules[filename] = Object.assign(own, { require: requireFrom(filename, own.path) });
  }
}
