// npm run release [-- --host-only] [--out FOLDER]
// Builds every binary for every Node line, writes the tarball, and prints its path. It publishes nothing.
// docs/releasing.md says what it needs.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { buildCrates } from './build/crates.mjs';
import { PLATFORMS, crossCargo, crossCompiler } from './build/cross-tools.mjs';
import { buildInterrupt } from './build/interrupt.mjs';
import { buildJavaScript } from './build/javascript.mjs';
import { NODE_LINES, nodeBinary } from './build/node-lines.mjs';
import { pack } from './build/pack.mjs';
import { checkSymbolVersions } from './build/symbol-versions.mjs';
import { root } from './build/tools.mjs';

const { values } = parseArgs({ options: { 'host-only': { type: 'boolean' }, out: { type: 'string' } } });

/** @param {string} name @param {{ cargo: string[], compiler: string[] }} [cross] @returns {string} the name */
function buildPlatform(name, cross) {
  console.error(`Building for ${name}`);
  const destination = path.join(root, 'prebuilds', name);
  fs.rmSync(destination, { recursive: true, force: true });
  // V8's headers are the same for every CPU, so this machine's serve for all.
  for (const line of NODE_LINES) buildInterrupt(destination, nodeBinary(line), cross?.compiler);
  buildCrates(destination, cross?.cargo);
  if (cross) for (const file of fs.readdirSync(destination)) checkSymbolVersions(path.join(destination, file));
  return name;
}

function buildEveryPlatform() {
  // All the tools first, so that a missing one does not show after minutes of building.
  const plans = PLATFORMS.map((platform) => ({
    name: platform.name,
    compiler: crossCompiler(platform),
    cargo: crossCargo(platform),
  }));
  return plans.map((plan) => buildPlatform(plan.name, plan));
}

buildJavaScript();
const host = path.basename(createRequire(import.meta.url)('../dist/host/native.js').binaryFolder());
console.log(pack(values['host-only'] ? [buildPlatform(host)] : buildEveryPlatform(), path.resolve(values.out ?? root)));
