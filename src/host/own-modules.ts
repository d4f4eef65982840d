// Loads Stanchion's own files. Their paths are known, so skipping Node's search halves the time that the preload adds
// to start-up. It also lets permissions keep them out of every other program's reach.
//
// Many files are compiled only on first use, such as at the first timeout. By then the program may have used up its
// descriptors, or a deploy may have removed or replaced the package. So their text is read at start-up and kept.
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
/** V8 keeps the text of a loaded file too, so holding on to it costs nothing. */
const sources: Record<string, string | undefined> = Object.create(null);
/** The path of one of Stanchion's files in a string, whether in a call to `require` or in a table of files. */
const OWN_PATH = /["'](\.\.?\/[\w./-]+\.js)["']/g;
/**
 * The settings decide at start-up whether these load, so they are not read ahead. Leaving a file off this list costs
 * only the time and memory to read it and what it requires.
 */
const START_UP_ONLY = new Set(
  `launchers config/file permissions/activate permissions/learn/recorder permissions/locked-builtins/install
  policies/from-config operations/log/file
  operations/log/durations operations/log/loop-time operations/log/periodic operations/offenders/install
  operations/budgets/install operations/peers operations/hot-spots/store operations/hot-spots/sharing
  operations/telemetry/endpoint operations/telemetry/open-telemetry`
    .split(/\s+/)
    .map((name) => locate(__dirname, `../${name}.js`)),
);
const COMMANDS = resolve(__dirname, '../cli') + sep;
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

/** Reads a file and all that it may require. */
function readAhead(filename: string): string {
  const source = (sources[filename] = read(filename, 'utf8'));
  // A command has done its loading before the program starts.
  if (filename.startsWith(COMMANDS)) return source;
  const folder = filename.slice(0, filename.lastIndexOf(sep));
  const specifiers: string[] = [];
  for (let found; (found = OWN_PATH.exec(source));) specifiers.push(found[1]!);
  for (const specifier of specifiers) {
    const required = locate(folder, specifier);
    if (sources[required] !== undefined || cache[required] || START_UP_ONLY.has(required)) continue;
    try {
      readAhead(required);
    } catch {
      // The string may be no file's path. If it is one, loading it reports the error.
    }
  }
  return source;
}

/** The text of one of Stanchion's files. */
export const ownSource = (filename: string): string => sources[filename] ?? readAhead(filename);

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
  const source = ownSource(filename);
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
    if (!own.loaded) {
      // A timeout or a full stack can interrupt a load, and the next attempt must start afresh.
      delete modules[filename];
      delete cache[filename];
    }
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
