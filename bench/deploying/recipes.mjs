// Reads the recipes out of the manual, so that what is checked is what users copy.
import fs from 'node:fs';
import path from 'node:path';
import { appFiles } from '../../test/deploying/support.mjs';
import { project } from '../../test/support/project.mjs';

const page = fs.readFileSync(path.join(import.meta.dirname, '../../docs/deploying.md'), 'utf8');

export const blocksOf = (language) =>
  Array.from(page.matchAll(new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``, 'g')), ([, text]) => text);

/** The sample app with `files`, and the command where npm puts it. */
export function appProject(files) {
  const folder = project({ ...appFiles, ...files });
  fs.mkdirSync(path.join(folder, 'node_modules/.bin'));
  fs.symlinkSync('../stanchion/dist/cli/main.js', path.join(folder, 'node_modules/.bin/stanchion'));
  return folder;
}

/** A policy under which the sample app runs in the sandbox. `notes` may start cat, which may not read the secret. */
export const sandboxConfig = {
  timeouts: { callback: '200ms' },
  permissions: {
    app: { env: true, net: ['listen:127.0.0.1'] },
    packages: { notes: { read: ['./data'], run: ['/bin/cat'] } },
  },
};
