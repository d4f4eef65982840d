import fs from 'node:fs';
import path from 'node:path';
import { cached, sourceFiles } from './cache.mjs';
import { fail, root, run } from './tools.mjs';

const sources = path.join(root, 'native/interrupt');
const ownHeaders = path.join(root, 'include');

/** The headers that ship beside a Node binary. @param {string} node */
export function headersOf(node) {
  const folder = path.resolve(fs.realpathSync(node), '../../include/node');
  if (fs.existsSync(path.join(folder, 'node.h'))) return folder;
  return fail(`no Node headers in ${folder}. Install them (libnode-dev or nodejs-devel), or use an official build.`);
}

/**
 * Builds the V8 addon for one Node line.
 * @param {string} destination @param {string} node a Node binary
 * @param {string[]} [compiler] the command, and flags of its own. With -g, the addon keeps its symbols.
 */
export function buildInterrupt(destination, node, compiler = [process.env.CXX ?? 'c++']) {
  const headers = headersOf(node);
  const version = fs.readFileSync(path.join(headers, 'node_version.h'), 'utf8');
  const major = /NODE_MAJOR_VERSION (\d+)/.exec(version)?.[1];
  const v8Major = /V8_MAJOR_VERSION (\d+)/.exec(fs.readFileSync(path.join(headers, 'v8-version.h'), 'utf8'))?.[1];
  // V8 15's v8-wasm.h calls unique_ptr::get in a constexpr function, which GCC 12 refuses before C++23.
  const standard = Number(v8Major) >= 15 ? '-std=c++2b' : '-std=c++20';
  const flags = [standard, '-O2', '-fno-rtti', '-fno-exceptions', '-fvisibility=hidden', '-shared', '-fPIC'];
  if (!compiler.includes('-g')) flags.push('-s');
  // Bound at once, a symbol that a Node lacks fails the load. Bound lazily, it would end the process at its first use.
  flags.push(process.platform === 'darwin' ? '-Wl,-undefined,dynamic_lookup' : '-Wl,-z,now');
  const label = `${compiler} ${flags} ${path.basename(destination)} ${version}`;
  cached({ label, inputs: [sources, ownHeaders], destination }, (folder) => {
    // One translation unit, since parsing V8's headers is most of the build.
    const units = sourceFiles(sources).filter((file) => file.endsWith('.cc'));
    const input = units.map((file) => `#include ${JSON.stringify(file)}\n`).join('');
    const output = path.join(folder, `interrupt-${major}.node`);
    const [tool = '', ...prefix] = compiler;
    const includes = ['-Wall', '-Wextra', '-isystem', headers, '-I', ownHeaders];
    run(tool, [...prefix, ...flags, ...includes, '-x', 'c++', '-', '-o', output], { input, stdio: ['pipe', 2, 2] });
  });
}
