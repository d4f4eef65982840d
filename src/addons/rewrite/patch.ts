import fs from 'node:fs';
import path from 'node:path';
import { StanchionError } from '../../kernel/errors.js';
import { floorIndex } from '../syntax/tokens.js';
import type { Edit } from './draft.js';

const CONTEXT = 3;
const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** A file under rewrite. Each line remembers which original line it is, so that no diff has to be searched for. */
export class Change {
  readonly original: string[];
  lines: { text: string; was?: number }[];

  constructor(
    readonly path: string,
    text: string,
  ) {
    this.original = linesOf(text);
    this.lines = this.original.map((line, was) => ({ text: line, was }));
  }

  get text(): string {
    return this.lines.map(({ text }) => text).join('');
  }

  /** The number that a line had before, or that of the line it replaced. */
  originalLine(line: number): number {
    const above = this.lines.slice(0, line).findLast(({ was }) => was !== undefined);
    return (above?.was ?? -1) + (above === this.lines[line - 1] ? 1 : 2);
  }

  /** Edits may not overlap. Those at one offset apply in the order given. */
  apply(edits: Edit[]): void {
    let offset = 0;
    const starts = this.lines.map(({ text }) => (offset += text.length) - text.length);
    const groups: { first: number; last: number; edits: Edit[] }[] = [];
    for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      const [first, last, open] = [floorIndex(starts, edit.start), floorIndex(starts, edit.end), groups.at(-1)];
      if (open && first <= open.last) Object.assign(open, { last: Math.max(last, open.last) }).edits.push(edit);
      else groups.push({ first, last, edits: [edit] });
    }
    for (const { first, last, edits: inGroup } of groups.reverse()) {
      const old = this.lines.slice(first, last + 1);
      const splice = (text: string, edit: Edit): string =>
        text.slice(0, edit.start - starts[first]!) + edit.text + text.slice(edit.end - starts[first]!);
      let next = 0;
      const fresh = linesOf(inGroup.reduceRight(splice, old.map(({ text }) => text).join(''))).map((text) => {
        const same = old.findIndex((line, index) => index >= next && line.text === text);
        if (same >= 0) next = same + 1;
        return old[same] ?? { text };
      });
      this.lines.splice(first, old.length, ...fresh);
    }
  }
}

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
  const name = path.relative(root, file).split(path.sep).join('/');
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
