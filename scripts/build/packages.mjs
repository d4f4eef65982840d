import fs from 'node:fs';
import path from 'node:path';
import { run } from './tools.mjs';

/** Installs a folder of third-party packages from its lock file, unless that is already done. @param {string} folder */
export function installPackages(folder) {
  const lock = path.join(folder, 'package-lock.json');
  if (!fs.existsSync(lock)) return;
  const stamp = path.join(folder, 'node_modules/.installed-from');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp).equals(fs.readFileSync(lock))) return;
  run('npm', ['ci', '--ignore-scripts', '--loglevel=error'], { cwd: folder });
  fs.copyFileSync(lock, stamp);
}
