import path from 'node:path';
import { project } from '../support/project.mjs';

const folder = project({
  'hurry.cjs': `globalThis.setTimeout = new Proxy(setTimeout, {
    apply: (plain, self, [callback, ms, ...rest]) => plain(callback, ms === 25_000 ? 2500 : ms, ...rest),
  });`,
});

/** Variables under which the 25 s that a request gets to answer by itself pass in 2.5 s. */
export const SHORT_SILENCE = { NODE_OPTIONS: `--require ${JSON.stringify(path.join(folder, 'hurry.cjs'))}` };
