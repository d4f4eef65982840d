// A stream may live for ever, so only each chunk written to a compressor has a budget. A chunk that might run over
// is fed in slices. A decompressor needs none: each of its tasks yields 16 KB, and waits for the reader.
import type { Transform, TransformCallback } from 'node:stream';
import { wrapBuiltin } from '../../../../host/wrap.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../../../../kernel/primordials.js';
import { isRisky } from '../helper/worth.js';
import { stepBudget } from '../steps.js';
import { type Options, brotliMs, deflateMs, zstdMs } from './estimates.js';

const SLICE = 64 * 1024;
/** The same in zlib, brotli and zstd. */
const NO_FLUSH = 0;
const COMPRESSORS = {
  Deflate: deflateMs,
  DeflateRaw: deflateMs,
  Gzip: deflateMs,
  BrotliCompress: brotliMs,
  ZstdCompress: zstdMs,
};

/** Only for streams made by a `create…` function: Node keeps no record of the options. */
const knownCosts = new WeakMap<object, number>();

function sliceLongChunks(name: string, prototype: object, usualMs: number): void {
  function _transform(
    this: Transform & { cb?: unknown; _defaultFlushFlag: number },
    chunk: Buffer,
    encoding: string,
    done: TransformCallback,
  ): void {
    const inherited = getPrototypeOf(prototype)._transform as AnyFunction;
    const msPerByte = chunk.length > SLICE ? (knownCosts.get(this) ?? usualMs) : 0;
    // A one-shot call, which has `cb`, was judged as a whole.
    if (this.cb || !isRisky(chunk.length * msPerByte, false)) return apply(inherited, this, [chunk, encoding, done]);
    const charge = stepBudget(`zlib.${name}`);
    const flush = this._defaultFlushFlag;
    const feed = (start: number): void => {
      const isLast = start + SLICE >= chunk.length;
      const afterSlice = (failure?: Error): void => {
        if (failure || this.destroyed || isLast) return done(failure);
        // A compressor gathers several slices before it works on them.
        const error = charge(8 * SLICE * msPerByte);
        return error ? done(error) : feed(start + SLICE);
      };
      // The `flush` option applies once to each chunk. After a slice, one that finishes would lose the rest.
      if (!isLast) this._defaultFlushFlag = NO_FLUSH;
      apply(inherited, this, [chunk.subarray(start, start + SLICE), encoding, afterSlice]);
      this._defaultFlushFlag = flush;
    };
    feed(0);
  }
  defineProperty(prototype, '_transform', { value: _transform, writable: true, configurable: true });
}

export function guardStreams(zlib: Record<string, AnyFunction>): void {
  for (const [name, msPerByte] of Object.entries(COMPRESSORS)) {
    if (!zlib[name]) continue;
    sliceLongChunks(name, zlib[name].prototype, msPerByte(undefined));
    wrapBuiltin(
      zlib,
      `create${name}`,
      (next) =>
        function (this: unknown, ...args: unknown[]): unknown {
          const stream = apply(next, this, args);
          if (args[0]) knownCosts.set(stream, msPerByte(args[0] as Options));
          return stream;
        },
    );
  }
}
