import { printable } from '../../kernel/printable.js';

const [REDRAW_MS, LOG_EVERY_MS] = [80, 3000];

/** One line that is redrawn on a terminal. Elsewhere, a line every few seconds, so that a quick run prints nothing. */
export class Progress {
  private shownAt = performance.now();

  constructor(private readonly stream: NodeJS.WriteStream) {}

  show(text: string): void {
    const { isTTY, columns } = this.stream;
    if (performance.now() - this.shownAt < (isTTY ? REDRAW_MS : LOG_EVERY_MS)) return;
    this.shownAt = performance.now();
    this.stream.write(isTTY ? `\r\x1b[K${printable(text).slice(0, (columns || 80) - 1)}` : `${printable(text)}\n`);
  }

  clear(): void {
    if (this.stream.isTTY) this.stream.write('\r\x1b[K');
  }
}
