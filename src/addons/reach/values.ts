// The values of a package's JavaScript, as far as they can be known without running it.
import type { Function as FunctionNode } from 'acorn';
import { ANY, Type } from '../flow/js-types.js';
import type { ArgumentPath } from '../flow/value.js';
import type { Routine } from '../syntax/tree.js';

export type Primitive = undefined | null | boolean | number | string;

export interface Known {
  kind: 'known';
  value: Primitive;
}

/** Something that the package's user passes. The path starts with the call's place in a chain, then the argument's. */
export interface Input {
  kind: 'input';
  path: ArgumentPath;
  parts: Map<string | number, Input>;
}

/** The result of code that is not followed. */
export interface Opaque {
  kind: 'opaque';
  types: number;
  /** For a global or a part of another package: `Buffer.isBuffer`, `util.inherits`. */
  name?: string;
  /** For an object's state: what it is right after the object is made. Other calls may have changed it. */
  usual?: Known;
  /** For the result of `typeof`: its operand. */
  typeOf?: ScriptValue;
}

/** An object, array or function that the package or its addon made. */
export interface Thing {
  kind: 'thing';
  types: number;
  properties: Map<string, ScriptValue>;
  prototype?: ScriptValue;
  getters?: Map<string, ScriptValue>;
  /** Whether it may have properties that the checker does not know of. */
  isOpen?: boolean;
  /** For an instance: the place in the chain of the call that made it. */
  madeInStep?: number;
  /** What calling it does: the package's code, a binding, or something that the checker knows by heart. */
  closure?: Closure;
  binding?: Routine;
  act?: (self: ScriptValue, args: ScriptValue[]) => ScriptValue;
  isClass?: boolean;
  /** For a class: runs its field initializers. */
  initialize?: (self: ScriptValue) => void;
}

export interface Closure {
  node: FunctionNode;
  scope: Scope;
}

export interface Scope {
  variables: Map<string, ScriptValue>;
  outer?: Scope;
  /** Set on the scope of a function or a module, where `var` declares. */
  isFunction?: boolean;
}

export type ScriptValue = Known | Input | Opaque | Thing;

export const known = (value: Primitive): Known => ({ kind: 'known', value });
export const UNDEFINED = known(undefined);
export const opaque = (types = ANY, fields?: Partial<Opaque>): Opaque => ({ kind: 'opaque', types, ...fields });
export const input = (path: ArgumentPath): Input => ({ kind: 'input', path, parts: new Map() });
export const thing = (types = Type.otherObject, fields?: Partial<Thing>): Thing => ({
  kind: 'thing',
  types,
  properties: new Map(),
  ...fields,
});

export function list(items: ScriptValue[], length: ScriptValue = known(items.length)): Thing {
  const array = thing(Type.array, { properties: new Map(items.map((item, index) => [String(index), item])) });
  array.properties.set('length', length);
  return array;
}

/** The elements of an array that the package made. Any other value gives one unknown element. */
export function itemsOf(value: ScriptValue | undefined): ScriptValue[] {
  if (value?.kind !== 'thing') return value && value.kind !== 'known' ? [opaque()] : [];
  const items: ScriptValue[] = [];
  for (let item; (item = value.properties.get(String(items.length)));) items.push(item);
  return items;
}

export function partOf(whole: Input, key: string | number): Input {
  const name = /^\d+$/.test(String(key)) ? Number(key) : key;
  if (!whole.parts.has(name)) whole.parts.set(name, input([...whole.path, name]));
  return whole.parts.get(name)!;
}

export const typeOfPrimitive = (value: Primitive): number =>
  value === null ? Type.null : Type[typeof value as 'string'];

export const isCallable = (value: ScriptValue | undefined): boolean =>
  value?.kind === 'thing' && (value.types & Type.function) !== 0;

/** JavaScript's `throw`, as it unwinds the checker's own stack. It is no Error, since a stack trace is slow to take. */
export const THROWN = Symbol('thrown');
/** The effort that one package may take is spent. */
export const EXHAUSTED = Symbol('exhausted');
