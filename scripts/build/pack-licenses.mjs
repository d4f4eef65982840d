import fs from 'node:fs';
import path from 'node:path';
import { CRATES, workspace } from './crates.mjs';
import { run } from './tools.mjs';

/** @typedef {{ name: string, version: string, license: string | null, source: string | null, manifest_path: string }} Crate */

/** The outside crates that are compiled into one of ours. @param {string} crate @returns {Crate[]} */
function linkedCrates(crate) {
  /** @param {string[]} args */
  const cargo = (...args) =>
    run('cargo', [...args, '--locked', '--quiet'], { cwd: path.join(workspace, crate), stdio: ['ignore', 'pipe', 2] });
  const tree = cargo('tree', '--edges=normal,no-proc-macro', '--prefix=none');
  const linked = new Set(tree.split('\n').map((line) => line.split(' ', 2).join(' ')));
  /** @type {Crate[]} */
  const known = JSON.parse(cargo('metadata', '--format-version=1', '--filter-platform=host-tuple')).packages;
  return known.filter(({ name, version, source }) => source && linked.has(`${name} v${version}`));
}

/** The notices that must travel with the binaries. Crates with the same text share one copy of it. */
export function licenseNotices() {
  /** @type {Map<string, Set<string>>} */
  const cratesByText = new Map();
  for (const { name, version, license, manifest_path: manifest } of CRATES.flatMap(linkedCrates)) {
    const folder = path.dirname(manifest);
    const texts = fs
      .readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[sc]e|copying|notice)/i.test(entry.name))
      .map((entry) => fs.readFileSync(path.join(folder, entry.name), 'utf8').trim());
    for (const text of texts.length > 0 ? texts : ['The crate names its license, and ships no text of it.']) {
      cratesByText.set(text, (cratesByText.get(text) ?? new Set()).add(`${name} ${version} (${license})`));
    }
  }
  const sections = [...cratesByText].map(([text, names]) => `${[...names].join('\n')}\n\n${text}\n`);
  return ['The binaries in this folder contain the Rust crates below.\n', ...sections].join(`\n${'='.repeat(80)}\n`);
}
