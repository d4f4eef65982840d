// A dependency can add properties to Object.prototype, and delete or replace the methods of built-ins. Node survives
// most of that, because its own code uses copies that it took at start-up. So does Stanchion's, but nobody has to write
// it that way: the build (scripts/build/harden) turns `list.at(-1)` into `ArrayPrototypeAt(list, -1)`, and so on.
//
// This file holds what the rewritten code calls, and no source file imports it. The build appends one line for each
// built-in that is in use and needs no special care. The file itself is not rewritten, so its functions may use only
// what it captures as it loads. Each first checks that nothing was tampered with, which costs a few loads.
import type { AnyFunction } from './primordials.js';

const { Array, Map, Promise, Proxy, RegExp, Set, WeakMap, WeakSet } = globalThis;
const { apply, ownKeys } = Reflect;
const { assign, create, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, hasOwn, setPrototypeOf } = Object;
const { isArray } = Array;
const { isView } = ArrayBuffer;
const { iterator, match, matchAll, replace, search, species, split } = Symbol;
const { bind, call } = Function.prototype;

type Members = Record<PropertyKey, unknown>;

/** Turns a method into a function that takes the receiver first. V8 compiles the call as it would the method's. */
export const uncurry = bind.bind(call) as (method: unknown) => AnyFunction;

export const ObjectConstructor = Object;

// Properties that were added to Object.prototype

const objectPrototype = Object.prototype as Members;
const standardKeys: Members = create(null);
for (const key of ownKeys(objectPrototype)) standardKeys[key] = true;
const nothing: Members = Object.freeze(create(null));

/** Whether `object[key]` would find something that was added to Object.prototype. */
function inheritsPollution(object: unknown, key: PropertyKey): boolean {
  if (!(key in objectPrototype) || key in standardKeys || object === undefined) return false;
  let holder = object;
  while (holder !== null && !hasOwn(holder as object, key)) holder = getPrototypeOf(holder);
  return holder === objectPrototype;
}

/** The object to read the optional property `key` from. */
export const unpolluted = (object: unknown, key: PropertyKey): unknown =>
  inheritsPollution(object, key) ? nothing : object;

/** The object to destructure the optional properties `keys` from. */
export function unpollutedView(object: object, keys: string[]): object {
  for (let index = 0; index < keys.length; index++) {
    if (!inheritsPollution(object, keys[index]!)) continue;
    return createProxy(object, { get: (_, key) => lookUp(object as Members, key) });
  }
  return object;
}

/** Prepares for `object[key] ??= value`. */
export function shadowPollution(object: object, key: PropertyKey): object {
  if (!inheritsPollution(object, key)) return object;
  return ObjectDefineProperty(object, key, { value: undefined, writable: true, enumerable: true, configurable: true });
}

export const lookUp = (object: Members, key: PropertyKey): unknown =>
  inheritsPollution(object, key) ? undefined : object[key];

export const hasProperty = (key: PropertyKey, object: object): boolean =>
  key in object && !inheritsPollution(object, key);

export const elementAt = (list: ArrayLike<unknown>, index: number): unknown =>
  index >= 0 && index < list.length ? list[index] : undefined;

/** The keys of a `for...in` loop. */
export function enumerableKeys(object: object): Iterable<string> {
  const keys: string[] = [];
  for (const key in object) if (!inheritsPollution(object, key)) push(keys, key);
  return iterable(keys);
}
const push = uncurry(Array.prototype.push);

// V8 reads property descriptors and a proxy's traps through their prototypes.

export function ownDescriptor<Descriptor>(descriptor: Descriptor): Descriptor {
  const isPolluted =
    'get' in objectPrototype ||
    'set' in objectPrototype ||
    'value' in objectPrototype ||
    'writable' in objectPrototype ||
    'enumerable' in objectPrototype ||
    'configurable' in objectPrototype;
  return isPolluted && descriptor ? assign(create(null), descriptor) : descriptor;
}

const { defineProperty: tryToDefine, getOwnPropertyDescriptor: describeStrictly } = Reflect;

export const ObjectDefineProperty = (object: object, key: PropertyKey, descriptor: PropertyDescriptor): object =>
  defineProperty(object, key, ownDescriptor(descriptor));
export const ReflectDefineProperty = (object: object, key: PropertyKey, descriptor: PropertyDescriptor): boolean =>
  tryToDefine(object, key, ownDescriptor(descriptor));
