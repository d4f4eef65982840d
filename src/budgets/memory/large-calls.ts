// One call of some built-ins can fill all memory, and nothing interrupts it. Their stand-ins read its size first. Below
// a threshold they only compare one number.
//
// A typed array is not refused as it is made. The system gives it memory only as it is written to, and its constructor
// has no stand-in that would leave other code as fast as before.
import { Buffer, kMaxLength } from 'node:buffer';
import { isProxy } from 'node:util/types';
import { disguise } from '../../host/wrap.js';
import { interrupt } from '../../host/interrupt.js';
import { type AnyFunction, apply, getOwnPropertyDescriptor, getPrototypeOf } from '../../kernel/primordials.js';
import { lookThrough } from '../time/frames.js';

const LARGE = 2 ** 20;
/** V8 gives a longer `new Array` its memory only as it is filled. */
const LONGEST_EAGER_ARRAY = 2 ** 25;
const BYTES_IN_ITEM = 8;

const { isArray } = Array;
const { isView } = ArrayBuffer;
const { defineProperty } = Reflect;
const uncurry = Function.prototype.bind.bind(Function.prototype.call) as (method: unknown) => AnyFunction;
const shortage = (): typeof import('./shortage.js') => require('./shortage.js');

function refuseIfTooLarge(bytes: number, isOnHeap: boolean, caller: Function): void {
  const error = shortage().refuseAllocation(bytes, isOnHeap, caller);
  if (error) throw error; // node-do-not-add-exception-line
}

/** `standIns` are methods, which like built-ins cannot be called with `new`. */
function replaceMethods(holder: object, standIns: Record<string, AnyFunction>): void {
  for (const [name, standIn] of Object.entries(standIns)) {
    const property = getOwnPropertyDescriptor(holder, name)!;
    defineProperty(holder, name, { ...property, value: disguise(standIn, property.value) });
  }
}

function allocateLarge(allocate: AnyFunction, args: [number, unknown?, unknown?], caller: Function): Buffer {
  // Node has its own error for a size that no Buffer can have.
  if (typeof args[0] === 'number' && args[0] <= kMaxLength) refuseIfTooLarge(args[0], false, caller);
  const buffer = apply(allocate, Buffer, args) as Buffer;
  shortage().noteBuffer(buffer);
  return buffer;
}

function joinedLength(list: unknown): number {
  let sum = 0;
  for (let index = 0; isArray(list) && index < list.length; index++) {
    const piece: unknown = list[index];
    if (isView(piece)) sum += piece.byteLength;
  }
  return sum;
}

/** zlib and `fs.readFile` allocate through these too. Each has its own code, which V8 can inline. */
function guardBuffers(): void {
  const {
    alloc: plainAlloc,
    allocUnsafe: plainUnsafe,
    allocUnsafeSlow: plainSlow,
    concat: plainConcat,
  } = Buffer as unknown as Record<string, AnyFunction>;
  function alloc(size: number, fill?: unknown, encoding?: unknown): Buffer {
    return size >= LARGE
      ? allocateLarge(plainAlloc!, [size, fill, encoding], alloc)
      : plainAlloc!(size, fill, encoding);
  }
  function allocUnsafe(size: number, alignment?: unknown): Buffer {
    return size >= LARGE ? allocateLarge(plainUnsafe!, [size, alignment], allocUnsafe) : plainUnsafe!(size, alignment);
  }
  function allocUnsafeSlow(size: number, alignment?: unknown): Buffer {
    return size >= LARGE ? allocateLarge(plainSlow!, [size, alignment], allocUnsafeSlow) : plainSlow!(size, alignment);
  }
  function concat(list: unknown, length?: unknown): Buffer {
    const size = typeof length === 'number' ? length : joinedLength(list);
    if (size >= LARGE && size <= kMaxLength) refuseIfTooLarge(size, false, concat);
    return plainConcat!(list, length);
  }
  replaceMethods(Buffer, { alloc, allocUnsafe, allocUnsafeSlow, concat });
}

