// Objects with internal slots must pass type tests as themselves on either side of the membrane, or fail loudly.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { types } from 'node:util';
import vm from 'node:vm';
import { node } from '../support/child.mjs';
import { notApplicable } from '../support/needs.mjs';
import { Policy, isDenial, library, revoke } from './support.mjs';

/** Both sides run these two. */
function samples() {
  return [
    Object.create(Date.prototype),
    new Date(0),
    Object(1),
    Object.create(Number.prototype),
    Object('a'),
    Object(1n),
    /a/,
    new Map([[1, [2]]]),
    new (class Cache extends Map {})([[1, 2]]),
    Object.create(new Map()),
    new Set([1]),
    new WeakMap(),
    new WeakSet(),
    new WeakRef(samples),
    new RangeError('a'),
    Object.freeze(new Error('a')),
    Object.create(Error.prototype),
    Object.create(new Error('a')),
    arguments,
    Promise.resolve(),
    new Map().keys(),
    new Set().values(),
    (function* () {})(),
    async function* named() {},
    class Named {},
    [],
    {},
  ];
}

function examine(value) {
  const { types: tests } = process.getBuiltinModule('node:util');
  const accepts = (method) => {
    try {
      return typeof method.call(value, () => {});
    } catch (error) {
      return error.name;
    }
  };
  const size = ({ prototype }) => Object.getOwnPropertyDescriptor(prototype, 'size').get;
  return JSON.stringify([
    Object.keys(tests).filter((name) => name !== 'isProxy' && tests[name](value)),
    Object.prototype.toString.call(value),
    [value[Symbol.toStringTag], Reflect.get(value, Symbol.toStringTag)],
    Error.isError?.(value),
    [Map, Set, WeakMap, WeakSet].map(({ prototype }) => accepts(prototype.has)),
    [size(Map), size(Set), Map.prototype.forEach, WeakRef.prototype.deref, Date.prototype.getTime].map(accepts),
    typeof value === 'function' && Function.prototype.toString.call(value),
  ]);
}

const app = library(`
  const { isMap } = require('node:util').types;
  const { get, forEach } = Map.prototype;
  const size = Object.getOwnPropertyDescriptor(Map.prototype, 'size').get;
  Object.assign(exports, {
    samples: ${samples},
    examine: ${examine},
    copy(map) {
      const copy = new Map();
      if (isMap(map)) forEach.call(map, (value, key) => copy.set(key, value));
      return copy;
    },
    get: (map, key) => get.call(map, key),
    count: (map) => size.call(map),
    stringify: (value) => JSON.stringify(value),
    builtins: () => [''.slice, Date.now, Math, Math.max, Object.keys, parseInt],
    heir: (value) => Object.create(Object.getPrototypeOf(value)),
    Stamp: class Stamp extends Date {},
    Bytes: class Bytes extends Uint8Array {},
  });
`);
const load = (policy = new Policy({ membrane: true })) => app.safeRequire('lib', policy);

test('type tests give the same answers on both sides, and through two membranes', () => {
  const expected = samples().map(examine);
  const [lib, other] = [load(), load()];
  assert.deepEqual(samples().map(lib.examine), expected);
  assert.deepEqual([...lib.samples()].map(examine), expected);
  assert.deepEqual([...lib.samples()].map(other.examine), expected);
  assert.equal(lib.examine(vm.runInNewContext('new Map()')), examine(new Map()));
});

test("another party's proxy still passes for nothing", () => {
  load();
  assert.equal(types.isMap(new Proxy(new Map(), {})), false);
  assert.throws(() => Map.prototype.has.call(new Proxy(new Map(), {})), TypeError);
});

test('borrowed methods reach the original, and what they give is wrapped', () => {
  const lib = load();
  const [key, value] = [{}, [2]];
  const mine = new Map([[key, value]]);
  assert.equal(lib.get(mine, key), value);
  const theirs = lib.copy(mine);
  assert.ok(types.isProxy(theirs));
  assert.equal(Map.prototype.get.call(theirs, key), value);
  assert.equal(Map.prototype.delete.call(theirs, key), true);
  assert.equal(lib.count(theirs), 0);
});

