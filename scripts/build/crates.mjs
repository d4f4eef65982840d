import fs from 'node:fs';
import path from 'node:path';
import { cached } from './cache.mjs';
import { root, run } from './tools.mjs';

export const workspace = path.join(root, 'native/crates');

/** The folders of the workspace's members. */
export const CRATES = fs
  .readdirSync(workspace)
  .filter((name) => fs.existsSync(path.join(workspace, name, 'Cargo.toml')));

/** @param {string[]} parts */
const read = (...parts) => fs.readFileSync(path.join(workspace, ...parts), 'utf8');
/** @param {string} toml @param {string} key the first string with this key */
const field = (toml, key) => new RegExp(`^${key} = "(.*)"`, 'm').exec(toml)?.[1];

/** The entries of the lock file that a crate reaches, so that another crate's update does not rebuild it. */
function lockedDependencies(/** @type {string} */ crate) {
  const entries = read('Cargo.lock').split('[[package]]');
  /** @param {string} reference a name, with a version if several are locked */
  const find = (reference) => {
    const [name, version] = reference.split(' ');
    return entries.filter(
      (entry) => field(entry, 'name') === name && (!version || field(entry, 'version') === version),
    );
  };
  const reached = new Set(find(field(read(crate, 'Cargo.toml'), 'name') ?? crate));
  for (const entry of reached) {
    for (const [, reference = ''] of entry.matchAll(/^ "(.*)",/gm))
      find(reference).forEach((next) => reached.add(next));
  }
  return [...reached].map((entry) => entry.trim()).join('\n');
}

/**
 * Builds one crate, alone, so that it gets no features from the others. A cdylib becomes NAME.node; a binary keeps
 * its name.
 * @param {string} crate @param {string} destination
 * @param {string[]} [command] cargo's subcommand and target, to cross-build
 */
export function buildCrate(crate, destination, command = ['build']) {
  const sources = path.join(workspace, crate);
  const profile = read('Cargo.toml').includes(`[profile.${crate}]`) ? crate : 'release';
  const label = `${command} ${path.basename(destination)} ${lockedDependencies(crate)}`;
  cached({ label, inputs: [path.join(workspace, 'Cargo.toml'), sources], destination }, (folder) => {
    const args = [...command, '--profile', profile, '--locked', '--message-format=json-render-diagnostics'];
    const messages = run('cargo', args, { cwd: sources, stdio: ['ignore', 'pipe', 2] });
    for (const line of messages.trim().split('\n')) {
      const { reason, manifest_path: manifest, target, filenames, executable } = JSON.parse(line);
      if (reason !== 'compiler-artifact' || !manifest.startsWith(fs.realpathSync(sources))) continue;
      const library = filenames.find((/** @type {string} */ file) => /\.(so|dylib|dll)$/.test(file));
      if (target.kind.includes('cdylib')) fs.copyFileSync(library, path.join(folder, `${target.name}.node`));
      if (target.kind.includes('bin')) fs.copyFileSync(executable, path.join(folder, path.basename(executable)));
    }
  });
}

/** @param {string} destination @param {string[]} [command] as for `buildCrate` */
export function buildCrates(destination, command) {
  for (const crate of CRATES) buildCrate(crate, destination, command);
}
