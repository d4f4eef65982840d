import fs from 'node:fs';
import { StanchionError } from '../../kernel/errors.js';
import { printable } from '../../kernel/printable.js';
import { now } from '../schedule.js';
import { LineWriter } from './outlet.js';

const { closeSync, fstatSync, openSync, readSync, statSync } = fs;
const { O_APPEND, O_CREAT, O_NONBLOCK = 0, O_WRONLY } = fs.constants;
const ROTATION_CHECK_MS = 1000;
/** These cannot be opened by name when they are sockets, as under systemd. */
const STANDARD_STREAMS = new Map([
  ['/dev/stdout', 1],
  ['/dev/stderr', 2],
]);

function endsMidLine(file: string, size: number): boolean {
  let fd: number | undefined;
  try {
    const last = Buffer.alloc(1);
    return readSync((fd = openSync(file, 'r')), last, 0, 1, size - 1) === 1 && last.toString() !== '\n';
  } catch {
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A log file that other processes append to as well, and that may be rotated away at any time. */
export class AppendedFile {
  #writer: LineWriter;
  /** Absent for a device or a pipe, which nobody rotates. */
  #inode: number | undefined;
  #checkedAt = now();

  /** `onOpen` hears of each descriptor before the last one is closed, and of the path if the file can be rotated. */
  constructor(
    readonly path: string,
    private readonly onOpen?: (fd: number, rotatedPath: string) => void,
  ) {
    const standard = STANDARD_STREAMS.get(path);
    try {
      this.#writer = standard === undefined ? this.#open() : new LineWriter(standard);
      if (standard !== undefined) onOpen?.(standard, '');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const problem = `Cannot open the log ${path} (${code}). Name a file that you may write, in a folder that exists.`;
      throw new StanchionError('ERR_STANCHION_LOG', printable(problem), { cause: error });
    }
  }

  get failure(): string | undefined {
    return this.#writer.failure;
  }

  write(line: string): boolean {
    if (this.#inode !== undefined && now() - this.#checkedAt >= ROTATION_CHECK_MS) this.#followRotation();
    return this.#writer.write(line);
  }

  #open(): LineWriter {
    const fd = openSync(this.path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0o640);
    const stats = fstatSync(fd);
    this.#inode = stats.isFile() ? stats.ino : undefined;
    this.onOpen?.(fd, stats.isFile() ? this.path : '');
    return new LineWriter(fd, stats.isFile() && stats.size > 0 && endsMidLine(this.path, stats.size));
  }

  #followRotation(): void {
    this.#checkedAt = now();
    try {
      if (statSync(this.path, { throwIfNoEntry: false })?.ino === this.#inode) return;
      const { fd } = this.#writer;
      this.#writer = this.#open();
      closeSync(fd);
    } catch {
      // The old file is better than none.
    }
  }
}