/** Checks a write to the items of `view` from `start` to `end`. Only the pages that it is the first to touch count. */
function checkWrite(view: Uint8Array, start: unknown, end: unknown, caller: Function): void {
  if (!isView(view)) return;
  const { length, BYTES_PER_ELEMENT: width } = view;
  const place = (given: unknown, otherwise: number): number =>
    typeof given !== 'number' ? otherwise : given < 0 ? Math.max(length + given, 0) : Math.min(given || 0, length);
  const [from, bytes] = [place(start, 0) * width, (place(end, length) - place(start, 0)) * width];
  const absent = bytes >= LARGE ? interrupt().countAbsentBytes(view, from, bytes) : 0;
  if (absent >= LARGE) refuseIfTooLarge(absent, false, caller);
}

function guardWrites(): void {
  const typedPrototype = getPrototypeOf(Uint8Array.prototype) as Uint8Array;
  const [fillTyped, setTyped, fillBuffer] = [typedPrototype.fill, typedPrototype.set, Buffer.prototype.fill].map(
    (method) => uncurry(method),
  );
  const typed = {
    fill(this: Uint8Array, value: unknown, start?: unknown, end?: unknown): unknown {
      if (this?.length >= LARGE / 8) checkWrite(this, start, end, typed.fill);
      return fillTyped!(this, value, start, end);
    },
    set(this: Uint8Array, source: Uint8Array, offset?: number): unknown {
      if (isView(source) && source.length >= LARGE / 8) {
        checkWrite(this, offset, (typeof offset === 'number' ? offset : 0) + source.length, typed.set);
      }
      return setTyped!(this, source, offset);
    },
  };
  function fill(this: Buffer, value: unknown, start?: unknown, end?: unknown, encoding?: unknown): unknown {
    if (this?.length >= LARGE) checkWrite(this, start, end, fill);
    return fillBuffer!(this, value, start, end, encoding);
  }
  replaceMethods(typedPrototype, typed);
  replaceMethods(Buffer.prototype, { fill });
}

/** The items that splitting gives, counted only as far as `most`. */
function countPieces(text: string, separator: string, most: number): number {
  if (separator === '') return Math.min(text.length, most);
  let count = 1;
  for (let at = text.indexOf(separator); at !== -1 && count < most; count++) {
    at = text.indexOf(separator, at + separator.length);
  }
  return count;
}

/** An array-like's `length` may be a getter, which must run only once. */
function plainLength(items: unknown): number {
  if (typeof items === 'string') return items.length;
  if (typeof items !== 'object' || items === null) return 0;
  if (isView(items)) return (items as Uint8Array).length;
  const length: unknown = isProxy(items) ? 0 : getOwnPropertyDescriptor(items, 'length')?.value;
  return typeof length === 'number' ? length : 0;
}

function guardArrays(): void {
  const [plainFill, plainFrom, plainSplit] = [Array.prototype.fill, Array.from, String.prototype.split].map((method) =>
    uncurry(method),
  );
  const arrays = {
    fill(this: unknown[], value: unknown, start?: unknown, end?: unknown): unknown {
      if (isArray(this) && this.length >= LARGE && start === undefined && end === undefined) {
        const isUnborn = this.length > LONGEST_EAGER_ARRAY && !(this.length - 1 in this);
        refuseIfTooLarge(isUnborn ? this.length * BYTES_IN_ITEM : 0, true, arrays.fill);
      }
      return plainFill!(this, value, start, end);
    },
  };
  const statics = {
    from(this: unknown, items: unknown, map?: unknown, self?: unknown): unknown {
      const length = plainLength(items);
      // V8 has its own error for a length that no array can have.
      if (length >= LARGE && length < 2 ** 32) refuseIfTooLarge(length * BYTES_IN_ITEM, true, statics.from);
      return plainFrom!(this, items, map, self);
    },
  };
  const strings = {
    split(this: unknown, separator: unknown, limit?: unknown): unknown {
      if (typeof this === 'string' && this.length >= 8 * LARGE && typeof separator === 'string') {
        const most = typeof limit === 'number' && limit >= 0 ? Math.min(limit, 2 ** 27) : 2 ** 27;
        refuseIfTooLarge(countPieces(this, separator, most) * BYTES_IN_ITEM, true, strings.split);
      }
      return plainSplit!(this, separator, limit);
    },
  };
  replaceMethods(Array.prototype, arrays);
  replaceMethods(Array, statics);
  replaceMethods(String.prototype, strings);
}

export function guardLargeCalls(): void {
  lookThrough(__filename);
  guardBuffers();
  guardWrites();
  guardArrays();
}
