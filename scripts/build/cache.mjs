import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { root } from './tools.mjs';

/** @param {string} entry @returns {string[]} */
export function sourceFiles(entry) {
  if (!fs.existsSync(entry)) return [];
  if (!fs.statSync(entry).isDirectory()) return [entry];
  const names = fs.readdirSync(entry).filter((name) => name !== 'target');
  return names.sort().flatMap((name) => sourceFiles(path.join(entry, name)));
}

/**
 * Copies a build's products into `destination`, calling `build` only when its inputs are new.
 * @param {{ label: string, inputs: string[], destination: string }} job
 * @param {(folder: string) => void} build
 */
export function cached({ label, inputs, destination }, build) {
  const hash = createHash('sha256').update(label);
  for (const file of inputs.flatMap(sourceFiles)) hash.update(path.relative(root, file)).update(fs.readFileSync(file));
  const folder = path.join(root, '.cache/built', hash.digest('hex').slice(0, 24));
  if (!fs.existsSync(folder)) {
    const draft = `${folder}.${process.pid}`;
    fs.mkdirSync(draft, { recursive: true });
    build(draft);
    if (fs.existsSync(folder)) fs.rmSync(draft, { recursive: true });
    else fs.renameSync(draft, folder);
  }
  fs.mkdirSync(destination, { recursive: true });
  for (const name of fs.readdirSync(folder)) {
    // Overwriting a mapped library in place would crash the processes that have it loaded.
    fs.rmSync(path.join(destination, name), { force: true });
    fs.copyFileSync(path.join(folder, name), path.join(destination, name));
  }
}
