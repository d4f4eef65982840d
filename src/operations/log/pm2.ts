// Gets the terminal's lines into the app's own log in pm2's cluster mode. There descriptor 2 is the daemon's log, and
// the app's is reached through the function that pm2 puts in the place of `process.stderr.write`.
import { appendToPm2Log } from '../../host/pm2.js';
import { batched } from '../schedule.js';

const MAX_WAITING = 1000;

export class Pm2Writer {
  readonly #waiting: string[] = [];
  // An event can come in the midst of a write to that very stream, so lines wait for a callback of their own.
  readonly #passOnSoon = batched(1, () => this.#passOn());

  /** False if the line was dropped. */
  write(line: string): boolean {
    if (this.#waiting.length >= MAX_WAITING) return false;
    this.#passOnSoon();
    this.#waiting.push(`${line}\n`);
    return true;
  }

  /** For the end of the process, which pm2's stream would not outlast. */
  writeNow(): void {
    for (const line of this.#waiting.splice(0)) appendToPm2Log(line);
  }

  #passOn(): void {
    // The container has yet to open the app's logs.
    if (!Object.hasOwn(process.stderr, 'write')) return this.#passOnSoon();
    for (const line of this.#waiting.splice(0)) {
      try {
        process.stderr.write(line);
      } catch {
        // The program may have wrapped the function, and a line of the log is not worth its life.
        appendToPm2Log(line);
      }
    }
  }
}
