// What `check` and `fix` share: going through the addons, and listing what could not be read.
import path from 'node:path';
import type { Report } from '../report/finding.js';
import { loadParser } from '../syntax/parser.js';
import type { Discovery } from './discover.js';
import { Program } from './program.js';

export const relativeTo = (root: string, file: string): string =>
  path.relative(root, file).split(path.sep).join('/') || '.';

/** Each addon's parsed code in turn, so that only one is in memory. */
export async function* programsOf(
  { root, addons }: Discovery,
  onProgress?: (text: string) => void,
): AsyncGenerator<Program> {
  for (const [index, addon] of addons.entries()) {
    const onFile = (file: string): void =>
      onProgress?.(`Checking ${index + 1} of ${addons.length}: ${relativeTo(root, file)}`);
    yield new Program(addon, await loadParser(), onFile);
  }
}

export const skippedFolders = ({ root, unreadable }: Discovery): Report['skipped'] =>
  unreadable.map(({ folder, code }) => ({
    file: relativeTo(root, folder),
    line: 1,
    reason: `it cannot be read (${code})`,
  }));

export const skippedCode = (root: string, { skipped }: Program): Report['skipped'] =>
  skipped.map(({ path: file, line, reason }) => ({ file: relativeTo(root, file), line, reason }));
