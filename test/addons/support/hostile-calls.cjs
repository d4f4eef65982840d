// Run by safe-api.test.mjs in a sanitized process: node --expose-gc hostile-calls.cjs ADDON
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { test } = require('node:test');
const { setImmediate } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');

const file = process.argv[2];
const addon = require(file);
const boom = new Error('boom');
const explode = () => {
  throw boom;
};
const isBoom = (error) => error === boom;
const detach = (buffer) => structuredClone(buffer, { transfer: [buffer] });
const trap = new Proxy({}, new Proxy({}, { get: () => explode }));

test('the first overload that fits is called', () => {
  const calls = [[true], [1], [1, 'k\0g'], [() => {}], [[]]];
  assert.deepEqual(
    calls.map((args) => addon.overloads(...args)),
    ['boolean', 'number alone', 'number k', 'function', 'array'],
  );
  const message = 'Argument 1 must be a boolean or a number or a function or an array.';
  assert.throws(() => addon.overloads({}), { name: 'TypeError', code: 'ERR_INVALID_ARG_TYPE', message });
  assert.throws(() => addon.overloads(1, 2), { message: 'Argument 2 must be a string or undefined.' });
});

test('integers are exact or refused', () => {
  assert.equal(
    addon.integers(255, -(2n ** 63n), 2n ** 64n - 1n, 31),
    '255 -9223372036854775808 18446744073709551615 31',
  );
  assert.equal(addon.integers(-0, 2 ** 53 - 1, 0, 4n), '0 9007199254740991 0 4');
  const outside = [
    [256, -1, 1.5, NaN, 256n],
    [2 ** 53, 2n ** 63n, Infinity],
    [-1, -1n, 2n ** 64n],
    [3, 32],
  ];
  for (const [index, values] of outside.entries()) {
    for (const value of values) {
      assert.throws(() => addon.integers(...[0, 0, 0, 4].with(index, value)), { code: 'ERR_OUT_OF_RANGE' });
    }
  }
  assert.throws(() => addon.integers('1', 0, 0, 4), TypeError);
});

test('conversions follow JavaScript and pass its exceptions on', () => {
  assert.equal(addon.convert({ toString: () => 'seven', valueOf: () => 7 }), 'seven 7');
  assert.throws(() => addon.convert({ toString: 1 }), TypeError);
  assert.throws(() => addon.convert({ valueOf: explode }), isBoom);
  assert.throws(() => addon.convert('seven'), RangeError);
});

test('property operations', () => {
  const object = Object.create({ inherited: 1 });
  const on = (name, ...args) => addon.property(name, object, ...args);
  assert.deepEqual([on('set', 'a', 2), on('define', 0, 3), on('get', 'a'), on('first')], [true, true, 2, 3]);
  assert.deepEqual([on('has', 'inherited'), on('hasOwn', 'inherited'), on('hasOwn', 0)], [true, false, true]);
  assert.deepEqual(on('descriptor', 0), { value: 3, writable: true, enumerable: true, configurable: true });
  assert.deepEqual(
    [on('propertyNames'), on('ownPropertyNames')],
    [
      ['0', 'a', 'inherited'],
      ['0', 'a'],
    ],
  );
  assert.deepEqual([on('remove', 'a'), on('descriptor', 'a'), on('toString')], [true, undefined, '[object Object]']);
  assert.equal(addon.property('define', Object.freeze({}), 'a', 1), false);
  for (const name of 'get set define remove has hasOwn descriptor propertyNames ownPropertyNames toString'.split(' ')) {
    assert.throws(() => addon.property(name, trap, 'a', 1), isBoom, name);
  }
});

test('onFail owns the failure', () => {
  assert.equal(addon.recover({ size: 1 }), 'fine');
  assert.equal(addon.recover(trap), boom);
  assert.equal(addon.recover({}).message, 'The result must be a number.');
});

test('a view follows its buffer', () => {
  const bytes = Buffer.alloc(6);
  assert.equal(addon.fill(new Uint16Array(bytes.buffer, 2, 1), 7), 2);
  assert.equal(addon.fill(new DataView(bytes.buffer, 5), 9), 1);
  assert.deepEqual(
    [4, 5, 2n ** 64n - 1n].map((at) => addon.increment(bytes, at)),
    ['inside', 'outside', 'outside'],
  );
  assert.deepEqual([...bytes], [0, 0, 7, 7, 1, 10]);
  for (const view of [(buffer) => buffer, (buffer) => new Uint8Array(buffer), (buffer) => new DataView(buffer, 8)]) {
    const shrinking = new ArrayBuffer(1 << 20, { maxByteLength: 1 << 20 });
    assert.equal(addon.fill(view(shrinking), { valueOf: () => (shrinking.resize(0), 1) }), 0);
    const leaving = new ArrayBuffer(1 << 20);
    assert.equal(addon.fill(view(leaving), { valueOf: () => (detach(leaving), gc(), 1) }), 0);
  }
});

test('no JavaScript runs during a borrow, and it runs again afterwards', () => {
  const calls = [];
  addon.callWhileBorrowed(Buffer.alloc(1), (outcome) => calls.push(outcome));
  assert.deepEqual(calls, ['refused']);
});

test('only the right class unwraps, and instances are freed', async () => {
  const animal = addon.adopt({}, true);
  assert.equal(addon.species.call(animal), 'species 1');
  const impostors = [
    {},
    addon.adopt({}, false),
    Object.create(animal),
    new Proxy(animal, {}),
    new MessageChannel().port1,
  ];
  for (const other of impostors) assert.throws(() => addon.species.call(other), /"this" must be an instance/);
  assert.throws(() => addon.adopt(animal, true), TypeError);
  for (let count = 0; count < 100; count++) addon.adopt({}, true);
  for (let round = 0; round < 20 && addon.census() > 10; round++) await setImmediate(gc());
  assert.ok(addon.census() <= 10);
  assert.equal(addon.species.call(animal), 'species 1');
});

test('termination passes through a chain', async () => {
  const spin = `const addon = require(${JSON.stringify(file)}), kept = addon.adopt({}, true);
    const stall = () => { require('node:worker_threads').parentPort.postMessage(0); for (;;); };
    try { addon.convert({ toString: stall }); } catch { require("node:fs").writeSync(1, "caught the termination"); }`;
  const worker = new Worker(spin, { eval: true });
  await once(worker, 'message');
  assert.equal(await worker.terminate(), 1);
});

test('every pair of hostile arguments returns or throws', () => {
  const revoked = Proxy.revocable(() => {}, {});
  revoked.revoke();
  const detached = new Uint8Array(8);
  detach(detached.buffer);
  const values = [undefined, null, true, -1, NaN, 2 ** 64, 2n ** 70n, '', '\ud800', Symbol(), [], {}, explode, trap];
  values.push(revoked.proxy, detached, new SharedArrayBuffer(4), Buffer.alloc(3), { toString: 1 }, Object.create(null));
  const bindings = Object.keys(addon)
    .filter((name) => name !== 'unsafeFill')
    .map((name) => addon[name]);
  for (const name of ['get', 'set', 'define', 'remove', 'has', 'hasOwn', 'descriptor', 'propertyNames']) {
    bindings.push(addon.property.bind(null, name));
  }
  let refused = 0;
  for (const binding of bindings) {
    for (const [first, second] of values.flatMap((a) => values.map((b) => [a, b]))) {
      try {
        binding.call(first, first, second);
      } catch (error) {
        assert.ok(error instanceof Error);
        refused++;
      }
    }
  }
  assert.ok(refused > 3000);
});
