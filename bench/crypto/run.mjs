// node bench/crypto/run.mjs [--cost 14]
// Needs a finished `npm run build`. The cost is that of the Deno part, and 10 by default.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { installPackages } from '../../scripts/build/packages.mjs';
import { run } from '../../scripts/build/tools.mjs';

const { values } = parseArgs({ options: { cost: { type: 'string', default: '10' } } });
const here = import.meta.dirname;
installPackages(path.join(here, 'packages'));

const binaries = path.join(here, 'packages/node_modules/@deno');
const deno = path.join(binaries, fs.readdirSync(binaries)[0], 'deno');
const options = { cwd: here, stdio: 'inherit', timeout: 600_000, env: { ...process.env, DENO_NO_UPDATE_CHECK: '1' } };
run(process.execPath, ['node.mjs'], options);
run(deno, ['run', '--no-lock', '--allow-ffi', '--allow-read', '--allow-env', 'deno.mjs', values.cost], options);
