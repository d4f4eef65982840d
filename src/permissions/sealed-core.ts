// Decisions are made in a realm of their own. Code that edits Array.prototype, String.prototype or
// Error.prepareStackTrace in the program's realm cannot bend them.
import path from 'node:path';
import vm from 'node:vm';
import { evaluate, quickRequire } from './quick-require.js';

// A context that wraps an object would look each of its globals up through that object.
const realm = Object.assign(vm.createContext(vm.constants.DONT_CONTEXTIFY), { process });
const folder = path.join(__dirname, 'core') + path.sep;
const modules = Object.create(null) as Record<string, { exports: object } | undefined>;

function load(filename: string): unknown {
  if (!filename.startsWith(folder)) return quickRequire(filename);
  if (!modules[filename]) evaluate(filename, (modules[filename] = { exports: Object.create(null) }), load, realm);
  return modules[filename].exports;
}

export const core = load(`${folder}index.js`) as typeof import('./core/index.js');
