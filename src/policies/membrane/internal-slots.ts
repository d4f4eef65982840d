// Lets the built-ins that need an object's internal slots take its proxy. Packages tell a Map by whether
// `Map.prototype.has.call(value)` throws, so without this they would take it for an empty object and say nothing.
import { readFileSync } from 'node:fs';
import { types } from 'node:util';
import { isProgram } from '../../host/native.js';
import { disguise, unguarded, wrap } from '../../host/wrap.js';
import { warn } from '../../kernel/events.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, getOwnPropertyDescriptor } from '../../kernel/primordials.js';
import { printable } from '../../kernel/printable.js';
import { isObject } from '../is-object.js';
import { type Link, links } from './link.js';
import { DEEP_EQUAL, findOriginalsWith, wrapTypeTests } from './type-tests.js';

/** What is left out throws a TypeError for a proxy. Replacing an adder or an iterator would cost V8 its fast paths. */
const BORROWED: [prototype: object, names: string[]][] = [
  [Map.prototype, ['has', 'get', 'delete', 'clear']],
  [Set.prototype, ['has', 'delete', 'clear']],
  [WeakMap.prototype, ['has', 'get', 'delete']],
  [WeakSet.prototype, ['has', 'delete']],
  [WeakRef.prototype, ['deref']],
  [FinalizationRegistry.prototype, ['unregister']],
];

const linkOf = (value: unknown): Link | undefined => (isObject(value) ? links.get(value) : undefined);

/** The built-in behind each stand-in, whose text `toString` gives in its place. */
const builtins = hiddenField<AnyFunction>();

/** Tries the built-in first, so that a real Map pays for no look-up. It is for methods that run no other code. */
function retrying(builtin: AnyFunction): AnyFunction {
  const { method } = {
    method(this: unknown, argument?: unknown): unknown {
      try {
        return apply(builtin, this, [argument]);
      } catch (error) {
        const link = linkOf(this);
        if (!link) throw error;
        return link.borrow(method, [argument]);
      }
    },
  };
  builtins.set(method, builtin);
  return method;
}

function forwarding(builtin: AnyFunction): AnyFunction {
  const { method } = {
    method(this: unknown, ...args: unknown[]): unknown {
      const link = linkOf(this);
      return link ? link.borrow(method, args) : apply(builtin, (isObject(this) && builtins.get(this)) || this, args);
    },
  };
  builtins.set(method, builtin);
  return method;
}

let isInstalled = false;
let suspects: readonly string[] = [];

/** Changes the built-ins for the whole thread, once. It must run before the library loads and keeps copies of them. */
export function seeThroughProxies(): void {
  if (isInstalled) return;
  isInstalled = true;
  suspects = wrapTypeTests().filter(isProgram);
  findOriginalsWith((value) => linkOf(value)?.original);
  for (const [prototype, names] of BORROWED) for (const name of names) wrap(prototype, name, retrying, 'policies');
  wrap(Function.prototype, 'toString', forwarding, 'policies');
  for (const prototype of [Map.prototype, Set.prototype]) {
    wrap(prototype, 'forEach', forwarding, 'policies');
    const size = getOwnPropertyDescriptor(prototype, 'size')!.get!;
    Reflect.defineProperty(prototype, 'size', { get: disguise(retrying(size), size) });
  }
}

function keepsTypeTests(file: string): boolean {
  if (file === DEEP_EQUAL) return true;
  try {
    const source = unguarded(readFileSync)(file, 'latin1');
    return /\btypes\b/.test(source) && /\bis(?:Map|Set)\b/.test(source);
  } catch {
    // A loader may have made the module up, or a deploy may have removed its file.
    return false;
  }
}

/** Nothing can reach a test that a package took before Stanchion loaded, so the program is told when one matters. */
export function warnOfEarlierTypeTests(original: object, library: string): void {
  if (suspects.length === 0 || !(types.isMap(original) || types.isSet(original))) return;
  const file = suspects.find(keepsTypeTests);
  suspects = [];
  if (file === undefined) return;
  warn(
    'STANCHION_MEMBRANE_LOADED_LATE',
    `${printable(file)} was loaded before Stanchion, so it may take a Map or Set from ${library} for an empty object. ` +
      'Start the program with `stanchion run`, or with `node --require stanchion`.',
  );
}
