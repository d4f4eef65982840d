// Notices when the program tests whether an error is a TimeoutError or a MemoryError, by `instanceof` or by comparing
// its `code` or `name`. Such an error counts as recognised, and its request may still succeed (see false-success.ts).
// The fields become getters for this, with care that the error still reads, prints and serialises like any other.
import { inspect } from 'node:util';
import { interrupt } from '../host/interrupt.js';
import { ownCode } from '../host/native.js';
import { attempt } from '../host/paths.js';
import { framesAbove } from '../identity/frames.js';
import { MemoryError, type Overrun, TimeoutError, isOverrun } from '../kernel/errors.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { type AnyFunction, apply, getOwnPropertyDescriptor, getPrototypeOf } from '../kernel/primordials.js';
import { type Read, type Telling, isTest, keepProgramSources, mayTest } from './field-tests.js';
import { isUnrecognisedOverrun, markRecognised } from './recognition.js';

const { defineProperty } = Reflect;
const STACK_DEPTH = 20;
/** This file's own frames, and the one that called them. Every frame that is read costs time. */
const ASKER_DEPTH = 4;

/** Reflect reads a descriptor's fields through its prototype, which the program may have polluted. */
const define = (target: object, key: PropertyKey, descriptor: PropertyDescriptor): boolean =>
  defineProperty(target, key, { __proto__: null, configurable: true, ...descriptor } as PropertyDescriptor);

const assign = (target: object, key: string, value: unknown): boolean =>
  define(target, key, { value, writable: true, enumerable: true });

/** The script that is asking about this error, if its answer could change anything. */
function asker(error: unknown): string | undefined {
  if (!isOverrun(error) || !isUnrecognisedOverrun(error)) return undefined;
  const files = interrupt().stackFiles(ASKER_DEPTH);
  let at = 0;
  while (files[at] === __filename) at++;
  const file = files[at];
  // Node's `inspect` uses `instanceof` to name an object's class.
  return file === undefined || file.startsWith('node:internal/') || file.startsWith(ownCode) ? undefined : file;
}

/** Where `getter` was called from. Nothing if that is a built-in such as `JSON.stringify`. */
function placeOfRead(script: string, getter: AnyFunction): Read | undefined {
  const site = attempt(() => framesAbove(getter, 1)?.[0]);
  // `Error` may be frozen. A place that matches no source makes the whole file count.
  if (!site) return { script, offset: 0, column: 0 };
  if (!site.getFileName()) return undefined;
  // The site's own methods may have been corrected to leave the checkpoints out.
  const { getPosition, getColumnNumber } = getPrototypeOf(site) as NodeJS.CallSite;
  return { script, offset: apply(getPosition, site, []), column: apply(getColumnNumber, site, [])! };
}

function watchedField(telling: Telling): PropertyDescriptor {
  function get(this: object): string {
    const script = asker(this);
    const read = script !== undefined && placeOfRead(script, get);
    if (read && isTest(telling, read)) markRecognised(this);
    return telling.value;
  }
  function set(this: object, value: unknown): void {
    assign(this, telling.field, value);
  }
  return { get, set };
}

function watchedCode(value: string) {
  const telling: Telling = { field: 'code', value };
  return { telling, descriptor: { ...watchedField(telling), enumerable: true } };
}

const TIMEOUT_CODE = watchedCode('ERR_STANCHION_TIMEOUT');
const MEMORY_CODE = watchedCode('ERR_STANCHION_MEMORY');
const codeOf = (error: object): typeof TIMEOUT_CODE =>
  Object.hasOwn(error, 'limitBytes') ? MEMORY_CODE : TIMEOUT_CODE;
const printing = hiddenField<boolean>();

/** Makes `code` a plain field again, for Node's report of a crash, which prints no getter's value. */
export function stopWatching(error: object): boolean {
  const { telling, descriptor } = codeOf(error);
  return getOwnPropertyDescriptor(error, 'code')?.get === descriptor.get && assign(error, 'code', telling.value);
}

function print(this: object, depth: number, options: object): unknown {
  if (printing.get(this) || !stopWatching(this)) return this;
  printing.set(this, true);
  try {
    return inspect(this, { ...options, depth });
  } finally {
    printing.set(this, false);
    define(this, 'code', codeOf(this).descriptor);
  }
}

/** `code` is the error's own field. It becomes a getter only in a program that may test it. */
export function watchError(error: Overrun): void {
  const running = interrupt().stackFiles(STACK_DEPTH);
  const { telling, descriptor } = codeOf(error);
  if (
    mayTest(
      telling,
      running.filter((file) => !file.startsWith(ownCode)),
    )
  )
    define(error, 'code', descriptor);
}

function watchClass(Class: typeof TimeoutError | typeof MemoryError): void {
  const { prototype, name, [Symbol.hasInstance]: isInstance } = Class;
  define(Class, Symbol.hasInstance, {
    value: function hasInstance(this: Function, value: unknown): boolean {
      const answer = apply(isInstance, this, [value]);
      if (answer && asker(value) !== undefined) markRecognised(value as object);
      return answer;
    },
  });
  define(prototype, 'name', watchedField({ field: 'name', value: name }));
  define(prototype, inspect.custom, { value: print, writable: true });
  // A GraphQL executor reads this from an error as it lists it in `errors`, so its 200 does not hide the timeout.
  define(prototype, 'extensions', {
    get(this: object): void {
      if (asker(this) !== undefined) markRecognised(this);
    },
    set(this: object, value: unknown): void {
      assign(this, 'extensions', value);
    },
  });
}

export function installErrorWatch(): void {
  keepProgramSources();
  watchClass(TimeoutError);
  watchClass(MemoryError);
}
