import { floorIndex } from '../syntax/tokens.js';

/** A replacement of a stretch of the file as it was written. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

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
