// npm run release [-- --host-only] [--out FOLDER]
// Builds every binary for every Node line, writes the tarball, and prints its path. It publishes nothing.
// A full release needs rustup and Python's venv module; --host-only uses the ordinary compilers, for this machine alone.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { buildCrates } from './build/crates.mjs';
import { PLATFORMS, crossTools } from './build/cross-tools.mjs';
import { buildInterrupt } from './build/interrupt.mjs';
import { buildJavaScript } from './build/javascript.mjs';
import { NODE_LINES, nodeBinary } from './build/node-lines.mjs';
import { pack } from './build/pack.mjs';
import { root } from './build/tools.mjs';

const { values } = parseArgs({ options: { 'host-only': { type: 'boolean' }, out: { type: 'string' } } });

/** @param {string} name @param {{ cargo?: string[], compiler?: string[] }} tools @returns {string} the name */
function buildPlatform(name, { cargo, compiler }) {
  console.error(`Building for ${name}`);
  const destination = path.join(root, 'prebuilds', name);
  fs.rmSync(destination, { recursive: true, force: true });
  // V8's headers are the same for every CPU, so this machine's serve for all.
  for (const line of NODE_LINES) buildInterrupt(destination, nodeBinary(line), compiler);
  buildCrates(destination, cargo);
  return name;
}

buildJavaScript();
const host = path.basename(createRequire(import.meta.url)('../dist/host/native.js').binaryFolder());
const built = values['host-only']
  ? [buildPlatform(host, {})]
  : PLATFORMS.map((platform) => buildPlatform(platform.name, crossTools(platform)));
console.log(pack(built, path.resolve(values.out ?? root)));
