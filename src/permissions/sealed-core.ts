// Decisions are made in a realm of their own. Code that edits Array.prototype, String.prototype or
// Error.prepareStackTrace in the program's realm cannot bend them.
import path from 'node:path';
import vm from 'node:vm';
import { unguarded } from '../host/intercept.js';
import { loadOwnModule, takeOwnSource } from '../host/own-modules.js';

const compileFunction = unguarded(vm.compileFunction);
const getBuiltinModule = unguarded(process.getBuiltinModule);
const { join } = path;

// A context that wraps an object would look each of its globals up through that object.
const realm = Object.assign(vm.createContext(vm.constants.DONT_CONTEXTIFY), { process });
const folder = join(__dirname, 'core');
const loaded = Object.create(null) as Record<string, object | undefined>;

/** The `require` of the files in core/. Only they are sealed. */
function load(id: string): unknown {
  if (id[0] !== '.') return getBuiltinModule(id);
  const filename = join(folder, id);
  if (id[1] === '.') return loadOwnModule(filename);
  if (!loaded[id]) {
    const run = compileFunction(takeOwnSource(filename), ['exports', 'require', '__dirname'], {
      filename,
      parsingContext: realm,
    });
    run((loaded[id] = Object.create(null)), load, folder);
  }
  return loaded[id];
}

export const core = load('./index.js') as typeof import('./core/index.js');
