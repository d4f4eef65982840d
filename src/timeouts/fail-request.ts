import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ServerHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, getPrototypeOf } from '../kernel/primordials.js';

const { setImmediate } = globalThis;
const CLOSING = 2;
const REASONS = { 500: 'Internal Server Error', 503: 'Service Unavailable' };

const WRITING_METHODS = (
  'addTrailers appendHeader end flushHeaders removeHeader setHeader setHeaders write writeContinue writeEarlyHints ' +
  'writeHead writeProcessing'
).split(' ');

const STREAM_METHODS = ['end', 'respond', 'respondWithFD', 'respondWithFile', 'write'];

function plainReply(status: keyof typeof REASONS, { method }: IncomingMessage) {
  const text = `${REASONS[status]}\n`;
  // With `rejectNonStandardBodyWrites`, Node throws at a body for HEAD.
  return {
    headers: { 'content-type': 'text/plain', 'content-length': text.length },
    body: method === 'HEAD' ? '' : text,
  };
}

/** Node's own methods, since middleware that wraps them may be the very code that stalled. */
function nodeMethods(response: object): ServerResponse {
  let base = response;
  for (let link = response; link; link = getPrototypeOf(link)) {
    if (/^(Http2)?ServerResponse$/.test(link.constructor?.name)) base = link;
  }
  return base as ServerResponse;
}

/** The rest of the handler may still run, and its reply must not throw ERR_HTTP_HEADERS_SENT. */
function silence(response: object, methods = WRITING_METHODS): void {
  for (const name of methods) {
    const value = (...args: unknown[]): unknown => {
      const callback = args.at(-1);
      if (typeof callback === 'function') process.nextTick(callback);
      return name === 'write' ? true : response;
    };
    Object.defineProperty(response, name, { value, writable: true, configurable: true });
  }
}

/**
 * ws closes a WebSocket once its parser has finished, which one that an error cut short never does. The program would
 * get no 'close' event, and the server would keep the client for ever.
 */
function dropUpgraded(socket: Socket): void {
  const key = Object.getOwnPropertySymbols(socket).find(({ description }) => description === 'websocket');
  const webSocket = key && (Reflect.get(socket, key) as { readyState?: number; emitClose?(): void } | undefined);
  function finish(): void {
    if (webSocket?.readyState !== CLOSING) return;
    const { emitClose } = webSocket;
    // A parser that was only slow must not close it a second time.
    webSocket.emitClose = () => {};
    emitClose?.call(webSocket);
  }
  if (webSocket) socket.once('close', () => setImmediate(finish));
  socket.destroy();
}

/**
 * Each further chunk of a body could stall its reader again, and a reader that an error cut short never takes the
 * rest, which would block the connection's next request. So the program sees the upload fail, as if the client had left.
 */
function abandonBody(request: IncomingMessage, response: ServerResponse): void {
  const { stream } = request as { stream?: ServerHttp2Stream };
  request.unpipe().pause();
  if (request.httpVersionMajor === 2 && stream) {
    request.destroy();
    stream.removeAllListeners('data').resume();
    return;
  }
  response.shouldKeepAlive = false;
  // This closes the connection, so the reply goes first.
  if (response.writableFinished) request.destroy();
  else response.once('close', () => request.destroy());
}

/** Answers with `status`, or cuts off a reply that has begun. False if the request was already answered. */
export function failRequest({ request, response }: Owner, status: keyof typeof REASONS): boolean {
  if (!response) return (request.socket && dropUpgraded(request.socket), true);
  // Node itself discards a body that nobody has begun to read.
  if (!request.complete && (request.readableDidRead || typeof request.readableFlowing === 'boolean'))
    abandonBody(request, response);
  if (response.writableEnded) return false;
  if (response.headersSent) {
    // Without an error, HTTP/2 tells the client that all is well.
    response.destroy(request.httpVersionMajor === 2 ? new Error(REASONS[status]) : undefined);
  } else {
    const methods = nodeMethods(response);
    const { headers, body } = plainReply(status, request);
    for (const name of response.getHeaderNames()) methods.removeHeader.call(response, name);
    if (request.httpVersionMajor < 2) response.statusMessage = REASONS[status];
    methods.writeHead.call(response, status, headers);
    methods.end.call(response, body, 'utf8');
  }
  silence(response);
  return true;
}

/**
 * Sends 503 in place of the head that Node is about to store. Node is then inside one of the program's calls, which
 * would finish the response a second time if this ended it. So the program's writes go on, but carry nothing.
 */
export function replaceHttp1Reply(response: ServerResponse): void {
  const methods = nodeMethods(response);
  const { _storeHeader: storeHeader, _send: send } = methods as unknown as Record<string, AnyFunction>;
  const { headers, body } = plainReply(503, response.req);
  Object.assign(response, { statusCode: 503, statusMessage: REASONS[503], strictContentLength: false });
  storeHeader!.call(response, `HTTP/1.1 503 ${REASONS[503]}\r\n`, headers);
  send!.call(response, body, 'latin1');
  const value: AnyFunction = (_data, _encoding, callback) => send!.call(response, '', 'latin1', callback);
  Object.defineProperty(response, '_send', { value, writable: true, configurable: true });
  // A reply that the program meant to keep open would hold up the connection's next request.
  setImmediate(() => {
    if (response.writableEnded) return;
    methods.end.call(response, '', 'latin1');
    silence(response);
  });
}

/** Sends 503 in place of the head that the stream is about to get. */
export function replaceHttp2Reply(response: ServerResponse, stream: ServerHttp2Stream): void {
  const { respond, end } = getPrototypeOf(stream) as Record<string, AnyFunction>;
  const { headers, body } = plainReply(503, response.req);
  response.statusCode = 503;
  respond!.call(stream, { ...headers, ':status': 503 });
  if (body) end!.call(stream, body);
  silence(stream, STREAM_METHODS);
}
