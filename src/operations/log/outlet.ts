import fs from 'node:fs';
import { now } from '../schedule.js';

const { writeSync } = fs;
const NEWLINE = 0x0a;

/** Writes lines to a descriptor that may be full or closed. */
export class LineWriter {
  /** The code of the last failed write. */
  failure: string | undefined;

  /** `torn` says that the last line there is unfinished. */
  constructor(
    readonly fd: number,
    private torn = false,
  ) {}

  /** Each line is one write, so lines that several processes append do not mix. False if it did not all get out. */
  write(line: string): boolean {
    const bytes = Buffer.from(this.torn ? `\n${line}\n` : `${line}\n`);
    let written = 0;
    try {
      while (written < bytes.length) written += writeSync(this.fd, bytes, written) || Infinity;
    } catch (error) {
      // Running out of stack is no fault of the descriptor's: the caller tries again later.
      if (error instanceof RangeError) throw error;
      this.failure = (error as NodeJS.ErrnoException).code;
    }
    if (written > 0) this.torn = bytes[written - 1] !== NEWLINE;
    return written === bytes.length;
  }
}

/** Lets `burst` events of each type through at once, and then one every `everyMs`. */
export function rateLimit(burst: number, everyMs: number): (type: string) => boolean {
  const paidUntil = new Map<string, number>();
  return (type) => {
    const time = now();
    const next = Math.max(paidUntil.get(type) ?? time, time) + everyMs;
    if (next - time > burst * everyMs + 1) return false;
    paidUntil.set(type, next);
    return true;
  };
}
