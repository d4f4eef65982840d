// Each shape both reads a part of stanchion.json and describes it in JSON Schema, so the two cannot drift.
import { resolve } from 'node:path';
import type { Node, NodeType } from 'jsonc-parser';
import { DURATION_PATTERN, durationAdvice, parseBudget, parseDuration } from './duration.js';
import { SIZE_PATTERN, parseSize, sizeAdvice } from './size.js';
import { suggest } from './suggest.js';

export interface Place {
  /** The dotted key, such as `timeouts.callback`. */
  key: string;
  /** Where relative paths start. */
  folder: string;
  /** Throws an error that gives the file, line and column of `node`. */
  reject(node: Node, problem: string): never;
}

export interface Shape<Value> {
  types: NodeType[];
  /** Completes "must be …". */
  expected: string;
  schema: Record<string, unknown>;
  /** Gets only nodes of one of `types`. */
  convert(node: Node, place: Place): Value;
}

/** Takes the words that follow the name of a setting. */
export type Reject = (problem: string) => never;

export type ValueOf<S> = S extends Shape<infer Value> ? Value : never;

/** A name with no version, path or wildcard. Generated folders such as `.prisma` count as packages. */
export const isPackageName = (name: string): boolean => /^(@[^\s/\\@*:,]+\/)?(?!\.\.?$)[^\s/\\@*:,]+$/.test(name);

export const quote = (value: unknown): string => JSON.stringify(value).slice(0, 80);

export function read<Value>(shape: Shape<Value>, node: Node, place: Place): Value {
  if (shape.types.includes(node.type)) return shape.convert(node, place);
  const found = node.type === 'object' ? 'an object' : node.type === 'array' ? 'a list' : quote(node.value);
  return place.reject(node, `${place.key || 'The file'} must be ${shape.expected}, not ${found}.`);
}

function* entries(node: Node, place: Place): Generator<[name: string, key: Node, value: Node, place: Place]> {
  const seen = new Set<string>();
  for (const property of node.children ?? []) {
    const [key, value] = property.children as [Node, Node];
    const name = key.value as string;
    if (seen.has(name)) place.reject(key, `${quote(name)} appears twice. Merge the two, or remove one.`);
    seen.add(name);
    yield [name, key, value, { ...place, key: place.key ? `${place.key}.${name}` : name }];
  }
}

/** An object with known keys, all optional. */
export function object<Fields extends Record<string, Shape<unknown>>>(
  fields: Fields,
): Shape<{ [Name in keyof Fields]?: ValueOf<Fields[Name]> }> {
  const properties = Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field.schema]));
  return {
    types: ['object'],
    expected: 'an object',
    schema: { type: 'object', properties, additionalProperties: false },
    convert(node, place) {
      const result = Object.create(null);
      for (const [name, key, value, inner] of entries(node, place)) {
        if (!Object.hasOwn(fields, name)) {
          place.reject(key, `Unknown key ${quote(inner.key)}. ${suggest(name, Object.keys(fields))}`);
        }
        result[name] = read(fields[name]!, value, inner);
      }
      return result;
    },
  };
}

/** An object whose keys the user chooses. */
export function record<Value>(values: Shape<Value>): Shape<Map<string, Value>> {
  return {
    types: ['object'],
    expected: 'an object',
    schema: { type: 'object', additionalProperties: values.schema },
    convert: (node, place) =>
      new Map(Array.from(entries(node, place), ([name, , value, inner]) => [name, read(values, value, inner)])),
  };
}

export function list<Value>(items: Shape<Value>): Shape<Value[]> {
  return {
    types: ['array'],
    expected: 'a list in [brackets]',
    schema: { type: 'array', items: items.schema },
    convert: (node, place) =>
      (node.children ?? []).map((item, index) => read(items, item, { ...place, key: `${place.key}[${index}]` })),
  };
}

/** One of two shapes, told apart by JSON type. */
export function either<A, B>(first: Shape<A>, second: Shape<B>): Shape<A | B> {
  return {
    types: [...first.types, ...second.types],
    expected: `${first.expected}, or ${second.expected}`,
    schema: { anyOf: [first.schema, second.schema] },
    convert: (node, place) => (first.types.includes(node.type) ? first : second).convert(node, place),
  };
}

/** Checks or converts a value further. */
export function refine<From, To>(
  shape: Shape<From>,
  convert: (value: From, reject: Reject, place: Place) => To,
): Shape<To> {
  return {
    ...shape,
    convert: (node, place) =>
      convert(shape.convert(node, place), (problem) => place.reject(node, `${place.key} ${problem}`), place),
  };
}

export function described<Value>(description: string, shape: Shape<Value>): Shape<Value> {
  return { ...shape, schema: { description, ...shape.schema } };
}

function scalar<Value>(type: NodeType, expected: string, schema: object = { type }): Shape<Value> {
  return { types: [type], expected, schema: { ...schema }, convert: (node) => node.value as Value };
}

export const boolean = scalar<boolean>('boolean', 'true or false (without quotes)');
export const text = scalar<string>('string', 'text in "quotes"');

/** An absolute path. */
export const path = refine(text, (value, reject, { folder }) =>
  value === '' || value.includes('\0') ? reject('must be a path, such as "./data".') : resolve(folder, value),
);

export function integer(minimum: number, maximum: number): Shape<number> {
  const expected = `a whole number from ${minimum} to ${maximum}`;
  return refine(scalar<number>('number', expected, { type: 'integer', minimum, maximum }), (value, reject) =>
    Number.isInteger(value) && value >= minimum && value <= maximum ? value : reject(`must be ${expected}.`),
  );
}

export function choice<const Name extends string>(...names: Name[]): Shape<Name> {
  return refine(scalar<Name>('string', names.map(quote).join(' or '), { enum: names }), (value, reject) =>
    names.includes(value) ? value : reject(`cannot be ${quote(value)}. ${suggest(value, names)}`),
  );
}

function timeSpan(allowsOff: boolean): Shape<number> {
  const pattern = allowsOff ? `^\\s*off\\s*$|${DURATION_PATTERN}` : DURATION_PATTERN;
  const shape = scalar<string | number>('string', 'a duration such as "250ms"', { type: 'string', pattern });
  // A bare number is taken in only to say which unit it lacks.
  return refine({ ...shape, types: ['string', 'number'] }, (value, reject) => {
    const ms = (allowsOff ? parseBudget : parseDuration)(String(value));
    return ms ?? reject(`is not a duration: ${quote(value)}. ${durationAdvice(String(value), allowsOff)}`);
  });
}

/** Milliseconds. */
export const duration = timeSpan(false);
/** Milliseconds, or Infinity for "off". */
export const budget = timeSpan(true);

const sizeText = scalar<string | number>('string', 'a size such as "512MB"', {
  type: 'string',
  pattern: `^\\s*off\\s*$|${SIZE_PATTERN}`,
});

/** Bytes, or Infinity for "off". */
export const size = refine({ ...sizeText, types: ['string', 'number'] }, (value, reject) => {
  return parseSize(String(value)) ?? reject(`is not a size: ${quote(value)}. ${sizeAdvice(String(value))}`);
});
