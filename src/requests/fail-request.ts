// Ends one request or connection on the program's behalf, so that its client is not left waiting. How depends on how
// far the reply has got: one that has not begun becomes 500 or 503, one that has begun is cut off so that it cannot
// pass for complete, and a connection with no requests is closed.
//
// The program's handler may still be running. Its later writes are ignored, since an error from them would be a second
// crash.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ServerHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, getPrototypeOf } from '../kernel/primordials.js';
import { ensureWebSocketCloses } from './web-sockets.js';

const { setImmediate } = globalThis;
const REASONS = { 500: 'Internal Server Error', 503: 'Service Unavailable' };
export type FailureStatus = keyof typeof REASONS;

const WRITING_METHODS = (
  'addTrailers appendHeader end flushHeaders removeHeader setHeader setHeaders write writeContinue writeEarlyHints ' +
  'writeHead writeProcessing'
).split(' ');

const STREAM_METHODS = ['end', 'respond', 'respondWithFD', 'respondWithFile', 'write'];

function plainReply(status: FailureStatus, method: string | undefined) {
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

function dropConnection(socket: Socket | undefined): boolean {
  if (!socket) return false;
  ensureWebSocketCloses(socket);
  socket.destroy();
  return true;
}

/**
 * Each further chunk of a body could stall its reader again, and a reader that an error cut short never takes the
 * rest, which would block the connection's next request. So the program sees the upload fail, as if the client had left.
 */
function abandonBody(request: IncomingMessage, response: ServerResponse | undefined): void {
  const { stream } = request as { stream?: ServerHttp2Stream };
  request.unpipe().pause();
  if (request.httpVersionMajor === 2 && stream) {
    request.destroy();
    stream.removeAllListeners('data').resume();
    return;
  }
  if (response) response.shouldKeepAlive = false;
  // This closes the connection, so the reply goes first.
  if (!response || response.writableFinished) request.destroy();
  else response.once('close', () => request.destroy());
}

/** For a program that listens for HTTP/2's 'stream' event, and so has no request or response. */
function failStream(stream: ServerHttp2Stream, status: FailureStatus, method: string): boolean {
  if (stream.destroyed) return false;
  const wasAnswered = stream.writableEnded && stream.headersSent;
  stream.unpipe().removeAllListeners('data').resume();
  if (wasAnswered) return false;
  if (stream.headersSent) stream.on('error', Boolean).destroy(new Error(REASONS[status]));
  else replyOnStream(stream, status, method);
  silence(stream, STREAM_METHODS);
  return true;
}

function replyOnStream(stream: ServerHttp2Stream, status: FailureStatus, method: string): void {
  const { respond, end } = getPrototypeOf(stream) as Record<string, AnyFunction>;
  const { headers, body } = plainReply(status, method);
  respond!.call(stream, { ...headers, ':status': status });
  if (body) end!.call(stream, body);
}

/** Whether this is a request whose client is still connected, and has had no part of a reply. */
export function awaitsReply({ response, stream, connection }: Owner): boolean {
  return connection.socket?.destroyed === false && (response ?? stream)?.headersSent === false;
}

/**
 * Answers with `status`, cuts off a reply that has begun, or closes a connection that carries no requests. False if
 * the request was already answered.
 */
export function failRequest(owner: Owner, status: FailureStatus): boolean {
  const { request, response, stream } = owner;
  if (owner.kind === 'connection') return dropConnection(owner.connection.socket);
  if (!response && stream) return failStream(stream, status, owner.method);
  if (!request) return false;
  // Node itself discards a body that nobody has begun to read.
  if (!request.complete && (request.readableDidRead || typeof request.readableFlowing === 'boolean'))
    abandonBody(request, response);
  if (!response || response.writableEnded) return false;
  if (response.headersSent) {
    // Without an error, HTTP/2 tells the client that all is well.
    response.destroy(request.httpVersionMajor === 2 ? new Error(REASONS[status]) : undefined);
  } else {
    const methods = nodeMethods(response);
    const { headers, body } = plainReply(status, owner.method);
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
  const { headers, body } = plainReply(503, response.req.method);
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
export function replaceHttp2Reply({ response, method }: Owner, stream: ServerHttp2Stream): void {
  if (response) response.statusCode = 503;
  replyOnStream(stream, 503, method);
  silence(stream, STREAM_METHODS);
}
