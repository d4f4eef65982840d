// What the functions of JavaScript and Node do, where a wrapper relies on them to test, convert or export a value.
import { isBuiltin } from 'node:module';
import { ANY, OBJECTS, Type, typeNamed, VIEWS } from '../flow/js-types.js';
import type { Machine } from './machine.js';
import {
  isCallable,
  itemsOf,
  known,
  list,
  type Opaque,
  opaque,
  partOf,
  type ScriptValue,
  thing,
  THROWN,
  UNDEFINED,
} from './values.js';

const CONSTANTS = new Map<string, ScriptValue>([
  ...['undefined', 'window', 'document', 'define', 'process.browser'].map((name) => [name, UNDEFINED] as const),
  ['process.platform', known('linux')],
  ['process.arch', known('x64')],
  ['NaN', known(NaN)],
  ['Infinity', known(Infinity)],
  ['Number.MAX_SAFE_INTEGER', known(Number.MAX_SAFE_INTEGER)],
]);

export const globalNamed = (name: string): ScriptValue => CONSTANTS.get(name) ?? opaque(OBJECTS, { name });

export function isPartOfNode({ name = '' }: Opaque): boolean {
  const root = name.split('.')[0]!;
  return root in globalThis || isBuiltin(root);
}

export function memberOfGlobal({ name }: Opaque, key: string): ScriptValue {
  if (key === 'length' || key === 'byteLength') return opaque(Type.number);
  if (name === 'process.env') return opaque(ANY, { usual: UNDEFINED });
  return name ? globalNamed(`${name}.${key}`) : opaque();
}

/** The functions whose result has one type, whatever they are given. */
const CONVERTERS: [RegExp, number][] = [
  [/^(String|JSON\.stringify|encodeURI\w*|path\.(join|resolve|dirname|basename|normalize)|util\.format)$/, Type.string],
  [/^(Number|(Number\.)?parse(Int|Float)|Math\.\w+|Buffer\.byteLength|Date\.now)$/, Type.number],
  [/^BigInt$/, Type.bigint],
  [/^Symbol(\.for)?$/, Type.symbol],
  [/^((safe-?|safer-)?buffer\.)?(Buffer(\.(from|alloc\w*|concat))?|Uint8Array(\.from)?)$/, Type.uint8Array],
  [/^(Big)?(Int|Uint|Float)\d+Array$/, Type.otherTypedArray],
  [/^ArrayBuffer$/, Type.arrayBuffer],
  [/^Array(\.of)?$/, Type.array],
];

/** The types that `instanceof name`, `isName(...)` and their like accept. */
export function typesOfClass(name: string): number | undefined {
  const last = /\w*$/.exec(name)![0];
  return last === 'Buffer'
    ? Type.uint8Array
    : last === 'View'
      ? VIEWS
      : /^(SafeInteger|Finite)$/.test(last)
        ? Type.number
        : typeNamed(last)?.mask;
}

/** Gives nothing for a function that the checker does not know. */
export function callBuiltIn(machine: Machine, name: string, args: ScriptValue[]): ScriptValue | undefined {
  const { trail } = machine;
  const [first = UNDEFINED, second = UNDEFINED, third = UNDEFINED] = args;
  const tested = /(?:^|\.)is([A-Z]\w*)$/.exec(name)?.[1];
  const types = tested && typesOfClass(tested);
  if (types) return known(trail.isOfType(first, types));
  if (/^(Number\.)?isNaN$/.test(name)) {
    trail.wish(first, { types: Type.number });
    return known(false);
  }
  const converted = CONVERTERS.find(([pattern]) => pattern.test(name))?.[1];
  if (converted) {
    // Each of them takes a string, and throws for some other values.
    if (converted !== Type.number)
      trail.wish(first, { types: /alloc|Array/.test(name) ? Type.number : Type.string | Type.uint8Array });
    return opaque(converted);
  }
  if (/^(assert(\.strict)?|nanoassert|(tiny-)?invariant)(\.ok)?$/.test(name)) {
    if (!trail.isTruthy(first)) throw THROWN;
    return UNDEFINED;
  }
  if (/^assert(\.strict)?\.(strictE|e)qual$/.test(name)) {
    if (!areEqual(machine, first, second)) throw THROWN;
    return UNDEFINED;
  }
  switch (name) {
    case 'Boolean':
      return known(trail.isTruthy(first));
    case 'Object.assign':
      for (const source of args.slice(1)) machine.copyProperties(first, source);
      return first;
    case 'Object.keys':
    case 'Object.getOwnPropertyNames':
      return first.kind === 'thing' ? list(machine.keysOf(first).map(known)) : opaque(Type.array);
    case 'Object.entries':
      return first.kind === 'thing'
        ? list(machine.keysOf(first).map((key) => list([known(key), machine.get(first, key)])))
        : opaque(Type.array);
    case 'Object.create':
      return thing(Type.otherObject, { prototype: first.kind === 'known' ? undefined : first });
    case 'Object.setPrototypeOf':
      machine.set(first, '__proto__', second);
      return first;
    case 'Object.freeze':
    case 'Object.seal':
    case 'Array.from':
    case 'Array.prototype.slice.call':
      return name.startsWith('Object') ? first : sliceOf(first, second);
    case 'Object.prototype.hasOwnProperty.call':
    case 'Object.hasOwn':
      return hasOwn(first, second);
    case 'Object.defineProperty':
      if (second.kind === 'known' && first.kind === 'thing' && third.kind === 'thing') {
        const [value, getter] = [third.properties.get('value'), third.properties.get('get')];
        if (value) machine.set(first, String(second.value), value);
        else if (getter) {
          first.properties.delete(String(second.value));
          machine.write((first.getters ??= new Map()), String(second.value), getter);
        }
      }
      return first;
    case 'inherits':
    case 'util.inherits':
      machine.set(machine.get(first, 'prototype'), '__proto__', machine.get(second, 'prototype'));
      return UNDEFINED;
    case 'util.deprecate':
      return first;
    case 'util.promisify':
      return thing(Type.function, {
        act: (self, given) => machine.call(first, self, [...given, opaque(Type.function)]),
      });
    case 'Promise':
    case 'process.nextTick':
    case 'setImmediate':
    case 'setTimeout':
      machine.runCallbacks([first], true);
      return opaque(name === 'Promise' ? Type.promise : ANY);
    default:
      return undefined;
  }
}

