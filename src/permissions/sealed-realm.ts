// Decisions are made in a realm of their own. Code that edits Array.prototype, String.prototype or
// Error.prepareStackTrace in the program's realm cannot bend them.
import path from 'node:path';
import vm from 'node:vm';
import { ownCode } from '../host/native.js';
import { compileOwnFile, ownSource } from '../host/own-code.js';
import { loadOwnModule } from '../host/own-modules.js';
import { unguarded } from '../host/wrap.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';

const getBuiltinModule = unguarded(process.getBuiltinModule);
const { dirname, join } = path;

/** The Judge, and what it knows of paths, packages and addresses. The rest of Stanchion has its own copy of the latter. */
const SEALED = /^(permissions.judge.|identity.|io.|host.paths\.|kernel.realm-intrinsics\.)/;

// A context that wraps an object would look each of its globals up through that object.
const realm = Object.assign(vm.createContext(vm.constants.DONT_CONTEXTIFY), { process, URL, Buffer });
/** The realm's own, since a file may load in the midst of a call, and must not change the program's `RegExp.$1`. */
const { exec } = (realm.RegExp as { prototype: { exec: AnyFunction } }).prototype;
const loaded = Object.create(null) as Record<string, object | undefined>;

function load(filename: string): unknown {
  if (apply(exec, SEALED, [filename.slice(ownCode.length)]) === null) return loadOwnModule(filename);
  if (!loaded[filename]) {
    const folder = dirname(filename);
    const require = (id: string): unknown => (id[0] === '.' ? load(join(folder, id)) : getBuiltinModule(id));
    const run = compileOwnFile(filename, ownSource(filename), realm);
    run((loaded[filename] = Object.create(null)), require, undefined, filename, folder);
  }
  return loaded[filename];
}

export const core = load(join(__dirname, './judge/index.js')) as typeof import('./judge/index.js');
