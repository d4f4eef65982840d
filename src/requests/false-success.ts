// Keeps a timeout from passing for success. A check that catches every error and then allows the input would let an
// attacker through with an input that is merely slow. So a request that has had a timeout or a MemoryError is a
// suspect, and gets no 2xx or 3xx unless the program has recognised that error by testing for it (see error-watch.ts).
//
// This holds back the reply and nothing else: what the handler did after the failed check stays done. The guards are
// put in place at the first timeout, so a server that never has one does not pay for them.
import type { ServerResponse } from 'node:http';
import type { ServerHttp2Stream } from 'node:http2';
import { whenBuiltinLoads } from '../host/builtins.js';
import { type ContinuationLocal, continuationLocal } from '../host/continuation-local.js';
import type { Overrun } from '../kernel/errors.js';
import { type Owner, publish } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../kernel/primordials.js';
import { failRequest, replaceHttp1Reply, replaceHttp2Reply } from './fail-request.js';
import { RareRequests, currentOwner, isOpen, ownerOf } from './owner.js';
import { isUnrecognisedOverrun } from './recognition.js';

const { setImmediate } = globalThis;
const { uptime } = process;
/** Bounds the timeouts that are remembered for one request. */
const MAX_TIMEOUTS = 1000;

interface Delivery {
  error: Overrun;
  atMs: number;
}

interface Suspect {
  owner: Owner;
  deliveries: Delivery[];
  /** Its reply is no longer the program's. */
  refused: boolean;
}

type Response = ServerResponse & { _header?: string | null; stream?: ServerHttp2Stream };
/** What a program answers on. One that listens for HTTP/2's 'stream' event has no response. */
type Reply = Response | ServerHttp2Stream;
type Methods = Record<string, AnyFunction>;

const suspects = hiddenField<Suspect>();
/** Guards for whole classes, which wait for the first timeout so that other servers do not pay for them. */
const dormantGuards: (() => void)[] = [];

const callTimes = hiddenField<number>();

/** Notes when the task that this error ends was called, in milliseconds of `process.uptime`. */
export function noteCallTime(error: Overrun, atMs: number): void {
  callTimes.set(error, atMs);
}

/** The frames alone. A call that is refused at a hot spot has another message than one that ran over. */
const originOf = ({ stack }: Overrun): string => String(stack).replace(/^.*/, '');

/** `Promise.all` hands on only its first error, so one that was recognised stands for the others of its batch. */
function isSameBatch({ error, atMs }: Delivery, other: Delivery): boolean {
  if (!('budgetMs' in error) || error.kind !== 'task') return originOf(error) === originOf(other.error);
  // Tasks belong together if each had been called before the other failed. One may have waited for a helper since.
  const calledAt = (delivery: Delivery): number =>
    callTimes.get(delivery.error) ?? delivery.atMs - error.budgetMs * 0.9;
  return originOf(error) === originOf(other.error) && calledAt({ error, atMs }) < other.atMs && calledAt(other) < atMs;
}

/** Drops the timeouts that the program has dealt with, and gives the first of the rest. */
function unrecognisedTimeout(suspect: Suspect): Overrun | undefined {
  const recognised = suspect.deliveries.filter(({ error }) => !isUnrecognisedOverrun(error));
  const left = suspect.deliveries.filter(
    (delivery) => isUnrecognisedOverrun(delivery.error) && !recognised.some((other) => isSameBatch(delivery, other)),
  );
  if (left.length === 0) suspect.deliveries = [];
  return left[0]?.error;
}

function statusOf(response: Response): number {
  if (!response.headersSent) return response.statusCode;
  return response.stream ? statusOfHead(response.stream.sentHeaders) : Number(response._header?.slice(9, 12));
}

/** The requests that have been suspects, until they end. Asking each response would cost Express a few percent. */
const suspected = new RareRequests();

