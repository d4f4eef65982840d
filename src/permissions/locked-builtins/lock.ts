// Locks the built-ins of this thread. Sealing stops members from being added or removed. Freezing would also stop swaps,
// but an inherited read-only member makes `mine.toString = ...` fail on every object. So each member becomes an accessor
// instead, whose setter tells a built-in from the program's own objects.
import { lookThrough } from '../../budgets/time/frames.js';
import { type AnyFunction, getOwnPropertyDescriptor, ownKeys } from '../../kernel/primordials.js';
import { staysData, staysUnsealed } from './targets.js';

const { defineProperty, set: assign } = Reflect;
/** An assignment that starts here finds no setter, so it gives its receiver an own property as usual. */
const NOTHING: object = Object.freeze(Object.create(null));

/** Is told of an assignment to a built-in, by the member's full name. It throws to refuse it. */
export type OnAssignment = (member: string, setter: AnyFunction) => void;

export const memberName = (owner: string, key: PropertyKey): string =>
  typeof key === 'symbol' ? `${owner}[${key.description}]` : `${owner}.${String(key).slice(0, 100)}`;

/** `targets` and their methods, with their names. */
export function withMethods(targets: Map<object, string>): Map<object, string> {
  const all = new Map(targets);
  for (const [target, name] of targets) {
    for (const key of ownKeys(target)) {
      const value: unknown = getOwnPropertyDescriptor(target, key)!.value;
      const isMethod = typeof value === 'function' && key !== 'constructor';
      if (isMethod && !all.has(value)) all.set(value, memberName(name, key));
    }
  }
  return all;
}

/**
 * Redefining a member turns some objects into hash tables, from which V8 inlines nothing. Sealing one in that state also
 * slows down the elements of all that inherit from it. A `for...in` loop has V8 undo that along the prototype chain.
 */
function restoreFastLayout(target: object): void {
  for (const _ in Object.create(target)) break;
}

/** Makes each member of `targets` tell of assignments to any of `builtins`. */
export function guardMembers(
  targets: Map<object, string>,
  builtins: Map<object, string>,
  onAssignment: OnAssignment,
): void {
  function guardMember(owner: object, key: PropertyKey, value: unknown): void {
    const get = (): unknown => value;
    function set(this: object, replacement: unknown): void {
      const name = builtins.get(this);
      if (name !== undefined) {
        if (replacement === value && this === owner) return;
        onAssignment(memberName(name, key), set);
        if (this === owner) return void defineProperty(owner, key, { value: replacement, writable: true });
      }
      assign(NOTHING, key, replacement, this);
    }
    // get-intrinsic, which many packages use, takes a getter for the built-in itself unless it has this field.
    get.originalValue = value;
    defineProperty(owner, key, { get, set });
  }

  lookThrough(__filename);
  for (const [target, name] of targets) {
    if (staysUnsealed(name)) continue;
    for (const key of ownKeys(target)) {
      const { value, writable, configurable } = getOwnPropertyDescriptor(target, key)!;
      if (writable && configurable && !staysData(name, key)) guardMember(target, key, value);
    }
    restoreFastLayout(target);
  }
}

export function seal(builtins: Map<object, string>): void {
  for (const [builtin, name] of builtins) if (!staysUnsealed(name)) Object.seal(builtin);
}
