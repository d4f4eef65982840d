// Hands an owner on to timers and the callbacks of I/O. From Node 24, Node does all of that by itself, and only
// intervals and background loops need more. Async hooks would do it on older lines, but they slow down every promise.
import timers from 'node:timers';
import { nodeBinding } from '../host/bindings.js';
import { whenBuiltinLoads } from '../host/builtins.js';
import { nodeCarriesLocals } from '../host/continuation-local.js';
import { type Layer, wrap, wrapBuiltin } from '../host/wrap.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../kernel/primordials.js';
import { countCallbackRounds, countPromiseRounds } from './background-loops.js';
import { inheritedOwner, isOpen, runUnder, trackWithAsyncHooks } from './owner.js';
import { markTrail } from './trail.js';

/** Runs a callback from the event loop. The owner is out of force again by the time that Node reports a crash in it. */
export function runCallback(owner: Owner | null, callback: AnyFunction, self: unknown, args: unknown[]): unknown {
  let threw = true;
  try {
    const result = runUnder(owner, callback, self, args);
    threw = false;
    return result;
  } finally {
    if (threw) markTrail().callbackOwner = owner;
  }
}

/** Gives a callback that runs for the present owner. */
export function keepOwner<Callback>(callback: Callback): Callback {
  const owner = inheritedOwner();
  if (owner === undefined || typeof callback !== 'function') return callback;
  return function (this: unknown, ...args: unknown[]): unknown {
    return runCallback(owner, callback as AnyFunction, this, args);
  } as Callback;
}

const keepOwnerOfCallback: Layer = (schedule) =>
  function (this: unknown, ...args: unknown[]): unknown {
    if (args.length > 0) args[0] = keepOwner(args[0]);
    return apply(schedule, this, args);
  };

let interval: NodeJS.Timeout | undefined;

/** The owned interval whose callback is on the stack. */
export const runningInterval = (): NodeJS.Timeout | undefined => interval;

/** An interval that outlives its request is not that request's unfinished work, so from then on it belongs to nobody. */
const keepOwnerWhileOpen: Layer = (setInterval) =>
  function (this: unknown, ...args: unknown[]): unknown {
    const owner = inheritedOwner();
    const callback = args[0] as AnyFunction;
    if (owner === undefined || typeof callback !== 'function') return apply(setInterval, this, args);
    args[0] = function (this: NodeJS.Timeout, ...values: unknown[]): void {
      if (!isOpen(owner)) return void runCallback(null, callback, this, values);
      let threw = true;
      interval = timer;
      try {
        runCallback(owner, callback, this, values);
        threw = false;
      } finally {
        interval = undefined;
        if (threw) markTrail().interval = timer;
      }
    };
    const timer = apply(setInterval, this, args) as NodeJS.Timeout;
    return timer;
  };

function wrapTimer(name: 'setTimeout' | 'setInterval' | 'setImmediate', layer: Layer): void {
  const isShared = globalThis[name] === timers[name];
  wrapBuiltin(timers, name, layer);
  if (isShared) Reflect.set(globalThis, name, timers[name]);
  else wrapBuiltin(globalThis, name, layer);
}

/** The promise forms make their timers without `setTimeout`. */
function watchPromiseTimers(promises: typeof import('node:timers/promises')): void {
  wrapBuiltin(promises, 'setTimeout', countPromiseRounds);
  wrap(getPrototypeOf(promises.scheduler), 'wait', countPromiseRounds);
  wrapBuiltin(promises, 'setInterval', (next) => {
    return function (this: unknown, ...args: unknown[]): unknown {
      const ticks = apply(next, this, args) as object;
      if (inheritedOwner()) wrap(ticks, 'next', countPromiseRounds);
      return ticks;
    };
  });
}

type Classes = Record<string, { prototype: Record<string, AnyFunction> }>;

/** Those of the classes whose names end so. A regexp would change `RegExp.$1` for the code that is loading a module. */
const prototypesIn = (classes: Classes, endings: string[]): object[] =>
  Object.keys(classes).flatMap((name) => (endings.some((end) => name.endsWith(end)) ? [classes[name]!.prototype] : []));

/** Node starts an operation by making a native object, and putting the callback into one field of it. */
function keepOwnerOfField(classes: Classes, endings: string[], field: string): void {
  function set(this: object, callback: unknown): void {
    defineProperty(this, field, { value: keepOwner(callback), writable: true, enumerable: true, configurable: true });
  }
  for (const prototype of prototypesIn(classes, endings)) defineProperty(prototype, field, { set, configurable: true });
}

/** A compressor takes its callback among the arguments of `init`. */
function followCompressors(): void {
  const classes = nodeBinding<Classes>('zlib');
  const names = ['Zlib', 'BrotliEncoder', 'BrotliDecoder', 'ZstdCompress', 'ZstdDecompress'];
  keepOwnerOfField(classes, names, 'onerror');
  for (const prototype of prototypesIn(classes, names)) {
    wrap(prototype, 'init', (init) => {
      return function (this: unknown, ...args: unknown[]): unknown {
        return apply(init, this, args.map(keepOwner));
      };
    });
  }
}

function followInputAndOutput(): void {
  keepOwnerOfField(nodeBinding('fs'), ['FSReqCallback'], 'oncomplete');
  whenBuiltinLoads('internal/dns/utils', () => keepOwnerOfField(nodeBinding('cares_wrap'), ['ReqWrap'], 'oncomplete'));
  whenBuiltinLoads('internal/crypto/util', () => keepOwnerOfField(nodeBinding('crypto'), ['Job'], 'ondone'));
  whenBuiltinLoads('zlib', followCompressors);
  // Only async hooks can follow an owner into the callback of an addon, so they wait for the first one.
  wrapBuiltin(process, 'dlopen', (next) => {
    return function (this: unknown, ...args: unknown[]): unknown {
      trackWithAsyncHooks();
      return apply(next, this, args);
    };
  });
}

export function followOwners(): void {
  wrapTimer('setInterval', keepOwnerWhileOpen);
  wrapTimer('setTimeout', countCallbackRounds);
  whenBuiltinLoads('timers/promises', watchPromiseTimers);
  if (nodeCarriesLocals) return;
  wrapTimer('setTimeout', keepOwnerOfCallback);
  wrapTimer('setImmediate', keepOwnerOfCallback);
  wrapBuiltin(globalThis, 'queueMicrotask', keepOwnerOfCallback);
  // Node's --permission puts the bindings out of reach.
  if (process.permission) trackWithAsyncHooks();
  else followInputAndOutput();
}
