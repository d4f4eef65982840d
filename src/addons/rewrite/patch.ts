import fs from 'node:fs';
import path from 'node:path';
import { StanchionError } from '../../kernel/errors.js';
import { relativeTo } from '../project/survey.js';
import type { Change } from './change.js';

const CONTEXT = 3;

/** patch-package applies patches from the folder that holds node_modules. */
export function patchRoot(root: string): string {
  const inside = `${root}${path.sep}`.indexOf(
    `${path.sep}node_modules${path.sep}`,
    root.startsWith(process.cwd() + path.sep) ? process.cwd().length : 0,
  );
  return inside < 0 ? root : root.slice(0, inside + 1);
}

/** As git quotes a name with unusual bytes. */
function quoted(name: string): string {
  const bytes = Buffer.from(name).toString('latin1');
  const escaped = bytes.replace(
    /[^ -~\x80-\xff]|["\\]/g,
    (each) => `\\${each.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return escaped === bytes ? bytes : `"${escaped}"`;
}

export function unifiedDiff({ path: file, original, lines }: Change, root: string): Buffer {
  const rows: { mark: string; text: string; old: number; now: number }[] = [];
  let old = 0;
  for (const [now, { text, was }] of [...lines, { text: '', was: original.length }].entries()) {
    const resumesAt =
      was ??
      (lines[now - 1]?.was === undefined && now > 0
        ? old
        : (lines.slice(now).find((line) => line.was !== undefined)?.was ?? original.length));
    for (; old < resumesAt; old++) rows.push({ mark: '-', text: original[old]!, old, now });
    if (now < lines.length)
      rows.push({ mark: was === undefined ? '+' : ' ', text, old: was === undefined ? old : old++, now });
  }
  const hunks: [number, number][] = [];
  for (const [index, { mark }] of rows.entries()) {
    if (mark === ' ') continue;
    const open = hunks.at(-1);
    if (open && index - CONTEXT <= open[1]) open[1] = index + CONTEXT + 1;
    else hunks.push([Math.max(0, index - CONTEXT), index + CONTEXT + 1]);
  }
  const name = relativeTo(root, file);
  const [a, b] = [quoted(`a/${name}`), quoted(`b/${name}`)];
  const body = hunks.flatMap(([from, to]) => {
    const hunk = rows.slice(from, to);
    const count = (without: string): number => hunk.filter(({ mark }) => mark !== without).length;
    return [
      `@@ -${hunk[0]!.old + 1},${count('+')} +${hunk[0]!.now + 1},${count('-')} @@\n`,
      ...hunk.map(({ mark, text }) => mark + text + (text.endsWith('\n') ? '' : '\n\\ No newline at end of file\n')),
    ];
  });
  return Buffer.from(`diff --git ${a} ${b}\n--- ${a}\n+++ ${b}\n${body.join('')}`, 'latin1');
}

/** Writes every draft before it renames any. A rename also leaves pnpm's hard-linked store as it was. */
export function writeChanges(changes: Change[]): void {
  const draftOf = (change: Change): string => `${change.path}.${process.pid}.tmp`;
  try {
    for (const change of changes)
      fs.writeFileSync(draftOf(change), change.text, {
        encoding: 'latin1',
        mode: fs.statSync(change.path).mode,
        flag: 'wx',
      });
    for (const change of changes) fs.renameSync(draftOf(change), change.path);
  } catch (error) {
    for (const change of changes) if (fs.existsSync(draftOf(change))) fs.rmSync(draftOf(change));
    throw new StanchionError(
      'ERR_STANCHION_ADDONS_WRITE',
      `The fixes cannot be written (${(error as Error).message}). Make the folder writable, or leave out --write to get a patch.`,
    );
  }
}
