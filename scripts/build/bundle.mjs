// Joins every file that may load into a server into dist/bundle.txt, unchanged. src/host/own-code.ts says why.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const ENTRIES = [
  'cli/run.js',
  'protect-child.js',
  'index.js',
  'policies/ready-made/index.js',
  'operations/index.js',
  'crypto/index.js',
  'crypto/drop-in/bcrypt.js',
  'crypto/drop-in/tweetnacl.js',
];
/** The path of one of Stanchion's files in a string, whether in a call to `require` or in a table of files. */
const OWN_PATH = /["'](\.\.?\/[\w./-]+\.js)["']/g;
/** Node itself loads these three, since they are what reads the bundle. */
const LOADER = /^host\/(archive|own-code|own-modules)\.js$/;

/** @param {string} dist */
export function writeBundle(dist) {
  /** @type {Map<string, Buffer>} */
  const files = new Map();
  const names = new Set(ENTRIES);
  for (const name of names) {
    const file = path.join(dist, name);
    // A string may look like a path and be none.
    if (LOADER.test(name) || !fs.existsSync(file)) continue;
    const bytes = fs.readFileSync(file);
    files.set(name, bytes);
    for (const [, specifier = ''] of bytes.toString().matchAll(OWN_PATH)) {
      names.add(path.posix.join(name, '..', specifier));
    }
  }
  const { archivePieces } = createRequire(import.meta.url)(path.join(dist, 'host/write-archive.js'));
  fs.writeFileSync(path.join(dist, 'bundle.txt'), Buffer.concat(archivePieces(files)));
}
