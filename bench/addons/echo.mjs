import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { compile } from '../../test/addons/support/compile.mjs';
import { project } from '../../test/support/project.mjs';
import { reportResult } from '../support/report.mjs';

const FIGURE = { id: 'addons-echo', title: 'Instructions for one call of a binding' };
const CALLS = 200_000;
const VARIANTS = ['unchecked', 'byHand', 'safe'];

/** Instructions for one call from optimized JavaScript, loop included. Callgrind writes a count at each os.loadavg(). */
function instructionsPerCall(addon) {
  const cwd = project();
  const loops = VARIANTS.map(
    (name) => `{
      const echo = addon.${name}, loop = () => { for (let call = 0; call < ${CALLS}; call++) echo('text'); };
      loop(); loop(); os.loadavg(); loop(); os.loadavg();
    }`,
  );
  const script = `const addon = require(${JSON.stringify(addon)}), os = require('os'); ${loops.join('\n')}`;
  const callgrind = [
    '--tool=callgrind',
    '--dump-before=uv_loadavg',
    '--callgrind-out-file=out',
    '--smc-check=all-non-file',
  ];
  execFileSync('valgrind', [...callgrind, process.execPath, '--single-threaded', '-e', script], {
    cwd,
    stdio: 'ignore',
    timeout: 900_000,
  });
  const total = (part) => /^totals: (\d+)/m.exec(fs.readFileSync(path.join(cwd, `out.${part}`), 'utf8'))[1];
  return VARIANTS.map((_, index) => total(2 * index + 2) / CALLS);
}

export function measureEcho() {
  for (const [engine, flags] of Object.entries({ V8: ['-DOVER_V8'], 'Node-API': [] })) {
    const addon = compile(path.join(import.meta.dirname, 'echo.cc'), [
      '-O3',
      '-fno-exceptions',
      '-fno-rtti',
      '-fno-omit-frame-pointer',
      ...flags,
    ]);
    const [unchecked, byHand, safe] = instructionsPerCall(addon).map((count) => count.toFixed(1));
    const added = 100 * (safe / byHand - 1);
    const result = `unchecked ${unchecked}, by hand ${byHand}, safe API ${safe} (${added.toFixed(2)}%)`;
    reportResult(FIGURE, engine, result, 'at most 1% over a check by hand', added <= 1);
  }
}
