import { readFileSync } from 'node:fs';
import Module from 'node:module';
import { dirname, resolve } from 'node:path';
import { compileFunction } from 'node:vm';

// Captured before any guard wraps them.
const read = readFileSync;
const compile = compileFunction;
const { cache } = require;
const PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];

function requireFrom(parent: Module): NodeJS.Require {
  const load = (specifier: string): unknown =>
    /^\..*\.js$/.test(specifier) ? loadOwnModule(resolve(parent.path, specifier)) : parent.require(specifier);
  const resolveFrom = (...args: Parameters<NodeJS.RequireResolve>): string =>
    Module.createRequire(parent.filename).resolve(...args);
  return Object.assign(load, { cache, resolve: resolveFrom }) as NodeJS.Require;
}

/**
 * Loads one of Stanchion's own files, and those that it requires, into Node's module cache. Their paths are known,
 * so skipping Node's search halves the time that the preload adds to start-up.
 */
export function loadOwnModule<Exports>(filename: string): Exports {
  const cached = cache[filename];
  if (cached) return cached.exports;
  const source = read(filename, 'utf8');
  // Only Node's loader can serve a dynamic import.
  if (/\bimport\s*\(/.test(source)) return require(filename);

  const own = Object.assign(new Module(filename), { filename, paths: module.paths });
  cache[filename] = own;
  try {
    compile(source, PARAMETERS, { filename })(own.exports, requireFrom(own), own, filename, dirname(filename));
    own.loaded = true;
  } finally {
    if (!own.loaded) delete cache[filename];
  }
  return own.exports;
}
