import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import fs from 'node:fs';
import { PassThrough, Readable, Stream } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import { inspect, types } from 'node:util';
import { node } from '../support/child.mjs';
import { Policy, eventsOf, isDenial, library, revoke } from './support.mjs';

const app = library(`
  const { Transform } = require('node:stream');
  class Failure extends Error { detail = { level: 1 }; }
  class Account {
    static #opened = 0;
    #balance;
    constructor(balance) { this.#balance = balance; Account.#opened++; }
    static get opened() { return this.#opened; }
    get balance() { return this.#balance; }
    take(other) { this.#balance += other.#balance; return this.describe(); }
    describe() { return 'account'; }
  }
  let kept;
  const state = { list: [{ id: 1 }] };
  Object.assign(exports, {
    Account, Failure, state,
    frozen: Object.freeze({ inner: Object.freeze([{}]), method() { return this; } }),
    same: (a, b) => a === b,
    echo: (value) => value,
    keep: (value) => void (kept = value),
    useKept: () => kept.name,
    isOwn: (value) => value === state || value === exports,
    call: (fn, ...args) => fn(...args),
    fail() { throw new Failure('failed'); },
    later: async (value) => (await value, state),
    reject: () => Promise.reject(new Failure('rejected')),
    slow: () => new Promise((resolve) => setImmediate(resolve, state)),
    *count() { const got = yield state; yield got; },
    async *ticks() { yield state; yield 2; },
    map: () => new Map([[state, state.list]]),
    lookUp: (map, key) => map.get(key),
    bytes: (input) => Buffer.concat([input, Buffer.from('!')]),
    upper: () => new Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()) }),
    isEmitter: (value) => value instanceof require('node:events'),
  });
`);
const load = (...policies) => app.safeRequire('lib', [new Policy({ membrane: true }), policies]);

test('identity is kept both ways', () => {
  const lib = load();
  const mine = {};
  assert.ok(types.isProxy(lib.state));
  assert.equal(lib.state, lib.state);
  assert.equal(lib.echo(mine), mine);
  assert.equal(lib.echo(lib.state), lib.state);
  assert.ok(lib.same(mine, mine) && lib.isOwn(lib.state) && lib.isOwn(lib));
});

test('identity is kept for exports that have named rules too', () => {
  const lib = load(new Policy().before('lib.fail').deny());
  assert.ok(lib.isOwn(lib));
  assert.equal(lib.echo(lib), lib);
  assert.throws(() => lib.echo(lib).fail(), isDenial);
});

test('errors keep their class, text and identity', () => {
  const lib = load();
  assert.throws(lib.fail, (error) => {
    assert.ok(error instanceof lib.Failure && error instanceof Error && types.isProxy(error.detail));
    assert.match(error.stack, /failed[^]*lib.index\.js/);
    assert.match(inspect(error), /failed/);
    return true;
  });
  const mine = new RangeError('mine');
  const thrower = () => {
    throw mine;
  };
  assert.throws(
    () => lib.call(thrower),
    (error) => error === mine,
  );
});

test('an uncaught error still prints its message and stack', async () => {
  const script = `const { safeRequire, Policy } = require('stanchion');
    safeRequire('lib', new Policy({ membrane: true })).fail()`;
  const { stderr, code } = await node(['-e', script], { cwd: app.folder });
  assert.match(stderr, /failed[^]*lib.index\.js/);
  assert.equal(code, 1);
});

test('promises resolve and reject with wrapped values', async () => {
  const lib = load();
  const promise = lib.later(Promise.resolve());
  assert.ok(promise instanceof Promise);
  assert.equal(await promise, lib.state);
  assert.deepEqual(await Promise.all([promise.finally(() => {}), lib.reject().catch((error) => error.message)]), [
    lib.state,
    'rejected',
  ]);
  await assert.rejects(async () => lib.reject(), lib.Failure);
});

test('iterators, generators and Maps', async () => {
  const lib = load();
  const mine = {};
  const counter = lib.count();
  assert.equal(counter.next().value, lib.state);
  assert.equal(counter.next(mine).value, mine);
  const ticks = [];
  for await (const tick of lib.ticks()) ticks.push(tick);
  assert.deepEqual(ticks, [lib.state, 2]);

  const map = lib.map();
  assert.ok(map instanceof Map && map.size === 1);
  assert.equal(new Map(map).get(lib.state), lib.state.list);
  assert.equal(map.set(mine, 1).get(mine), 1);
  assert.equal(lib.lookUp(new Map([[lib.state, mine]]), lib.state), mine);
});

test('classes, subclasses and private fields', () => {
  const { Account } = load();
  class Savings extends Account {
    #kind = 'savings';
    describe() {
      return `${this.#kind} ${super.describe()}`;
    }
  }
  const savings = new Savings(5);
  assert.equal(savings.take(new Account(2)), 'savings account');
  assert.deepEqual([savings.balance, Account.opened], [7, 2]);
  assert.ok(savings instanceof Savings && savings instanceof Account);
  assert.equal(new Account(1).constructor, Account);
});

