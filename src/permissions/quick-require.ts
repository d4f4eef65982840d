// Node's loader spends more on finding each of our small files than V8 does on compiling it, above all once module
// hooks are on. Their paths need no search, so this loads them directly.
import fs from 'node:fs';
import Module from 'node:module';
import path from 'node:path';
import vm from 'node:vm';
import { unguarded } from '../host/intercept.js';

const compileFunction = unguarded(vm.compileFunction);
const readFile = unguarded(fs.readFileSync);
const getBuiltinModule = unguarded(process.getBuiltinModule);
const { dirname, join } = path;

/** Runs one of Stanchion's files, in `realm` if one is given. */
export function evaluate(
  filename: string,
  module: { exports: object },
  load: (file: string) => unknown,
  realm?: vm.Context,
): void {
  const folder = dirname(filename);
  const requireHere = (id: string): unknown =>
    id[0] === '.' ? load(join(folder, id)) : (getBuiltinModule(id) ?? require(id));
  const parameters = ['exports', 'require', 'module', '__dirname'];
  const run = compileFunction(readFile(filename, 'utf8'), parameters, { filename, parsingContext: realm });
  run(module.exports, requireHere, module, folder);
}

/** Like `require` of an absolute path, with which it shares `require.cache`. */
export function quickRequire(filename: string): unknown {
  const cached = require.cache[filename];
  if (cached) return cached.exports;
  if (!filename.startsWith(__dirname)) return require(filename);
  const module = Object.assign(new Module(filename), { filename, loaded: true });
  require.cache[filename] = module;
  try {
    evaluate(filename, module, quickRequire);
  } catch (error) {
    delete require.cache[filename];
    throw error;
  }
  return module.exports;
}
