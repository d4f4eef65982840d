import { type Owner, publish } from '../../kernel/events.js';
import { Pacer } from '../../requests/pacer.js';
import { batched } from '../schedule.js';

const REASONS = { 429: 'Too Many Requests', 431: 'Request Header Fields Too Large' };
const REPORT_MS = 10_000;

function answer(owner: Owner, status: keyof typeof REASONS, extra: Record<string, string>): void {
  const { method, request, response, stream } = owner;
  const { socket } = owner.connection;
  const body = `${REASONS[status]}\n`;
  const headers = {
    ...extra,
    'cache-control': 'no-store',
    'content-type': 'text/plain',
    'content-length': body.length,
  };
  if (response) return void response.writeHead(status, headers).end(method === 'HEAD' ? '' : body);
  if (stream) {
    stream.on('error', Boolean).respond({ ':status': status, ...headers });
    return void (method !== 'HEAD' && stream.end(body));
  }
  if (!request || !socket) return void socket?.destroy();
  // An upgrade or a CONNECT has no response object.
  const lines = Object.entries({ ...headers, connection: 'close' }).map(([name, value]) => `${name}: ${value}\r\n`);
  socket
    .on('error', Boolean)
    .end(`HTTP/1.1 ${status} ${REASONS[status]}\r\n${lines.join('')}\r\n${body}`, () => socket.destroy());
}

function answerOrClose(owner: Owner, status: keyof typeof REASONS, extra: Record<string, string>): void {
  try {
    answer(owner, status, extra);
  } catch {
    // The client left while it waited, or damaged built-ins keep Node from writing headers.
    (owner.stream ?? owner.connection.socket)?.destroy();
  }
}

/** Answers a request whose client cannot be known, as Node's newer releases do past their limit on headers. */
export function refuseOverflow(owner: Owner): true {
  answerOrClose(owner, 431, { connection: 'close' });
  return true;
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
    const send = (): void => answerOrClose(owner, 429, { 'retry-after': String(Math.ceil(remainingMs / 1000)) });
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
