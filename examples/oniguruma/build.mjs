// node examples/oniguruma/build.mjs [OUTPUT]. It needs a C compiler and Oniguruma (libonig-dev on Debian).
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const here = import.meta.dirname;
const output = process.argv[2] ?? path.join(here, 'search.node');
const headers = [
  path.resolve(fs.realpathSync(process.execPath), '../../include/node'),
  path.join(here, '../../include'),
];
const flags = ['-O2', '-Wall', '-Wextra', '-shared', '-fPIC', ...headers.map((folder) => `-I${folder}`)];
if (process.platform === 'darwin') flags.push('-undefined', 'dynamic_lookup');
execFileSync('cc', [...flags, path.join(here, 'search.c'), '-lonig', '-o', output], { stdio: 'inherit' });
