import fs from 'node:fs';
import { Refusal } from '../syntax/refusal.js';
import { floorIndex } from '../syntax/tokens.js';

/** Larger files are not even searched for binding code. The SQLite amalgamation has 9 MB. */
const MOST_BYTES_READ = 32 << 20;

/** A file's bytes as Latin-1 text, so that a rewrite gives back every byte it does not change, in any encoding. */
export class SourceFile {
  private lineStarts: number[] | undefined;

  constructor(
    readonly path: string,
    readonly text: string,
  ) {}

  static read(path: string): SourceFile {
    let bytes: Buffer;
    try {
      const stats = fs.statSync(path);
      if (!stats.isFile()) throw new Refusal('it is not a regular file');
      if (stats.size > MOST_BYTES_READ) throw new Refusal(`it is larger than ${MOST_BYTES_READ >> 20} MB`);
      bytes = fs.readFileSync(path);
    } catch (error) {
      throw error instanceof Refusal
        ? error
        : new Refusal(`it cannot be read (${(error as NodeJS.ErrnoException).code})`);
    }
    if (/^(fffe|feff)/.test(bytes.toString('hex', 0, 2))) throw new Refusal('it is UTF-16; save it as UTF-8');
    if (bytes.includes(0)) throw new Refusal('it is binary, not text');
    return new SourceFile(path, bytes.toString('latin1'));
  }

  private get starts(): number[] {
    return (this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), (match) => match.index + 1)]);
  }

  /** Lines count from 1. */
  lineAt(offset: number): number {
    return floorIndex(this.starts, offset) + 1;
  }

  lineStart(line: number): number {
    return this.starts[line - 1] ?? this.text.length;
  }

  /** The line as UTF-8, cut short if it is very long. */
  line(line: number): string {
    const start = this.lineStart(line);
    return decoded(this.text.slice(start, Math.min(this.lineStart(line + 1), start + 1000))).trimEnd();
  }
}

export const decoded = (latin1: string): string => Buffer.from(latin1, 'latin1').toString();