export const ObjectGetOwnPropertyDescriptor = (object: object, key: PropertyKey): unknown =>
  ownDescriptor(getOwnPropertyDescriptor(object, key));
export const ReflectGetOwnPropertyDescriptor = (object: object, key: PropertyKey): unknown =>
  ownDescriptor(describeStrictly(object, key));

export function ObjectDefineProperties(object: object, descriptors: Record<PropertyKey, PropertyDescriptor>): object {
  for (const key of iterable(ownKeys(descriptors))) ObjectDefineProperty(object, key, descriptors[key]!);
  return object;
}

/** A proxy outlives its creation, so its handler always loses Object.prototype. */
export function createProxy(target: object, handler: ProxyHandler<object>): object {
  for (let link: object | null = handler; link !== null; link = getPrototypeOf(link)) {
    if (getPrototypeOf(link) === objectPrototype) setPrototypeOf(link, null);
  }
  return new Proxy(target, handler);
}

/** Stands in for `Object` in the lines that the TypeScript compiler adds to each file. */
export const CompilerObject = {
  __proto__: Object,
  create,
  defineProperty: ObjectDefineProperty,
  getOwnPropertyDescriptor: ObjectGetOwnPropertyDescriptor,
  getOwnPropertyNames: Object.getOwnPropertyNames,
  hasOwn,
  prototype: objectPrototype,
};

// Iteration

const iteratorPrototypeOf = (items: Iterable<unknown>): Members => getPrototypeOf(items[Symbol.iterator]());
const arrayPrototype = Array.prototype as unknown as Members;
const typedArrayPrototype: Members = getPrototypeOf(Uint8Array.prototype);
const mapPrototype = Map.prototype as unknown as Members;
const setPrototype = Set.prototype as unknown as Members;
const arrayIterators = iteratorPrototypeOf([]);
const mapIterators = iteratorPrototypeOf(new Map());
const setIterators = iteratorPrototypeOf(new Set());
const allIterators: Members = getPrototypeOf(arrayIterators);
const { [iterator]: arrayValues } = arrayPrototype;
const { [iterator]: typedArrayValues } = typedArrayPrototype;
const { [iterator]: mapEntries } = mapPrototype;
const { [iterator]: setValues } = setPrototype;
const { [iterator]: itself } = allIterators;
const { next: nextInArray } = arrayIterators;
const { next: nextInMap } = mapIterators;
const { next: nextInSet } = setIterators;

/** What to loop over, spread or destructure in place of `source`. */
export function iterable<Item>(source: Iterable<Item>): Iterable<Item> {
  const isIntact =
    arrayPrototype[iterator] === arrayValues &&
    typedArrayPrototype[iterator] === typedArrayValues &&
    mapPrototype[iterator] === mapEntries &&
    setPrototype[iterator] === setValues &&
    allIterators[iterator] === itself &&
    arrayIterators.next === nextInArray &&
    mapIterators.next === nextInMap &&
    setIterators.next === nextInSet &&
    arrayIterators.return === undefined;
  return isIntact ? source : iterateWithCopies(source);
}

function iterateWithCopies<Item>(source: Iterable<Item>): Iterable<Item> {
  if (typeof source !== 'object' || source === null) return source;
  let kind: unknown = getPrototypeOf(source);
  const isList = isArray(source) || isView(source);
  const start = isList ? arrayValues : kind === mapPrototype ? mapEntries : kind === setPrototype && setValues;
  const cursor: object = start ? apply(start as AnyFunction, source, []) : source;
  kind = getPrototypeOf(cursor);
  const next =
    kind === arrayIterators ? nextInArray : kind === mapIterators ? nextInMap : kind === setIterators && nextInSet;
  if (!next) return source;
  const steps = { __proto__: null, next: () => apply(next as AnyFunction, cursor, []) };
  return { [iterator]: () => steps } as unknown as Iterable<Item>;
}

// The constructors of collections fill them through whatever `set` or `add` is on the prototype by then.

function filledWithEntries(Kind: new () => object): (entries?: Iterable<[unknown, unknown]>) => object {
  const set = uncurry(Kind.prototype.set);
  return (entries) => {
    const map = new Kind();
    for (const entry of iterable(entries ?? [])) set(map, entry[0], entry[1]);
    return map;
  };
}

function filledWithItems(Kind: new () => object): (items?: Iterable<unknown>) => object {
  const add = uncurry(Kind.prototype.add);
  return (items) => {
    const set = new Kind();
    for (const item of iterable(items ?? [])) add(set, item);
    return set;
  };
}

