// gzip, gunzip and their kin have one budget for the whole call. Compression is judged by its input, and goes to a
// helper if it might run over. Expansion cannot be judged, so it starts here with a cap on its output, and starts
// again in a helper if it reaches the cap. A Sync call whose steps are short just stops between two of them.
import buffers from 'node:buffer';
import { isAnyArrayBuffer, isArrayBufferView as isView } from 'node:util/types';
import { nodeBinding } from '../../../../host/bindings.js';
import { type Layer, wrap, wrapBuiltin } from '../../../../host/wrap.js';
import type { Owner } from '../../../../kernel/events.js';
import { type AnyFunction, apply, getPrototypeOf, setPrototypeOf } from '../../../../kernel/primordials.js';
import { keepOwner } from '../../../../requests/following.js';
import { helperFor, unstoppableMs } from '../helper/worth.js';
import { mustStop, syncCallStart } from '../../budget.js';
import { isHotOperation } from '../../hot-spots/tasks.js';
import { memoryHooks } from '../../memory-hooks.js';
import { syncTimeout } from '../limits.js';
import { type Terms, currentTerms, tracedTerms } from '../pool.js';
import { EXPAND_MS, type Options, brotliMs, deflateMs, zstdMs } from './estimates.js';
import { guardStreams } from './streams.js';

const { setImmediate } = globalThis;
// Read once, as zlib itself does.
const { kMaxLength } = buffers;

type Helper = NonNullable<ReturnType<typeof helperFor>>;
type Engine = { bytesWritten: number; close(): void };

interface Codec {
  msPerByte(options: Options | undefined): number;
  /** For a decompressor, the most output that a byte of input can give. */
  growth?: number;
  /** Whether one native step can outlast a budget. */
  longSteps?: true;
}

const INFLATE: Codec = { msPerByte: () => 2 * EXPAND_MS, growth: 1032 };
const UNBOUNDED: Codec = { msPerByte: () => 4 * EXPAND_MS, growth: Infinity };
const CODECS: Record<string, Codec> = {
  deflate: { msPerByte: deflateMs },
  deflateRaw: { msPerByte: deflateMs },
  gzip: { msPerByte: deflateMs },
  brotliCompress: { msPerByte: brotliMs, longSteps: true },
  zstdCompress: { msPerByte: zstdMs, longSteps: true },
  inflate: INFLATE,
  inflateRaw: INFLATE,
  gunzip: INFLATE,
  unzip: INFLATE,
  brotliDecompress: UNBOUNDED,
  zstdDecompress: UNBOUNDED,
};

/** Under attack, expansion here ends at twice the largest output so far, or at this much. */
const LEAST_HOT_CAP = 8 << 20;
const USUAL_CHUNK = 16 << 10;
const LARGEST_CHUNK = 256 << 10;

const SENT_OPTIONS =
  'flush finishFlush chunkSize windowBits level memLevel strategy dictionary params maxOutputLength pledgedSrcSize ' +
  'rejectGarbageAfterEnd';

function sizeOf(input: unknown): number {
  if (typeof input === 'string') return input.length < 1024 ? input.length : Buffer.byteLength(input);
  return isView(input) || isAnyArrayBuffer(input) ? input.byteLength : 0;
}

const reachedCap = (error: unknown): boolean => (error as { code?: string } | null)?.code === 'ERR_BUFFER_TOO_LARGE';

/** The options with a cap on the output, or undefined if the call needs none. */
function capped({ growth }: Codec, size: number, options: Options | undefined, hotCap: number): Options | undefined {
  if (growth === undefined || !(size * growth * EXPAND_MS > 1)) return undefined;
  const cap = Math.min(Math.ceil(unstoppableMs(false) / EXPAND_MS), hotCap);
  const own = options?.maxOutputLength;
  // A tighter cap of the program's own, like a bad one, is Node's business.
  const ours = own === undefined || Number.isNaN(own) || (typeof own === 'number' && own > cap && own <= kMaxLength);
  if (!ours || cap >= Math.min(size * growth, kMaxLength)) return undefined;
  // Each chunk of output waits for a turn of the event loop, so on a busy server a bomb is slow to reach the cap.
  const chunkSize =
    options?.chunkSize === undefined ? Math.min(Math.max(4 * size, USUAL_CHUNK), LARGEST_CHUNK) : options.chunkSize;
  return setPrototypeOf({ ...options, chunkSize, maxOutputLength: cap }, getPrototypeOf(options ?? {}));
}

/**
 * The guard on memory does not see into a helper, which shares the container all the same. So `sent` gets a cap on
 * the output, where the program's own is not tighter. Gives what makes the error for reaching that cap.
 */
function capToMemory(sent: Options, owner: Owner | undefined): (() => unknown) | undefined {
  if (!memoryHooks.roomFor) return undefined;
  const { bytes, refuse } = memoryHooks.roomFor(owner);
  // The output is held twice while its pieces are joined.
  const cap = Math.floor(bytes / 2);
  if (cap >= (sent.maxOutputLength ?? kMaxLength)) return undefined;
  sent.maxOutputLength = cap;
  return refuse;
}

