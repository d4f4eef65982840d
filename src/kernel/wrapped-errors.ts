// Looks inside an error for the errors that it wraps. It runs no getter and no proxy trap.
import { types } from 'node:util';
import { getOwnPropertyDescriptor, getPrototypeOf, ownKeys } from './primordials.js';

const { isNativeError, isProxy } = types;
const { isArray } = Array;
const { hasOwn } = Object;
const errorPrototype = Error.prototype;
const objectPrototype = Object.prototype;

const MAX_DEPTH = 16;
/** Bounds the search of errors that hold long lists. */
const MAX_PROPERTIES = 2000;

/** Errors may refer to each other. A Set would rest on methods that the program can replace. */
interface Seen {
  value: object;
  earlier: Seen | undefined;
}

/** Libraries that predate classes make errors that only inherit from Error. */
function isError(value: object): boolean {
  if (isNativeError(value)) return true;
  for (let link = value; link !== null && !isProxy(link); link = getPrototypeOf(link)) {
    if (link === errorPrototype) return true;
  }
  return false;
}

function ownValue(holder: object, key: PropertyKey): unknown {
  // To describe `stack`, V8 may call the program's `Error.prepareStackTrace`.
  const property = key === 'stack' ? undefined : getOwnPropertyDescriptor(holder, key);
  return property && hasOwn(property, 'value') ? property.value : undefined;
}

/**
 * The first that `matches` among `thrown` and the errors inside it. Libraries agree on no name for the inner error
 * (`cause`, `errors`, `originalError`, `parent`), so any property counts. What `isOpaque` is not looked into.
 */
export function findWrapped(
  thrown: unknown,
  matches: (error: object) => boolean,
  isOpaque?: (error: object) => boolean,
): object | undefined {
  let propertiesLeft = MAX_PROPERTIES;
  let seen: Seen | undefined;

  function search(value: unknown, depth: number): object | undefined {
    if (typeof value !== 'object' || value === null) return undefined;
    if (matches(value)) return value;
    if (depth === MAX_DEPTH || isProxy(value) || isOpaque?.(value)) return undefined;
    const isList = isArray(value);
    if (!isList && !isError(value) && !(depth === 0 && getPrototypeOf(value) === objectPrototype)) return undefined;
    for (let link = seen; link; link = link.earlier) if (link.value === value) return undefined;
    seen = { value, earlier: seen };
    const keys = isList ? undefined : ownKeys(value);
    // A list of data is told by its first item, so that it cannot use up the search.
    if (isList && typeof ownValue(value, 0) !== 'object') return undefined;
    const { length } = keys ?? (value as unknown[]);
    for (let index = 0; index < length && propertiesLeft-- > 0; index++) {
      const found = search(ownValue(value, keys ? keys[index]! : index), depth + 1);
      if (found) return found;
    }
    return undefined;
  }

  return search(thrown, 0);
}