export const createMap = filledWithEntries(Map);
export const createWeakMap = filledWithEntries(WeakMap);
export const createSet = filledWithItems(Set);
export const createWeakSet = filledWithItems(WeakSet);

// Every use of a regular expression goes through RegExp.prototype, even from a captured method.

const regExpPrototype = RegExp.prototype as unknown as Members;
const regExpMembers = Object.getOwnPropertyDescriptors(regExpPrototype);
const { exec, [match]: matcher, [matchAll]: allMatcher, [replace]: replacer } = regExpPrototype;
const { [search]: searcher, [split]: splitter } = regExpPrototype;
const flagged = /./gimsuy;
let privatePrototype: object | undefined;

export const RegExpPrototypeExec = uncurry(exec);
export const RegExpPrototypeTest = (pattern: RegExp, text: string): boolean =>
  RegExpPrototypeExec(pattern, text) !== null;

/** What to give a method of strings in place of `pattern`. */
export function intactRegExp(pattern: RegExp): RegExp {
  const isIntact =
    regExpPrototype.exec === exec &&
    regExpPrototype.constructor === RegExp &&
    regExpPrototype[match] === matcher &&
    regExpPrototype[matchAll] === allMatcher &&
    regExpPrototype[replace] === replacer &&
    regExpPrototype[search] === searcher &&
    regExpPrototype[split] === splitter &&
    flagged.flags === 'gimsuy';
  return isIntact ? pattern : copyRegExp(pattern);
}

function copyRegExp(pattern: RegExp, flags?: string): RegExp {
  if (!privatePrototype) {
    privatePrototype = ObjectDefineProperties(create(null), regExpMembers);
    ObjectDefineProperty(privatePrototype, 'constructor', { value: { [species]: copyRegExp } });
  }
  return setPrototypeOf(new RegExp(pattern, flags), privatePrototype);
}

// `catch` and `finally` call whatever `then` is by then. A promise of another class keeps its own methods.

const promisePrototype = Promise.prototype;
const then = uncurry(promisePrototype.then);
const isPlainPromise = (promise: object): boolean => getPrototypeOf(promise) === promisePrototype;

export const PromiseResolve: AnyFunction = Promise.resolve.bind(Promise);

export const PromisePrototypeThen = (promise: Promise<unknown>, done?: AnyFunction, failed?: AnyFunction): unknown =>
  isPlainPromise(promise) ? then(promise, done, failed) : promise.then(done, failed);

export const PromisePrototypeCatch = (promise: Promise<unknown>, failed: AnyFunction): unknown =>
  isPlainPromise(promise) ? then(promise, undefined, failed) : promise.catch(failed);

export const PromisePrototypeFinally = (promise: Promise<unknown>, cleanUp: () => unknown): unknown =>
  isPlainPromise(promise) ? awaitAndCleanUp(promise, cleanUp) : promise.finally(cleanUp);

async function awaitAndCleanUp(promise: Promise<unknown>, cleanUp: () => unknown): Promise<unknown> {
  try {
    return await promise;
  } finally {
    await cleanUp();
  }
}

// Conversion to text

const errorPrototype = Error.prototype;
const { toString: errorToString } = errorPrototype;
const isPrototypeOf = uncurry(Object.prototype.isPrototypeOf);
const { join: arrayJoin, toString: arrayToString } = Array.prototype;

/** What to put in a template, or give to `String`, in place of a value that may be an error or an array. */
export function convertible(value: unknown): unknown {
  if (errorPrototype.toString !== errorToString && isPrototypeOf(errorPrototype, value))
    return apply(errorToString, value, []);
  const arraysAreIntact = arrayPrototype.toString === arrayToString && arrayPrototype.join === arrayJoin;
  return !arraysAreIntact && isArray(value) ? apply(arrayJoin, value, []) : value;
}

/** For a call in an optional chain: `text?.trim()` becomes `boundTo(text, StringPrototypeTrim)?.()`. */
export function boundTo(receiver: unknown, method: AnyFunction): AnyFunction | undefined {
  if (receiver === undefined || receiver === null) return undefined;
  // Binding a function that is itself bound takes V8 about a microsecond, and this closure next to nothing.
  return (...args) => {
    if (args.length === 0) return method(receiver);
    if (args.length === 1) return method(receiver, args[0]);
    if (args.length === 2) return method(receiver, args[0], args[1]);
    return apply(bindFirst(method, undefined, receiver), undefined, args);
  };
}
const bindFirst = uncurry(bind);
