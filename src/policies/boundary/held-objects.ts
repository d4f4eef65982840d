import { types } from 'node:util';
import { ownValue } from '../builtin-classes.js';
import { isObject } from '../is-object.js';

/** How many values of one object are searched, so that passing bulk data stays cheap. */
const BREADTH = 64;

/** The objects in an object's public data properties. Finding them runs none of its code. */
export function heldObjects(object: object): object[] {
  if (ArrayBuffer.isView(object) || types.isProxy(object)) return [];
  if (Array.isArray(object)) return Array.prototype.slice.call(object, 0, BREADTH).filter(isObject);
  const keys = Object.keys(object);
  const held: object[] = [];
  for (let index = 0; index < keys.length && index < BREADTH; index++) {
    const value = keys[index]![0] === '_' ? undefined : ownValue(object, keys[index]!);
    if (isObject(value)) held.push(value);
  }
  return held;
}