test('frozen objects stay frozen, and what they hold is wrapped', () => {
  const lib = load();
  assert.ok(Object.isFrozen(lib.frozen) && Object.isFrozen(lib.frozen.inner) && Array.isArray(lib.frozen.inner));
  assert.ok(types.isProxy(lib.frozen.inner[0]));
  assert.equal(lib.frozen.method(), lib.frozen);
  assert.throws(() => (lib.frozen.inner = 1), TypeError);
  assert.ok(Object.isFrozen(Object.freeze(lib.state.list)));
});

test('Buffers work with native code, and streams pipe both ways', async () => {
  const lib = load();
  fs.writeFileSync(app.file('bytes'), lib.bytes(Buffer.from('hi')));
  const upper = lib.upper();
  assert.ok(upper instanceof Stream && lib.isEmitter(new EventEmitter()));
  await pipeline(fs.createReadStream(app.file('bytes')), upper, fs.createWriteStream(app.file('upper')));
  assert.equal(fs.readFileSync(app.file('upper'), 'utf8'), 'HI!');

  const sink = Readable.from(['a', 'b']).pipe(lib.upper()).pipe(new PassThrough());
  assert.equal((await sink.toArray()).join(''), 'AB');
  const idle = lib.upper();
  await Promise.all([once(idle, 'close'), idle.destroy()]);
});

test('wrapped values print and serialise as themselves', () => {
  const { state } = load();
  assert.match(inspect(state), /list: \[ \{ id: 1 \} \]/);
  assert.equal(JSON.stringify(state), '{"list":[{"id":1}]}');
  assert.deepStrictEqual(state, { list: [{ id: 1 }] });
});

test('revoke cuts every reference, in both directions, and no other copy', async () => {
  const [lib, other] = [load(), load()];
  const { echo, Account, useKept } = lib;
  const references = [lib, lib.state.list[0], lib.frozen, lib.map(), lib.count(), new Account(1), lib.upper()];
  const pending = lib.slow().then(() => 'resolved');
  lib.keep({ name: 'mine' });
  assert.equal(useKept(), 'mine');
  revoke(lib);

  for (const reference of references) {
    for (const use of [
      () => reference.x,
      () => (reference.x = 1),
      () => Object.keys(reference),
      () => 'x' in reference,
    ]) {
      assert.throws(use, isDenial);
    }
  }
  assert.throws(() => echo(1), isDenial);
  assert.throws(() => new Account(1), isDenial);
  await assert.rejects(pending, isDenial);
  assert.equal(other.echo(1), 1);
});

test("after revoke, the library cannot use the program's objects", async () => {
  const site = library(`exports.watch = (object) => require('node:timers/promises').setImmediate().then(() => {
    try { globalThis.seenByLibrary = object.secret; } catch (error) { globalThis.seenByLibrary = error.code; }
  })`);
  for (const expected of ['secret', 'EACCES']) {
    const lib = site.safeRequire('lib', new Policy({ membrane: true }));
    lib.watch({ secret: 'secret' });
    if (expected === 'EACCES') revoke(lib);
    await new Promise(setImmediate);
    assert.equal(globalThis.seenByLibrary, expected);
  }
});

test('revoke refuses what has no membrane', () => {
  for (const value of [app.safeRequire('lib'), {}, undefined]) {
    assert.throws(() => revoke(value), { code: 'ERR_STANCHION_NOT_REVOCABLE' });
  }
});

test('wildcard rules see every call and read that crosses, with its name', () => {
  const seen = [];
  const lib = app.safeRequire(
    'lib',
    new Policy().before('*').do((_object, _args, { member }) => seen.push(member)),
  );
  new lib.Account(1).take(new lib.Account(2));
  lib.call(function callback() {});
  assert.deepEqual(seen, ['Function.Account', 'Function.Account', 'Account.take', 'Object.call', 'Function.callback']);
});

test('a wildcard rule on a property holds for descriptors, copies and frozen objects', (t) => {
  const denials = eventsOf(t, 'denial');
  const site = library(`
    exports.ways = (o) => [o.password, { ...o }.password, JSON.parse(JSON.stringify(o)).password,
      Object.create(o).password, Object.getOwnPropertyDescriptor(o, 'password').get(), Object.isFrozen(o) && o.password];
    exports.token = (o) => o.inner.token;`);
  const lib = site.safeRequire('lib', new Policy().on('*.pass*').return('hidden').on('*.token').deny());
  assert.deepEqual([...lib.ways(Object.freeze({ password: 'real' }))], Array(6).fill('hidden'));
  assert.throws(() => lib.token({ inner: { token: 1 } }), isDenial);
  assert.equal(denials[0].member, 'Object.token');
});

test('a wildcard on a class leaves other classes alone', () => {
  const lib = app.safeRequire('lib', new Policy().before('Account.t*').deny());
  const account = new lib.Account(1);
  assert.equal(account.describe(), 'account');
  assert.throws(() => account.take(account), isDenial);
  assert.equal(
    lib.call(() => ({ take: () => 1 }).take()),
    1,
  );
});