/** Whether a reply with this status must not go out. It is true at most once, and the caller then replaces the reply. */
function refuses(reply: Reply, status: number): boolean {
  const suspect = suspects.get(reply);
  const error = suspect && !suspect.refused && status < 400 && unrecognisedTimeout(suspect);
  if (!error) return false;
  suspect.refused = true;
  const outcome = reply.headersSent ? 'was cut off' : 'became 503';
  const message = `the program did not recognise a ${error.name}, so its reply of ${status} ${outcome}`;
  const remedy = `To answer it yourself, test the error with instanceof ${error.name}`;
  publish('unrecognised', { message: `${message}. ${remedy}`, status }, suspect.owner);
  return true;
}

function override(target: object, name: string, value: AnyFunction): void {
  const descriptor = { __proto__: null, value, writable: true, configurable: true };
  defineProperty(target, name, descriptor);
}

/** Gets in front of middleware, so that a cache which wraps these methods does not keep the reply either. */
function guardBody(writer: object, owner: Owner): void {
  const response = owner.response as Response;
  for (const name of ['write', 'end']) {
    const write = (writer as Methods)[name]!;
    override(writer, name, function (this: unknown, ...args: unknown[]): unknown {
      if (response.writableEnded || !refuses(response, statusOf(response))) return apply(write, this, args);
      failRequest(owner, 503);
      return apply((response as unknown as Methods)[name]!, response, args);
    });
  }
}

const STREAM_HEADS = ['respond', 'respondWithFile', 'respondWithFD'];
const STREAM_WRITES = ['write', 'end'];

/** gRPC sends every reply as 200, and says in a header of its own that the call failed. */
const statusOfHead = (headers: Record<string, unknown> | undefined): number =>
  Number(headers?.['grpc-status'] ?? 0) === 0 ? Number(headers?.[':status'] ?? 200) : 500;

/** Every way to answer over HTTP/2 ends in one of these. */
function guardHttp2Stream(stream: ServerHttp2Stream, reply: Reply, owner: Owner): void {
  const methods = stream as unknown as Methods;
  for (const name of STREAM_HEADS) {
    const respond = methods[name]!;
    override(stream, name, (...args) => {
      const status = statusOfHead(args[name === 'respond' ? 0 : 1]);
      if (stream.headersSent || stream.destroyed || !refuses(reply, status)) return apply(respond, stream, args);
      return replaceHttp2Reply(owner, stream);
    });
  }
  for (const name of STREAM_WRITES) {
    const write = methods[name]!;
    override(stream, name, (...args) => {
      // On a stream with no head yet, Node calls `respond` next.
      if (!stream.headersSent && !stream.destroyed && refuses(reply, 200)) replaceHttp2Reply(owner, stream);
      else if (stream.headersSent && refuses(reply, statusOfHead(stream.sentHeaders))) failRequest(owner, 503);
      else return apply(write, stream, args);
      return name === 'write' ? true : stream;
    });
  }
}

/** Notes a timeout against a request, and guards its reply from the first one on. */
function suspect(owner: Owner, delivery: Delivery): void {
  const { response, stream } = owner;
  const reply = response ?? stream;
  if (!reply || !isOpen(owner)) return;
  const known = suspects.get(reply);
  if (known) {
    // This empties a full list whose timeouts were all recognised, which must not hide the next one.
    if (known.deliveries.length >= MAX_TIMEOUTS && unrecognisedTimeout(known)) return;
    if (!known.deliveries.includes(delivery)) known.deliveries.push(delivery);
    return;
  }
  suspects.set(reply, { owner, deliveries: [delivery], refused: false });
  if (response) guardBody(response, owner);
  if (stream) guardHttp2Stream(stream, reply, owner);
  else suspected.add(owner);
}

/** Strays are timeouts with no owner. These were thrown into the running code. The list is emptied as its turn ends. */
let strays: ContinuationLocal<Delivery[]> | undefined;
let strayLists = 0;

