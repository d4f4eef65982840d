import fs from 'node:fs';
import path from 'node:path';
import { root, run } from './tools.mjs';

export const NODE_LINES = ['20', '22', '24', '26'];

/**
 * The path of a Node line's binary, fetched with its headers on first use.
 * @param {string} line @param {string} [arch]
 */
export function nodeBinary(line, arch = process.arch) {
  const folder = path.join(root, '.cache/node', arch === process.arch ? line : `${line}-${arch}`);
  const binary = path.join(folder, 'bin/node');
  if (fs.existsSync(binary)) return binary;
  fs.mkdirSync(folder, { recursive: true });
  const args = ['pack', '--silent', `node-${process.platform}-${arch}@${line}`];
  const tarball = run('npm', args, { cwd: folder, stdio: ['ignore', 'pipe', 2] }).trim();
  run('tar', ['xzf', tarball, '--strip-components=1'], { cwd: folder });
  fs.rmSync(path.join(folder, tarball));
  return binary;
}
