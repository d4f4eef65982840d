// This folder deals with streams that an error unwinds through. A timeout can be thrown where no author expected one,
// such as half way through a database client's parser. That parser has then lost its place, and could hand one user
// another's reply. So such a stream is destroyed: its users get errors, which is better than wrong answers. watch.ts
// notices the error, verdicts.ts decides whether the stream is broken, and abandon.ts destroys it.
//
// This file puts the watch on each class of stream as its first instance is made. Node's streams and every copy of the
// readable-stream package pass through `EventEmitter.init`, bundled or not.
import { EventEmitter } from 'node:events';
import { whenBuiltinLoads } from '../../host/builtins.js';
import { wrapEmit, disguise } from '../../host/wrap.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, getOwnPropertyDescriptor, getPrototypeOf } from '../../kernel/primordials.js';
import { latestSerial } from '../owner.js';
import { keepSources } from './catchers.js';
import { PREPARED, type Stream, births, isSocket } from './stream.js';
import { type Verdict, afterEvent, afterWrite, always } from './verdicts.js';
import { type Preparation, watched, watchedAsync, watchedEmit } from './watch.js';

const { hasOwn, isExtensible } = Object;
const { defineProperty: tryToDefine } = Reflect;
const asyncFunctionPrototype = getPrototypeOf(async () => {});

const unwatched = hiddenField<AnyFunction>();
const seen = new WeakSet<object>();
const hasSeen = seen.has.bind(seen);
const noteSeen = seen.add.bind(seen);

/** A frozen object is left as it is. */
function replace(holder: object, name: string, wrap: (method: AnyFunction) => AnyFunction): void {
  const method = (holder as Record<string, AnyFunction>)[name]!;
  const enumerable = getOwnPropertyDescriptor(holder, name)?.enumerable ?? false;
  const property = { __proto__: null, value: wrap(method), enumerable, writable: true, configurable: true };
  tryToDefine(holder, name, property);
}

/** An async function turns the error into a rejection that no stream looks at, and its callback is never called. */
function watchIfAsync(stream: Stream, name: string, method: unknown): void {
  if (typeof method === 'function' && getPrototypeOf(method) === asyncFunctionPrototype) {
    replace(stream, name, watchedAsync);
  }
}

/** Runs before each write. Only by the first has a Transform taken its functions from its options. */
function prepareToWrite(stream: Stream): void {
  const state = stream._writableState;
  if (state?.onwrite === undefined || state.onwrite[PREPARED]) return;
  // A write that ends later starts the writes that queued up behind it, with no other call of ours on the stack.
  state.onwrite = watched(state.onwrite, always, undefined, stream);
  state.onwrite[PREPARED] = true;
  watchIfAsync(stream, '_write', stream._write);
  watchIfAsync(stream, '_writev', stream._writev);
  watchIfAsync(stream, '_final', stream._final);
  watchIfAsync(stream, '_transform', stream._transform);
  watchIfAsync(stream, '_flush', stream._flush);
  if (typeof stream._final === 'function' && !catchesItsOwnErrors(stream))
    replace(stream, '_final', (final) => watched(final, always));
}

/** Node's streams catch what `_read` and `_final` throw. Those of readable-stream 2 and 3, which lack this, do not. */
const catchesItsOwnErrors = (stream: object): boolean => 'errored' in stream;

function watchEvents(prototype: object): void {
  if (isExtensible(prototype)) wrapEmit(prototype, (next) => watchedEmit(next, afterEvent));
}

/** A socket's `_write` is Node's own, which is never stopped. So the writes of every reply go around the watch. */
function spareSocketWrites(prototype: object): void {
  for (const name of ['write', 'uncork'] as const) {
    if (!hasOwn(prototype, name)) replace(prototype, name, (method) => unwatched.get(method) ?? method);
  }
}

function watchMethod(prototype: object, name: string, verdict: Verdict, prepare?: Preparation): void {
  replace(prototype, name, (method) => {
    const wrapper = disguise(watched(method, verdict, prepare), method);
    unwatched.set(wrapper, method);
    return wrapper;
  });
}

/** Its base classes go first. */
function watchClass(prototype: object | null): void {
  if (prototype === null || hasSeen(prototype)) return;
  noteSeen(prototype);
  watchClass(getPrototypeOf(prototype));
  if (hasOwn(prototype, 'unshift') && hasOwn(prototype, 'wrap')) {
    watchEvents(prototype);
    if (!catchesItsOwnErrors(prototype)) watchMethod(prototype, 'read', always);
  }
  if (hasOwn(prototype, 'setDefaultEncoding') && hasOwn(prototype, 'uncork')) {
    // Duplex copies Writable's methods, and inherits Readable's.
    if (!('unshift' in prototype)) watchEvents(prototype);
    watchMethod(prototype, 'write', afterWrite, prepareToWrite);
    watchMethod(prototype, 'end', always, prepareToWrite);
    watchMethod(prototype, 'uncork', afterWrite);
  }
  if (hasOwn(prototype, '_writeGeneric')) spareSocketWrites(prototype);
}

interface Options {
  onread: { callback?: unknown } | undefined;
}

/** Such a socket emits no data. It has made its own copy of the options, and reads this one next. */
function watchOnread(options: Options): void {
  const { callback } = options.onread!;
  if (typeof callback !== 'function') return;
  const onread = { __proto__: options.onread!, callback: watched(callback as AnyFunction, afterEvent) };
  options.onread = onread;
}

/** Each request makes one of each of these. They need nothing here, since they have owners and no code of their own. */
let requestPrototype: object | undefined;
let responsePrototype: object | undefined;

function spareExchanges({ IncomingMessage, ServerResponse }: typeof import('node:http')): void {
  watchClass((requestPrototype = IncomingMessage.prototype));
  responsePrototype = ServerResponse.prototype;
}

function watchEmitter(emitter: Stream, prototype: object, options: Options | undefined): void {
  watchClass(prototype);
  if (typeof emitter._read !== 'function' && typeof emitter._write !== 'function') return;
  watchIfAsync(emitter, '_read', emitter._read);
  if (latestSerial() > 0) births.set(emitter, latestSerial());
  if (options?.onread && isSocket(emitter)) watchOnread(options);
}

/** `passingCatch` matches the start of a `catch` clause that has been rewritten to pass a timeout on. */
export function installUnwinding(passingCatch: RegExp): void {
  keepSources(passingCatch);
  whenBuiltinLoads('http', spareExchanges);
  replace(EventEmitter, 'init', (next) => {
    return function init(this: Stream, ...args: [Options?]): unknown {
      const prototype = getPrototypeOf(this) as object;
      if (prototype !== requestPrototype && prototype !== responsePrototype) watchEmitter(this, prototype, args[0]);
      return apply(next, this, args);
    };
  });
}
