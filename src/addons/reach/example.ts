// Writes down arguments, as JavaScript, that meet a set of wishes.
import { startsWith } from '../flow/call-shape.js';
import { ANY, NULLISH, Type } from '../flow/js-types.js';
import type { ArgumentPath } from '../flow/value.js';
import { isWithin, type Wish } from './trail.js';

/** No value that the checker can write meets the wishes. */
export class Unmet extends Error {}

const JSON_TYPES = NULLISH | Type.boolean | Type.number | Type.string | Type.array | Type.otherObject;
/** A small integer comes first: V8 keeps it in the handle itself, so reading it as anything else is surest to crash. */
const PREFERRED = [
  'number',
  'string',
  'otherObject',
  'uint8Array',
  'function',
  'array',
  'boolean',
  'null',
  'otherTypedArray',
  'arrayBuffer',
  'bigint',
  'undefined',
] as const;
const [MOST_ARGUMENTS, LONGEST_ARRAY, LONGEST_BUFFER] = [16, 16, 1 << 20];

export class Example {
  constructor(
    private readonly wishes: Wish[],
    /** The value that has to be plain JSON. */
    private readonly culprit: ArgumentPath | undefined,
  ) {}

  private at(path: ArgumentPath): Wish[] {
    return this.wishes.filter((wish) => wish.path.length === path.length && startsWith(wish.path, path));
  }

  private keysUnder(path: ArgumentPath): (string | number)[] {
    const inner = this.wishes.filter((wish) => wish.path.length > path.length && startsWith(wish.path, path));
    return [...new Set(inner.map((wish) => wish.path[path.length]!))];
  }

  private typesAt(path: ArgumentPath): number {
    return this.at(path).reduce((all, { types = ANY }) => all & types, ANY);
  }

  /** Whether leaving the value out meets every wish. */
  private isOptional(path: ArgumentPath): boolean {
    const isWanted =
      this.at(path).some(({ limit, twist, equals, isTruthy }) => limit ?? twist ?? equals ?? isTruthy ?? false) ||
      this.at(path).some(({ twist }) => twist === 0);
    const isCulprit = this.culprit !== undefined && startsWith(this.culprit, path);
    return (this.typesAt(path) & Type.undefined) !== 0 && !isWanted && !isCulprit && this.keysUnder(path).length === 0;
  }

  /** The first of `preferred`, or else a number beside one of the limits, that meets the wishes and `fits`. */
  private numberAt(
    path: ArgumentPath,
    preferred: number,
    fits: (number: number) => boolean = () => true,
  ): number | undefined {
    const wishes = this.at(path);
    const exact = wishes.find(({ twist }) => typeof twist === 'number')?.twist as number | undefined;
    const near = wishes.flatMap(({ limit }) => (limit ? [limit.constant, limit.constant + 1, limit.constant - 1] : []));
    return (exact === undefined ? [preferred, ...near, 0] : [exact]).find(
      (number) =>
        fits(number) &&
        wishes.every(
          ({ limit, isTruthy = Boolean(number) }) =>
            isTruthy === Boolean(number) && (!limit || isWithin(number, limit)),
        ),
    );
  }

  /** The arguments of the call at this place in the chain, or the elements of an array. */
  listAt(path: ArgumentPath, most = MOST_ARGUMENTS): string {
    const needed = this.keysUnder(path).filter(
      (key) => typeof key === 'number' && !this.isOptional([...path, key]),
    ) as number[];
    const least = Math.max(-1, ...needed) + 1;
    const count = this.numberAt(
      [...path, 'length'],
      least,
      (number) => Number.isInteger(number) && number >= least && number <= most,
    );
    if (count === undefined) throw new Unmet();
    return Array.from({ length: count }, (_, index) => this.valueAt([...path, index])).join(', ');
  }

  private valueAt(path: ArgumentPath): string {
    const wishes = this.at(path);
    const isCulprit = path.length === this.culprit?.length && startsWith(path, this.culprit);
    const types = this.typesAt(path) & (isCulprit ? JSON_TYPES : ANY);
    const equals = wishes.find((wish) => wish.equals)?.equals;
    if (equals && !wishes.some(({ twist }) => twist !== undefined) && types) return JSON.stringify(equals.value);
    for (const type of equals ? [] : PREFERRED) {
      const text = types & Type[type] ? this.valueOfType(type, path) : undefined;
      if (text !== undefined) return text;
    }
    throw new Unmet();
  }

  private valueOfType(type: (typeof PREFERRED)[number], path: ArgumentPath): string | undefined {
    const [wishes, keys] = [this.at(path), this.keysUnder(path)];
    const isUnconvertible = wishes.some(({ twist }) => twist === 'unconvertible');
    const isFalsy = wishes.some(({ isTruthy }) => isTruthy === false);
    const named = keys.filter((key) => key !== 'length' && key !== 'byteLength' && !this.isOptional([...path, key]));
    const isIndexed = named.some((key) => typeof key === 'number');
    if (type === 'otherObject') {
      const entries = keys
        .filter((key) => !this.isOptional([...path, key]))
        .map((key) => `${JSON.stringify(String(key))}:${this.valueAt([...path, key])}`);
      return isIndexed && this.typesAt(path) & Type.array
        ? undefined
        : `{${[...entries, ...(isUnconvertible ? ['"toString":1'] : [])].join(',')}}`;
    }
    if (type === 'array' && named.every((key) => typeof key === 'number'))
      return isUnconvertible
        ? keys.length === 0
          ? '[{"toString":1}]'
          : undefined
        : `[${this.listAt(path, LONGEST_ARRAY)}]`;
    if (isUnconvertible || named.length > 0) return undefined;
    if (type === 'number')
      return keys.some((key) => !this.isOptional([...path, key])) ? undefined : this.numberAt(path, 1)?.toString();
    if (wishes.some(({ twist, limit }) => twist !== undefined || limit?.holds)) return undefined;
    const size = this.numberAt(
      [...path, keys.includes('byteLength') ? 'byteLength' : 'length'],
      isFalsy ? 0 : type === 'string' ? 1 : 8,
      (number) => Number.isInteger(number) && number >= 0 && number <= LONGEST_BUFFER,
    );
    if (size === undefined) return undefined;
    const samples = {
      string: size > 8 ? `"a".repeat(${size})` : `"${'a'.repeat(size)}"`,
      uint8Array: `Buffer.alloc(${size})`,
      otherTypedArray: `new Float64Array(${size})`,
      arrayBuffer: `new ArrayBuffer(${size})`,
      function: '() => {}',
      boolean: String(!isFalsy),
      bigint: isFalsy ? '0n' : '1n',
      null: 'null',
      undefined: 'undefined',
      array: undefined,
    };
    return samples[type];
  }
}