/** The one-shot Sync call that is running. */
let syncOperation: string | undefined;
let syncStart: number | undefined;

function stopBetweenSteps(): void {
  for (const Handle of Object.values(nodeBinding<Record<string, AnyFunction | undefined>>('zlib'))) {
    wrap(
      Handle?.prototype ?? {},
      'writeSync',
      (writeSync) =>
        function (this: unknown, ...args: unknown[]): unknown {
          if (syncOperation === undefined || !mustStop(syncStart)) return apply(writeSync, this, args);
          throw syncTimeout({ operation: syncOperation });
        },
    );
  }
}

function guardCodec(zlib: Record<string, AnyFunction>, name: string, codec: Codec): void {
  const Engine = zlib[name[0]!.toUpperCase() + name.slice(1)] as unknown as new (options: unknown) => Engine;

  const syncName = `zlib.${name}Sync`;
  let largestOutput = 0;

  /** Making an engine checks the options, and `info` needs one. */
  function prepare(form: string, input: unknown, options: Options | undefined) {
    const engine = new Engine(options);
    engine.close();
    const fields = SENT_OPTIONS.split(' ').map((key) => [key, options?.[key as keyof Options]]);
    const sent = Object.fromEntries(fields.filter(([, value]) => value !== undefined));
    const finish = ([buffer, bytesWritten]: [Buffer, number]): unknown =>
      options?.info ? { buffer, engine: Object.assign(engine, { bytesWritten }) } : buffer;
    return { request: { name: 'zlib', args: [form, input, sent] }, finish };
  }

  function offloadSync(helper: Helper, input: unknown, options: Options | undefined): unknown {
    const { request, finish } = prepare(`${name}Sync`, input, options);
    return finish(helper.inHelperSync({ operation: syncName }, request));
  }

  function offload(
    helper: Helper,
    terms: Terms,
    input: unknown,
    options: Options | undefined,
    callback: AnyFunction,
  ): void {
    const { request, finish } = prepare(name, input, options);
    const refuse = codec.growth === undefined ? undefined : capToMemory(request.args[2] as Options, terms.owner);
    // Nothing tells how far a decompressor's input will expand.
    const estimate = codec.growth === undefined ? sizeOf(input) * codec.msPerByte(options) : Infinity;
    const explain = (error: Error): unknown => (refuse && reachedCap(error) ? refuse() : error);
    helper.inHelper<[Buffer, number]>(
      { operation: `zlib.${name}`, estimate, explain },
      terms,
      request,
      (error, value) => (error ? callback(error) : callback(null, finish(value))),
    );
  }

  const guardSync: Layer = (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const [input, options] = args as [unknown, Options | undefined];
      const helper = codec.longSteps && helperFor(sizeOf(input) * codec.msPerByte(options), true);
      if (helper) return offloadSync(helper, input, options);
      syncOperation = syncName;
      syncStart = syncCallStart();
      try {
        return apply(next, this, args);
      } finally {
        syncOperation = undefined;
      }
    };

  const guardAsync: Layer = (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const input = args[0];
      const options = typeof args[1] === 'function' ? undefined : (args[1] as Options | undefined);
      const callback = (typeof args[1] === 'function' ? args[1] : args[2]) as AnyFunction;
      if (typeof callback !== 'function') return apply(next, this, args);
      const size = sizeOf(input);
      const helper = helperFor(size * codec.msPerByte(options), false);
      if (helper) return offload(helper, tracedTerms(), input, options, callback);
      const hotCap = isHotOperation(`zlib.${name}`) ? Math.max(2 * largestOutput, LEAST_HOT_CAP) : Infinity;
      const trial = capped(codec, size, options, hotCap);
      if (!trial) return apply(next, this, args);
      const terms = currentTerms();
      let restarted = false;
      const afterTrial = function (this: unknown, ...results: unknown[]): unknown {
        if (restarted) return undefined;
        // While it is hot, an attacker could raise the cap in steps.
        if (hotCap === Infinity && isView(results[1])) largestOutput = Math.max(largestOutput, results[1].byteLength);
        if (!reachedCap(results[0])) return apply(callback, this, results);
        restarted = true;
        const late = helperFor(Infinity, false);
        // What the trial has made can be collected once this callback is over.
        return late ? setImmediate(keepOwner(offload), late, terms, input, options, callback) : apply(next, zlib, args);
      };
      return apply(next, this, [input, trial, afterTrial]);
    };

  wrapBuiltin(zlib, name, guardAsync);
  wrapBuiltin(zlib, `${name}Sync`, guardSync);
}

export function guard(zlib: Record<string, AnyFunction>): void {
  for (const [name, codec] of Object.entries(CODECS)) guardCodec(zlib, name, codec);
  stopBetweenSteps();
  guardStreams(zlib);
}