function sliceOf(array: ScriptValue, from: ScriptValue): ScriptValue {
  if (array.kind !== 'thing' || from.kind !== 'known') return opaque(Type.array);
  const isExact = array.properties.get('length')?.kind === 'known';
  return list(itemsOf(array).slice(Number(from.value ?? 0)), isExact ? undefined : opaque(Type.number));
}

const hasOwn = (object: ScriptValue, key: ScriptValue): ScriptValue =>
  object.kind === 'thing' && key.kind === 'known'
    ? known(object.properties.has(String(key.value)))
    : opaque(Type.boolean);

/** A method that functions, arrays, strings or all objects have. Gives nothing for any other. */
export function callMethodOfData(
  machine: Machine,
  object: ScriptValue,
  name: string,
  args: ScriptValue[],
): ScriptValue | undefined {
  const [first = UNDEFINED, ...rest] = args;
  const isGlobal = object.kind === 'opaque' && object.name !== undefined;
  if (isCallable(object) || (object.kind !== 'thing' && !isGlobal)) {
    if (name === 'call') return machine.call(object, first, rest);
    if (name === 'apply') return machine.call(object, first, itemsOf(rest[0]));
    if (name === 'bind')
      return thing(Type.function, { act: (_, given) => machine.call(object, first, [...rest, ...given]) });
  }
  if (isGlobal) return undefined;
  if (name === 'hasOwnProperty') return hasOwn(object, first);
  if (/^(toString|to(Lower|Upper)Case|trim|join)$/.test(name)) {
    machine.trail.wish(object, { types: name === 'join' ? Type.array : Type.string });
    return opaque(Type.string);
  }
  if (/^(forEach|map|every)$/.test(name) && isCallable(first)) {
    machine.trail.wish(object, { types: Type.array });
    const items = object.kind === 'input' ? [partOf(object, 0)] : itemsOf(object);
    const results = items.map((item, index) => machine.call(first, rest[0] ?? UNDEFINED, [item, known(index)]));
    return name === 'every' ? known(results.every((result) => machine.trail.isTruthy(result))) : list(results);
  }
  if (object.kind !== 'thing' || object.types !== Type.array) return undefined;
  if (name === 'slice') return sliceOf(object, first);
  // After any other method the checker no longer knows where the elements are.
  if (/^(push|pop|shift|unshift|splice|sort|reverse)$/.test(name))
    for (const key of ['length', ...machine.keysOf(object), String(itemsOf(object).length)])
      machine.set(object, key, opaque());
  return undefined;
}

const TYPEOF = new Map<unknown, number>([
  ...(['undefined', 'boolean', 'number', 'string', 'symbol', 'bigint', 'function'] as const).map(
    (name) => [name, Type[name]] as const,
  ),
  ['object', (OBJECTS & ~Type.function) | Type.null],
]);

export function areEqual({ trail }: Machine, left: ScriptValue, right: ScriptValue): boolean {
  const [value, other] = left.kind === 'known' ? [right, left] : [left, right];
  if (other.kind !== 'known')
    return value === other || (!(value.kind === 'thing' && other.kind === 'thing') && trail.guess());
  return value.kind === 'opaque' && value.typeOf
    ? trail.isOfType(value.typeOf, TYPEOF.get(other.value) ?? 0)
    : trail.equals(value, other);
}
