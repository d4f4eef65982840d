// Builds for the running Node. With --all-lines, for every supported Node line.
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import { buildCrates } from './build/crates.mjs';
import { buildInterrupt } from './build/interrupt.mjs';
import { buildJavaScript } from './build/javascript.mjs';
import { NODE_LINES, nodeBinary } from './build/node-lines.mjs';

const { values } = parseArgs({ options: { 'all-lines': { type: 'boolean' } } });

buildJavaScript();
/** @type {string} */
const destination = createRequire(import.meta.url)('../dist/host/native.js').binaryFolder();
if (process.platform === 'win32') {
  console.error('stanchion build: the native parts need POSIX, so on Windows only `addons`, `report` and `diff` work.');
  process.exit();
}
for (const node of values['all-lines'] ? NODE_LINES.map((line) => nodeBinary(line)) : [process.execPath]) {
  buildInterrupt(destination, node);
}
buildCrates(destination);
