// Runs one random script against an object graph and against its twin behind a membrane. Nothing may differ.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Policy, library } from './support.mjs';

const GRAPH = `
  module.exports = () => {
    class Box {
      #content;
      constructor(content) { this.#content = content; }
      get a() { return this.#content; }
      set a(content) { this.#content = content; }
      b(other) { return other instanceof Box ? other.#content : this; }
    }
    const shared = { a: 1 };
    const accessor = { get a() { return shared; }, set b(value) { shared.b = value; } };
    return [
      shared, accessor, [shared, , 3], Object.create(accessor), Object.create(null),
      Object.freeze({ a: shared, b: Object.freeze([shared]) }), Object.seal({ a: [] }), Object.preventExtensions({ a: 1, b: 2 }),
      new Map([[shared, accessor]]), new Set([shared]), Box, new Box(shared), Object.assign(new TypeError('x'), { a: shared }),
      function (value) { return [this === undefined, value]; }, (fn, value) => fn(value), (a, b) => a === b,
      (value) => { throw value; }, function* (value) { yield shared; yield value; },
      (object, value) => Reflect.set(object, 'a', value), (object) => Object.freeze(object), (object) => ({ ...object }),
    ];
  };`;
const app = library(`'use strict';${GRAPH}`);

const isObject = (value) => Object(value) === value;
const describe = (descriptor) => descriptor && Object.entries(descriptor).sort().flat();
const METHODS = ['get', 'set', 'has', 'add', 'delete', 'push', 'pop', 'includes', 'concat', 'next', 'values', 'b'];

/** Each gives the values that it observed. `x`, `y` and `z` are earlier values. */
const OPERATIONS = {
  get: ({ x, key }) => [x[key]],
  set: ({ x, y, key }) => [Reflect.set(x, key, y)],
  has: ({ x, key }) => [key in x],
  delete: ({ x, key }) => [Reflect.deleteProperty(x, key)],
  keys: ({ x }) => Reflect.ownKeys(x),
  describe: ({ x, key }) => describe(Reflect.getOwnPropertyDescriptor(x, key)) ?? [],
  define: ({ x, y, key, flags }) => [Reflect.defineProperty(x, key, { value: y, ...flags })],
  defineGetter: ({ x, y, key, flags }) => [
    Reflect.defineProperty(x, key, { get: () => y, configurable: flags.configurable }),
  ],
  inherit: ({ x, y, key }) => [Object.create(x)[key], Reflect.set(Object.create(x), key, y)],
  instanceOf: ({ x, y }) => [x instanceof Object, x instanceof Map, x instanceof Error, y instanceof x],
  setPrototype: ({ x, y, key }) => [Reflect.setPrototypeOf(x, { [key]: y }), x[key]],
  freeze: ({ x }) => [Object.freeze(x)],
  preventExtensions: ({ x }) => [Reflect.preventExtensions(x)],
  integrity: ({ x }) => [Object.isExtensible(x), Object.isSealed(x), Object.isFrozen(x), Array.isArray(x)],
  call: ({ x, y, z }) => [x(y, z)],
  construct: ({ x, y }) => [new x(y)],
  method: ({ x, y, z, method }) => [x[method](y, z)],
  iterate: ({ x }) => [...x],
  spread: ({ x }) => Object.entries({ ...x }).flat(),
};

const index = fc.nat(200);
const flag = fc.boolean();
const step = fc.record({
  name: fc.constantFrom(...Object.keys(OPERATIONS)),
  picks: fc.tuple(index, index, index),
  key: fc.constantFrom('a', 'b', 'c', '0', '1', 'size', Symbol.for('s')),
  method: fc.constantFrom(...METHODS),
  flags: fc.record({ configurable: flag, writable: flag, enumerable: flag }),
});

/** A trace names each object by when it was first seen, so it also records which values are identical. */
function trace(graph, script) {
  const pool = [...graph, { a: 'mine' }, [1], (value) => value, new Map(), 7, undefined];
  const label = (value) => {
    if (!isObject(value)) return value;
    if (!pool.includes(value)) pool.push(value);
    return `${typeof value} ${pool.indexOf(value)}`;
  };
  return script.map(({ name, picks, ...rest }) => {
    const [x, y, z] = picks.map((pick) => pool[pick % pool.length]);
    try {
      return OPERATIONS[name]({ x, y, z, ...rest }).map(label);
    } catch (error) {
      return ['threw', pool.includes(error) || !isObject(error) ? label(error) : error.name];
    }
  });
}

const POLICIES = {
  'no rules': new Policy({ membrane: true }),
  'rules that never fire': new Policy({ optional: true })
    .before('*')
    .if(() => false)
    .deny()
    .on('*.absent')
    .deny(),
};

for (const [name, policy] of Object.entries(POLICIES)) {
  test(`the membrane is transparent with ${name}`, () => {
    const [plain, wrapped] = [app.require('lib'), app.safeRequire('lib', policy)];
    const property = fc.property(fc.array(step, { minLength: 10, maxLength: 40 }), (script) => {
      assert.deepEqual(trace(wrapped(), script), trace(plain(), script));
    });
    fc.assert(property, { seed: 5, numRuns: 400 });
  });
}

test('any data comes through equal, and goes back identical', () => {
  const site = library(
    'exports.copy = (value) => structuredClone(JSON.parse(JSON.stringify(value))); exports.echo = (v) => v;',
  );
  const lib = site.safeRequire('lib', new Policy({ membrane: true }));
  const property = fc.property(
    fc.jsonValue(),
    fc.anything({ withMap: true, withTypedArray: true, withDate: true }),
    (json, any) => {
      assert.deepStrictEqual(lib.copy(json), JSON.parse(JSON.stringify(json)));
      assert.equal(lib.echo(any), any);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 200 });
});
