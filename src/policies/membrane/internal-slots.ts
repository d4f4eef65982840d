// Lets the built-ins that need an object's internal slots take its proxy. Packages tell a Map by whether
// `Map.prototype.has.call(value)` throws, so without this they would take it for an empty object and say nothing.
import { disguise, wrap } from '../../host/wrap.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, getOwnPropertyDescriptor } from '../../kernel/primordials.js';
import { isObject } from '../is-object.js';
import { noteFirstMembrane } from './late-loading.js';
import { type Link, links } from './link.js';
import { findOriginalsWith, wrapTypeTests } from './type-tests.js';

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

/** Changes the built-ins for the whole thread, once. It must run before the library loads and keeps copies of them. */
export function seeThroughProxies(): void {
  if (isInstalled) return;
  isInstalled = true;
  wrapTypeTests();
  findOriginalsWith((value) => linkOf(value)?.original);
  const areLocked = !getOwnPropertyDescriptor(Map.prototype, 'has')?.writable;
  noteFirstMembrane(areLocked);
  if (areLocked) return;
  for (const [prototype, names] of BORROWED) for (const name of names) wrap(prototype, name, retrying, 'policies');
  wrap(Function.prototype, 'toString', forwarding, 'policies');
  for (const prototype of [Map.prototype, Set.prototype]) {
    wrap(prototype, 'forEach', forwarding, 'policies');
    const size = getOwnPropertyDescriptor(prototype, 'size')!.get!;
    Reflect.defineProperty(prototype, 'size', { get: disguise(retrying(size), size) });
  }
}