test('what cannot take a proxy throws', () => {
  const lib = load();
  const map = lib.copy(new Map([[1, 2]]));
  assert.throws(() => structuredClone(map), { name: 'DataCloneError' });
  assert.throws(() => Map.prototype.set.call(map, 1, 3), TypeError);
  assert.throws(() => Map.prototype.entries.call(map), TypeError);
  assert.equal(map.get(1), 2);
});

test('rules and revocation hold for borrowed methods', () => {
  const lib = load(new Policy().before('Map.g*').deny().on('*.size').return(7));
  assert.throws(() => lib.get(new Map(), 1), isDenial);
  assert.equal(lib.count(new Map()), 7);
  const map = lib.copy(new Map([[1, 2]]));
  revoke(lib);
  assert.throws(() => Map.prototype.has.call(map, 1), isDenial);
  assert.throws(() => Map.prototype.forEach.call(map, () => {}), isDenial);
});

test('the changed built-ins keep their names, lengths and text', () => {
  load();
  const look = `[Map.prototype.get, Set.prototype.forEach, Function.prototype.toString,
    Object.getOwnPropertyDescriptor(Map.prototype, 'size').get].map((it) => [it.name, it.length, it + '']).join()`;
  assert.equal(vm.runInThisContext(look), vm.runInNewContext(look));
});

test("the language's own functions keep their identity", () => {
  assert.deepEqual([...load().builtins()], [''.slice, Date.now, Math, Math.max, Object.keys, parseInt]);
});

test('instanceof knows what crosses as itself, from a subclass or another realm', () => {
  const lib = load();
  for (const Kind of [lib.Stamp, lib.Bytes]) assert.ok(types.isProxy(Kind) && new Kind(1) instanceof Kind);
  const view = vm.runInNewContext('new DataView(new ArrayBuffer(1))');
  assert.ok(lib.heir(view) instanceof view.constructor);
});

test('raw JSON stays raw', notApplicable(!JSON.rawJSON, 'this Node has no JSON.rawJSON.'), () => {
  assert.equal(load().stringify({ big: JSON.rawJSON('1e400') }), '{"big":1e400}');
});

const site = library('exports.map = (value) => new Map([[1, [value]]]);', {
  'node_modules/early/index.js': "module.exports = require('node:util').types.isMap;",
  'node_modules/borrower/index.js': 'module.exports = Map.prototype.has;',
});

for (const [name, before, check] of [
  ['early.index.js', "const isMap = require('early')", 'isMap(map(1))'],
  [
    'assert.deepEqual',
    "const same = require('node:util').isDeepStrictEqual; same([], [])",
    'same(map(1), new Map([[1, [1]]])) && !same(map(1), map(2))',
  ],
]) {
  test(`${name} knows a Map if Stanchion loaded before it, and otherwise draws a warning`, async () => {
    const script = `${before};
      const { safeRequire, Policy } = require('stanchion');
      const { map } = safeRequire('lib', new Policy({ membrane: true }));
      console.log(${check});`;
    const run = (...flags) => node([...flags, '-e', script], { cwd: site.folder });
    const [late, ...early] = await Promise.all([run(), run('-r', 'stanchion'), run('-r', 'stanchion/register')]);
    assert.equal(late.stdout, 'false\n');
    assert.match(late.stderr, new RegExp(`STANCHION_MEMBRANE_LOADED_LATE.*${name} was loaded before`));
    for (const { stdout, stderr } of early) assert.deepEqual({ stdout, stderr }, { stdout: 'true\n', stderr: '' });
  });
}

test('a package that borrowed `has` before the first membrane draws a warning, as do frozen built-ins', async () => {
  const script = `require('borrower');
    Object.freeze(Map.prototype);
    const { safeRequire, Policy } = require('stanchion');
    safeRequire('lib', new Policy({ membrane: true })).map(1);`;
  const { stderr } = await node(['-e', script], { cwd: site.folder });
  assert.match(stderr, /borrower.index\.js was loaded before lib.*locked or frozen/);
});
