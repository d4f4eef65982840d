import { type Owner, publish } from '../../kernel/events.js';
import { after, batched } from '../schedule.js';

const BODY = 'Too Many Requests\n';
/** How many refusals a client gets at once in each round. Later ones wait for the round to end. */
const PROMPT_PER_ROUND = 2;
const ROUND_MS = 500;
const MAX_WAITING = 1024;
const REPORT_MS = 10_000;

function answer({ request, response }: Owner, seconds: number): void {
  const headers = {
    'retry-after': String(seconds),
    'cache-control': 'no-store',
    'content-type': 'text/plain',
    'content-length': BODY.length,
  };
  if (response) return void response.writeHead(429, headers).end(BODY);
  const lines = Object.entries({ ...headers, connection: 'close' }).map(([name, value]) => `${name}: ${value}\r\n`);
  const { socket } = request;
  socket
    .on('error', Boolean)
    .end(`HTTP/1.1 429 Too Many Requests\r\n${lines.join('')}\r\n${BODY}`, () => socket.destroy());
}

/**
 * Answers banned clients with 429. A refusal costs nearly as much as a plain request, so a client that
 * asks again as soon as it is answered is made to wait for each answer.
 */
export class Refusals {
  total = 0;
  #reported = 0;
  readonly #thisRound = new Map<string, number>();
  readonly #waiting: (() => void)[] = [];
  readonly #reportSoon = batched(REPORT_MS, () => this.report());

  refuse(owner: Owner, client: string, remainingMs: number): void {
    this.total++;
    this.#reportSoon();
    if (this.#thisRound.size === 0) after(ROUND_MS, () => this.#endRound());
    const count = (this.#thisRound.get(client) ?? 0) + 1;
    this.#thisRound.set(client, count);
    const send = (): void => {
      try {
        answer(owner, Math.ceil(remainingMs / 1000));
      } catch {
        // The client left while it waited.
      }
    };
    if (count > PROMPT_PER_ROUND && owner.response && this.#waiting.length < MAX_WAITING) this.#waiting.push(send);
    else send();
  }

  /** Publishes one event for all the refusals since the last. */
  report(): void {
    const count = this.total - this.#reported;
    this.#reported = this.total;
    if (count > 0) publish('refused', { message: `${count} requests from banned clients got 429`, count });
  }

  #endRound(): void {
    this.#thisRound.clear();
    for (const send of this.#waiting.splice(0)) send();
  }
}
