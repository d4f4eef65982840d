import { type Owner, publish } from '../../kernel/events.js';
import { Pacer } from '../../requests/pacer.js';
import { batched } from '../schedule.js';

const BODY = 'Too Many Requests\n';
const REPORT_MS = 10_000;

function answer({ method, request, response, stream, connection: { socket } }: Owner, seconds: number): void {
  const headers = {
    'retry-after': String(seconds),
    'cache-control': 'no-store',
    'content-type': 'text/plain',
    'content-length': BODY.length,
  };
  if (response) return void response.writeHead(429, headers).end(method === 'HEAD' ? '' : BODY);
  if (stream) {
    stream.on('error', Boolean).respond({ ':status': 429, ...headers });
    return void (method !== 'HEAD' && stream.end(BODY));
  }
  if (!request || !socket) return void socket?.destroy();
  // An upgrade or a CONNECT has no response object.
  const lines = Object.entries({ ...headers, connection: 'close' }).map(([name, value]) => `${name}: ${value}\r\n`);
  socket
    .on('error', Boolean)
    .end(`HTTP/1.1 429 Too Many Requests\r\n${lines.join('')}\r\n${BODY}`, () => socket.destroy());
}

/** Answers banned clients with 429. One that asks again as soon as it is answered is made to wait for each answer. */
export class Refusals {
  total = 0;
  #reported = 0;
  readonly #pacer = new Pacer();
  readonly #reportSoon = batched(REPORT_MS, () => this.report());

  refuse(owner: Owner, client: string, remainingMs: number): void {
    this.total++;
    this.#reportSoon();
    const send = (): void => {
      try {
        answer(owner, Math.ceil(remainingMs / 1000));
      } catch {
        // The client left while it waited, or damaged built-ins keep Node from writing headers.
        (owner.stream ?? owner.connection.socket)?.destroy();
      }
    };
    if (this.#pacer.spend(client) && owner.kind === 'request') this.#pacer.hold(send);
    else send();
  }

  /** Publishes one event for all the refusals since the last. */
  report(): void {
    const count = this.total - this.#reported;
    this.#reported = this.total;
    if (count > 0) publish('refused', { message: `${count} requests from banned clients got 429`, count });
  }
}
