// Decisions are made in a realm of their own. Code that edits Array.prototype, String.prototype or
// Error.prepareStackTrace in the program's realm cannot bend them.
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';
import { unguarded } from '../host/intercept.js';

type Exports = Record<string, unknown>;

const { compileFunction: guardedCompile, createContext } = vm;
const compileFunction = unguarded(guardedCompile);
const readFile = unguarded(fs.readFileSync);
const { join } = path;

// A context that wraps an object would look each of its globals up through that object.
const realm = vm.constants?.DONT_CONTEXTIFY
  ? createContext(vm.constants.DONT_CONTEXTIFY)
  : createContext(Object.create(null));
Object.assign(realm, { process });

const folder = join(__dirname, 'core');
const loaded = new Map<string, Exports>();

function load(request: string): unknown {
  if (!request.startsWith('./')) return require(request.startsWith('node:') ? request : join(folder, request));
  let exports = loaded.get(request);
  if (!exports) {
    loaded.set(request, (exports = Object.create(null) as Exports));
    const filename = join(folder, request);
    compileFunction(readFile(filename, 'utf8'), ['exports', 'require'], { filename, parsingContext: realm })(
      exports,
      load,
    );
  }
  return exports;
}

export const core = load('./index.js') as typeof import('./core/index.js');
