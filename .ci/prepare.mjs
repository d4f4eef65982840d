// node .ci/prepare.mjs compilers | tools [TOOL ...] | crates | addons | packages
// Installs or builds one part of what the build and the tests need, so that .ci/run can do the parts at once.
// Whatever is missing here is still built or fetched when it is first used.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { buildCrates } from '../scripts/build/crates.mjs';
import { buildInterrupt } from '../scripts/build/interrupt.mjs';
import { NODE_LINES, nodeBinary } from '../scripts/build/node-lines.mjs';
import { installPackages } from '../scripts/build/packages.mjs';
import { SANITIZED_LINE, SANITIZERS, sanitizedBinaries } from '../scripts/build/sanitized.mjs';
import { requireTools } from '../scripts/build/set-up.mjs';
import { needsOf, testAreas, testFiles } from '../scripts/build/test-needs.mjs';
import { root } from '../scripts/build/tools.mjs';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-prepare-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));
// The name of this folder is part of each build's key in the cache.
const destination = path.join(scratch, `linux-${process.arch}`);

const everyNeed = () => needsOf(testAreas().flatMap(testFiles));

const PARTS = {
  compilers: () => requireTools(['c++']),
  tools: (...others) => requireTools([...everyNeed().tools, ...others]),
  crates: () => buildCrates(destination),
  addons() {
    for (const line of NODE_LINES) buildInterrupt(destination, nodeBinary(line));
    sanitizedBinaries(SANITIZERS.address, nodeBinary(SANITIZED_LINE), destination);
  },
  packages() {
    const folders = [...everyNeed().folders, 'fuzz/packages', 'examples/app'];
    for (const folder of folders) installPackages(path.resolve(root, folder));
    // test/cli/no-binary.once.test.mjs runs the lines that have no binary.
    for (const line of ['18', '21', '23', '25']) nodeBinary(line);
  },
};

PARTS[process.argv[2]](...process.argv.slice(3));
