// --cost is that of bcrypt on Deno.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { packageRoot } from '../../test/support/project.mjs';
import { asThroughput } from '../support/compare.mjs';
import { options } from '../support/options.mjs';
import { reportRatios, reportResult, runParts } from '../support/report.mjs';
import { atLeast } from '../support/targets.mjs';

const cwd = import.meta.dirname;
installPackages(path.join(cwd, 'packages'));

function measure(command, args) {
  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1' };
  const output = execFileSync(command, args, { cwd, env, encoding: 'utf8', timeout: 600_000 });
  for (const { figure, label, target, rows, result } of output.trim().split('\n').map(JSON.parse)) {
    const targets = { stanchion: target && atLeast(target) };
    if (result) reportResult(figure, label, result);
    else reportRatios({ ...figure, unit: 'calls for each CPU second' }, label, asThroughput(rows), { targets });
  }
}

const onNode = (part) => () => measure(process.execPath, ['node.mjs', packageRoot, part]);

function deno() {
  const binaries = path.join(cwd, 'packages/node_modules/@deno');
  const flags = ['--no-lock', '--allow-ffi', '--allow-read', '--allow-env'];
  const command = path.join(binaries, fs.readdirSync(binaries)[0], 'deno');
  measure(command, ['run', ...flags, 'deno.mjs', packageRoot, `${options.cost ?? 10}`]);
}

await runParts({ bcrypt: onNode('bcrypt'), boxes: onNode('boxes'), signatures: onNode('signatures'), deno });
