// Very long runs of random bytes are made a piece at a time, and stop between pieces.
import type NodeCrypto from 'node:crypto';
import { wrapBuiltin, unguarded } from '../../../../host/wrap.js';
import { type AnyFunction, apply } from '../../../../kernel/primordials.js';
import { isRisky } from '../helper/worth.js';
import { mustStop, syncCallStart } from '../../budget.js';
import { syncTimeout } from '../limits.js';
import { stepBudget } from '../steps.js';
import { randomMs } from './estimates.js';

const PIECE = 4 << 20;
const MOST_BYTES = 2 ** 31 - 1;

const isLong = (bytes: unknown, sync: boolean): bytes is number =>
  typeof bytes === 'number' && bytes > PIECE && bytes <= MOST_BYTES && isRisky(randomMs(bytes), sync);

/** The bytes that `randomFill` would fill, if they are many and the arguments are valid. */
function longRange([target, offset = 0, size]: unknown[], sync: boolean): Uint8Array | undefined {
  const view = target as Partial<Uint32Array> | undefined;
  if (!((view?.byteLength ?? 0) > PIECE) || typeof offset !== 'number' || !(offset >= 0)) return undefined;
  const isView = ArrayBuffer.isView(target);
  if (!isView && !(target instanceof ArrayBuffer || target instanceof SharedArrayBuffer)) return undefined;
  const unit = view!.BYTES_PER_ELEMENT ?? 1;
  const start = Math.floor(offset * unit);
  const length = size === undefined ? view!.byteLength! - start : typeof size === 'number' && size * unit;
  if (!isLong(length, sync) || start + length > view!.byteLength!) return undefined;
  return isView
    ? new Uint8Array(target.buffer, target.byteOffset + start, length)
    : new Uint8Array(target, start, length);
}

export function guardRandom(crypto: typeof NodeCrypto): void {
  const [randomFill, randomFillSync] = [unguarded(crypto.randomFill), unguarded(crypto.randomFillSync)];
  const { createSecretKey } = crypto;

  function fillNow(operation: string, bytes: Uint8Array): void {
    const began = syncCallStart();
    for (let start = 0; start < bytes.length; start += PIECE) {
      if (mustStop(began)) throw syncTimeout({ operation });
      randomFillSync(bytes.subarray(start, start + PIECE));
    }
  }

  function fillLater(operation: string, bytes: Uint8Array, result: () => unknown, callback: AnyFunction): void {
    const charge = stepBudget(operation);
    const fillFrom = (start: number): void =>
      randomFill(bytes.subarray(start, start + PIECE), (failure) => {
        if (!failure && start + PIECE >= bytes.length) return callback(null, result());
        const error = failure ?? charge(4 * randomMs(PIECE));
        return error ? callback(error) : fillFrom(start + PIECE);
      });
    fillFrom(0);
  }

  /** `long` returns undefined to leave a call to Node. */
  function split(
    name: string,
    long: (args: unknown[], sync: boolean) => [Uint8Array, () => unknown] | undefined,
  ): void {
    wrapBuiltin(
      crypto,
      name,
      (next) =>
        function (this: unknown, ...args: unknown[]): unknown {
          const last = args.at(-1);
          const callback = typeof last === 'function' && !name.endsWith('Sync') ? (last as AnyFunction) : undefined;
          const sync = name.endsWith('Sync') || (name === 'randomBytes' && args[1] === undefined);
          const work = (sync || callback) && long(callback ? args.slice(0, -1) : args, sync);
          if (!work) return apply(next, this, args);
          if (!sync) return fillLater(`crypto.${name}`, ...work, callback!);
          fillNow(`crypto.${name}`, work[0]);
          return work[1]();
        },
    );
  }

  split('randomBytes', ([size], sync) => {
    const bytes = isLong(size, sync) ? Buffer.allocUnsafeSlow(Math.floor(size)) : undefined;
    return bytes && [bytes, () => bytes];
  });
  for (const suffix of ['', 'Sync']) {
    split(`randomFill${suffix}`, (args, sync) => {
      const bytes = longRange(args, sync);
      return bytes && [bytes, () => args[0]];
    });
    split(`generateKey${suffix}`, ([type, options], sync) => {
      const bits = (options as { length?: number } | undefined)?.length as number;
      const long = type === 'hmac' && Number.isInteger(bits) && bits <= MOST_BYTES && isLong(bits >> 3, sync);
      const bytes = long ? Buffer.allocUnsafeSlow(bits >> 3) : undefined;
      return bytes && [bytes, () => createSecretKey(bytes)];
    });
  }
}
