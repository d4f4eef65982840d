import { pm2 } from '../../host/pm2.js';
import { culpritOf } from '../../identity/culprit.js';
import type { StanchionEvent } from '../../kernel/events.js';
import { printable } from '../../kernel/printable.js';
import { batched } from '../schedule.js';
import { LineWriter, rateLimit } from './outlet.js';

const pm2Log = (): typeof import('./pm2.js') => require('./pm2.js');

const BURST = 30;
const EVERY_MS = 5000;
const MAX_MESSAGE = 1000;
const MAX_FRAMES = 30;
const FILE_ONLY = new Set(['permissions', 'grant-used', 'durations', 'loop-time', 'exit']);

function sentence(event: StanchionEvent): string {
  const { type, request, code } = event;
  const message = String(event.message).slice(0, MAX_MESSAGE);
  const location = culpritOf(event.stack);
  const facts = [
    location && `at ${location}`,
    event.package &&
      (type === 'timeout' || type === 'memory' || !message.includes(event.package)) &&
      `in ${event.package}`,
    request && `during ${request.method} ${request.path}${request.address ? ` from ${request.address}` : ''}`,
    event.enforced === false && 'not enforced',
    event.enforced !== false && event.interrupted === false && 'could not be cut short',
  ].filter(Boolean);
  const details = facts.length > 0 ? ` (${facts.join(', ')})` : '';
  return printable(`stanchion: ${type}: ${message}${details}${type === 'warning' ? ` [${String(code)}]` : ''}`);
}

/** A contained crash must be as plain to see as one that ended the process. In audit mode Node prints it next. */
function framesOf({ type, stack, enforced }: StanchionEvent): string {
  const frames =
    type === 'crash' && enforced && typeof stack === 'string' ? stack.split('\n', MAX_FRAMES).slice(1) : [];
  return frames.map((frame) => `\n${printable(frame.slice(0, MAX_MESSAGE))}`).join('');
}

/** One readable line on stderr for each event, and a count of those that came too fast. */
export class TerminalLog {
  readonly #pm2Writer = pm2?.isCluster ? new (pm2Log().Pm2Writer)() : undefined;
  readonly #writer = this.#pm2Writer ?? new LineWriter(2);
  readonly #allows = rateLimit(BURST, EVERY_MS);
  readonly #unshown = new Map<string, number>();
  readonly #flushSoon = batched(EVERY_MS, () => this.#showCounts());
  // Opening the stream makes a pipe non-blocking, so that a reader who stops reading cannot stop the program.
  readonly #unblockSoon = batched(0, () => void process.stderr);

  record(event: StanchionEvent): void {
    const { type } = event;
    if (FILE_ONLY.has(type)) return;
    this.#unblockSoon();
    if (this.#allows(type) && this.#writer.write(sentence(event) + framesOf(event))) return;
    this.#flushSoon();
    this.#unshown.set(type, (this.#unshown.get(type) ?? 0) + 1);
  }

  /** Writes all that is waiting, as the process ends. */
  flush(): void {
    this.#showCounts();
    this.#pm2Writer?.writeNow();
  }

  #showCounts(): void {
    if (this.#unshown.size === 0) return;
    const counts = Array.from(this.#unshown, ([type, count]) => `${count} ${type}`).join(', ');
    if (this.#writer.write(printable(`stanchion: suppressed: events not shown: ${counts}`))) this.#unshown.clear();
    else this.#flushSoon();
  }
}
