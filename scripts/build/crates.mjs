import fs from 'node:fs';
import path from 'node:path';
import { cached } from './cache.mjs';
import { root, run } from './tools.mjs';

const cratesFolder = path.join(root, 'native/crates');

export const crates = () =>
  (fs.existsSync(cratesFolder) ? fs.readdirSync(cratesFolder) : []).map((name) => path.join(cratesFolder, name));

/**
 * Builds every crate. A cdylib becomes NAME.node; a binary keeps its name.
 * @param {string} destination @param {string[]} [command] cargo's subcommand and target, to cross-build
 */
export function buildCrates(destination, command = ['build']) {
  for (const crate of crates()) {
    cached({ label: `${command} ${path.basename(destination)}`, inputs: [crate], destination }, (folder) => {
      const args = [...command, '--release', '--locked', '--message-format=json-render-diagnostics'];
      for (const line of run('cargo', args, { cwd: crate, stdio: ['ignore', 'pipe', 2] })
        .trim()
        .split('\n')) {
        const { reason, manifest_path: manifest, target, filenames, executable } = JSON.parse(line);
        if (reason !== 'compiler-artifact' || !manifest.startsWith(fs.realpathSync(crate))) continue;
        const library = filenames.find((/** @type {string} */ file) => /\.(so|dylib|dll)$/.test(file));
        if (target.kind.includes('cdylib')) fs.copyFileSync(library, path.join(folder, `${target.name}.node`));
        if (target.kind.includes('bin')) fs.copyFileSync(executable, path.join(folder, path.basename(executable)));
      }
    });
  }
}
