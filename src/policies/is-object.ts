import { getPrototypeOf } from '../kernel/primordials.js';

export const isObject = (value: unknown): value is object =>
  typeof value === 'function' || (typeof value === 'object' && value !== null);

export const isPlain = (object: object): boolean => [Object.prototype, null].includes(getPrototypeOf(object));
