import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** The package under test: this checkout, or the installed copy that STANCHION_TEST_PACKAGE names. */
export const packageRoot = process.env.STANCHION_TEST_PACKAGE ?? path.resolve(import.meta.dirname, '../..');

const folders = [];
process.on('exit', () => folders.forEach((folder) => fs.rmSync(folder, { recursive: true, force: true })));

/**
 * Writes a throwaway project in which 'stanchion' resolves. Objects are written as JSON, and `{ linkTo }` as a link.
 * `packages` is a folder whose node_modules are linked in as well.
 */
export function project(files = {}, { packages } = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-')));
  folders.push(folder);
  const modules = path.join(folder, 'node_modules');
  fs.mkdirSync(modules);
  fs.symlinkSync(packageRoot, path.join(modules, 'stanchion'));
  for (const name of packages ? fs.readdirSync(path.join(packages, 'node_modules')) : []) {
    fs.symlinkSync(path.join(packages, 'node_modules', name), path.join(modules, name));
  }
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (content.linkTo) fs.symlinkSync(content.linkTo, file);
    else
      fs.writeFileSync(
        file,
        typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      );
  }
  return folder;
}

export const readEvents = (file) =>
  fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').filter(Boolean).map(JSON.parse) : [];
