import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { licenseNotices } from './pack-licenses.mjs';
import { root, run } from './tools.mjs';

/**
 * Writes the release tarball and returns its path. It is packed from a copy, so that its manifest can have no
 * scripts: npm warns about a dependency that has even a `prepare` script.
 * @param {string[]} platforms folders in prebuilds/ @param {string} destination
 */
export function pack(platforms, destination) {
  const {
    scripts: _,
    devDependencies: __,
    ...manifest
  } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  /** @type {string[]} */
  const folders = manifest.files.map((/** @type {string} */ pattern) => pattern.split('/')[0]);
  const entries = ['README.md', 'LICENSE', ...folders.filter((name) => name !== 'prebuilds')];
  entries.push(...platforms.map((name) => `prebuilds/${name}`));

  const stage = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-release-'));
  process.on('exit', () => fs.rmSync(stage, { recursive: true, force: true }));
  for (const entry of entries.filter((name) => fs.existsSync(path.join(root, name)))) {
    fs.cpSync(path.join(root, entry), path.join(stage, entry), { recursive: true });
  }
  fs.writeFileSync(path.join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  fs.writeFileSync(path.join(stage, 'prebuilds/LICENSES.txt'), licenseNotices());

  fs.mkdirSync(destination, { recursive: true });
  const args = ['pack', '--silent', '--pack-destination', destination];
  return path.join(destination, run('npm', args, { cwd: stage, stdio: ['ignore', 'pipe', 2] }).trim());
}