function noteStray(delivery: Delivery): void {
  const known = strays!.get();
  if (known?.length) return void (known.length < MAX_TIMEOUTS && known.push(delivery));
  const list = [delivery];
  strays!.set(list);
  strayLists++;
  setImmediate(() => {
    list.length = 0;
    strayLists--;
  });
}

/** Code that goes on from a timeout with no owner to write a reply has shown which request it works for. */
function adoptStrays(request: object | undefined): void {
  const owner = currentOwner()?.kind === 'request' || !request ? undefined : ownerOf(request);
  if (owner) for (const delivery of strays!.get() ?? []) suspect(owner, delivery);
}

/** An error that nobody caught has ended its code, so whatever writes next did not swallow it. */
export function forgetStrays(): void {
  const list = strays?.get();
  if (list) list.length = 0;
}

/** Notes a timeout that is about to reach the program. */
export function withholdSuccess(error: Overrun, owner: Owner | undefined): void {
  while (dormantGuards.length > 0) dormantGuards.pop()!();
  const delivery = { error, atMs: uptime() * 1000 };
  if (owner) suspect(owner, delivery);
  else if (strays) noteStray(delivery);
}

/**
 * The program may have bound a response's methods before the timeout, or call those of the prototype. Every way to
 * answer over HTTP/1 ends in these two.
 */
function guardHttp1(prototype: object): void {
  const parent = getPrototypeOf(prototype) as Methods;
  override(prototype, '_storeHeader', function _storeHeader(this: Response, statusLine: string, headers: unknown) {
    if (strayLists > 0) adoptStrays(this.req);
    if (suspected.mayHaveAny() && refuses(this, this.statusCode)) return replaceHttp1Reply(this);
    return parent._storeHeader!.call(this, statusLine, headers);
  });
  override(prototype, '_send', function _send(this: Response, data, encoding, callback, length) {
    if (strayLists > 0) adoptStrays(this.req);
    if (suspected.mayHaveAny() && suspects.get(this) && refuses(this, statusOf(this))) this.destroy();
    return parent._send!.call(this, data, encoding, callback, length);
  });
}

function guardHttp2(prototype: object): void {
  for (const name of ['writeHead', 'write', 'end']) {
    const write = (prototype as Methods)[name]!;
    override(prototype, name, function (this: Response, ...args: unknown[]): unknown {
      if (strayLists > 0) adoptStrays(this.req);
      return apply(write, this, args);
    });
  }
}

function guardHttp2Streams(prototype: object): void {
  for (const name of [...STREAM_HEADS, ...STREAM_WRITES]) {
    const write = (prototype as Methods)[name]!;
    override(prototype, name, function (this: Methods, ...args: unknown[]): unknown {
      if (strayLists === 0 || Object.hasOwn(this, name)) return apply(write, this, args);
      adoptStrays(this);
      // A stream that has just become a suspect has guards of its own, which this call must pass.
      return apply(Object.hasOwn(this, name) ? this[name]! : write, this, args);
    });
  }
}

let hasSeenStream = false;

/** Node does not export the class of a server's HTTP/2 streams, so it is found through its first instance. */
export function noteHttp2Stream(stream: ServerHttp2Stream): void {
  if (hasSeenStream) return;
  hasSeenStream = true;
  const prototype = getPrototypeOf(stream) as object;
  dormantGuards.push(() => guardHttp2Streams(prototype));
}

export function installReplyGuards(): void {
  whenBuiltinLoads<typeof import('node:http')>('_http_server', ({ ServerResponse }) => {
    strays ??= continuationLocal();
    dormantGuards.push(() => guardHttp1(ServerResponse.prototype));
  });
  whenBuiltinLoads<typeof import('node:http2')>('http2', ({ Http2ServerResponse }) => {
    strays ??= continuationLocal();
    dormantGuards.push(() => guardHttp2(Http2ServerResponse.prototype));
  });
}
