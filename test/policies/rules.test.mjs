import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { MODES, Policy, eventsOf, isDenial, library, serve } from './support.mjs';

const app = library(
  `
  const helper = require('helper');
  class Counter {
    #count = 0;
    label = 'counter';
    static create() { return new Counter(); }
    add(step) { return (this.#count += step); }
  }
  Object.assign(exports, {
    Counter, calls: 0, secret: 'secret', fs: () => require('fs'),
    add: (a, b) => (exports.calls++, a + b),
    async slowAdd(a, b) { return a + b; },
    tools: { shout: (text) => helper.shout(text) },
    read: (object, key) => object[key],
    readLater: (object, key) => new Promise((resolve) => setImmediate(() => resolve(object[key]))),
    readNested: ({ order }) => order.total,
    readAround: (object, callback) => [object.total, callback(object)],
    invoke: (object, key, ...args) => object[key](...args),
    withCounter: (callback) => callback(new Counter()),
    reader: async () => ({ read: (object) => object.total }),
    Reader: class Reader { total = (object) => object.total; make() { return (object) => object.total; } },
    cwd: () => process.cwd(),
    variable: (name) => process.env[name],
    stream: (response) => require('stream').Readable.from(['a', 'b']).pipe(response),
  });`,
  { 'node_modules/helper/index.js': 'exports.shout = (text) => text.toUpperCase();' },
);

class Order {
  total = 10;
  cancel() {
    return 'cancelled';
  }
}

for (const [mode, base] of MODES) {
  const load = (...policies) => app.safeRequire('lib', [base, policies]);

  test(`a rule observes, replaces arguments, skips the call, replaces the result or denies, ${mode}`, async (t) => {
    const seen = [];
    assert.equal(load(new Policy().after('lib.add').do((_lib, args, sum) => seen.push([...args], sum))).add(1, 2), 3);
    assert.deepEqual(seen, [[1, 2], 3]);
    assert.equal(load(new Policy().before('lib.add').do((_lib, args) => (args[0] = 10))).add(1, 2), 12);
    assert.equal(load(new Policy().before('exports.add').args((_lib, [a]) => [a, a])).add(4, 2), 8);
    assert.equal(load(new Policy().after('lib.add').return((_lib, _args, sum) => -sum)).add(1, 2), -3);
    assert.equal(load(new Policy().on('lib.secret').return((_lib, value) => value.length)).secret, 6);
    assert.equal(load(new Policy().before('lib.tools.shout').return('quiet')).tools.shout('a'), 'quiet');

    const skipping = load(
      new Policy()
        .before('lib.add')
        .if((_lib, [a]) => a < 0)
        .return(0),
    );
    assert.deepEqual([skipping.add(-1, 5), skipping.calls, skipping.add(1, 5), skipping.calls], [0, 0, 6, 1]);

    const denials = eventsOf(t, 'denial');
    const denying = load(new Policy().before('lib.*dd').deny('no sums'));
    const facts = { package: 'lib', permission: 'policy', resource: 'lib.add' };
    for (const call of [
      () => denying.add(),
      () => denying.add.call(null),
      () => denying.add.bind(null)(),
      () => ({ ...denying }).add(),
    ]) {
      assert.throws(call, { name: 'PermissionError', code: 'EACCES', ...facts });
    }
    await assert.rejects(denying.slowAdd(1, 2), isDenial);
    assert.equal(denying.calls, 0);
    assert.equal(denials[0].message, 'The policy on lib denies lib.add: no sums');
  });

  test(`lower-bound rules cover dependencies, built-ins and globals, for the library alone, ${mode}`, () => {
    const lib = load(
      new Policy().after('helper.shout').return((_helper, _args, text) => `${text}!`),
      new Policy().before('fs.readFileSync').return('stand-in'),
      new Policy().before('process.cwd').return('/elsewhere'),
      new Policy().on('process.env.PATH').return('hidden'),
    );
    const uses = (copy) => [
      copy.tools.shout('a'),
      copy.fs().readFileSync(app.file('program.cjs'), 'utf8'),
      copy.cwd(),
      copy.variable('PATH'),
    ];
    assert.deepEqual(uses(lib), ['A!', 'stand-in', '/elsewhere', 'hidden']);
    const real = ['A', fs.readFileSync(app.file('program.cjs'), 'utf8'), process.cwd(), process.env.PATH];
    assert.notEqual(real[3], 'hidden');
    assert.deepEqual(uses(app.require('lib')), real);
    assert.deepEqual(uses(load()), real);
    assert.equal(app.require('helper').shout('a'), 'A');
  });

  test(`a rule on a passed object's property is for the library's reads only, ${mode}`, async () => {
    const lib = load(new Policy().on('Order.total').return(0));
    const order = new Order();
    assert.deepEqual([lib.read(order, 'total'), await lib.readLater(order, 'total'), order.total], [0, 0, 10]);
    assert.deepEqual([...lib.readAround(order, ({ total }) => total)], [0, 10]);
    order.total = 20;
    assert.deepEqual([JSON.stringify(order), lib.read({ total: 5 }, 'total')], ['{"total":20}', 5]);

    assert.equal(lib.read(Object.freeze(new Order()), 'total'), 0);
    assert.equal(lib.read(new (class Rush extends Order {})(), 'total'), 0);
    assert.equal(lib.readNested({ order: new Order() }), 0);
    assert.equal((await lib.reader()).read(new Order()), 0);
    assert.equal(new lib.Reader().total(new Order()), 0);
    assert.equal(new lib.Reader().make()(new Order()), 0);
  });

  test(`a rule on a passed object's method spares objects that were not passed, ${mode}`, () => {
    const lib = load(new Policy().before('Order.cancel').deny());
    const bound = new Order();
    bound.cancel = bound.cancel.bind(bound);
    for (const order of [new Order(), Object.freeze(new Order()), bound]) {
      assert.throws(() => lib.invoke(order, 'cancel'), isDenial);
    }
    assert.equal(new Order().cancel(), 'cancelled');
  });

  test(`rules hold on the library's own classes, ${mode}`, () => {
    const lib = load(
      new Policy()
        .before('Counter.add')
        .if((_counter, [step]) => step < 0)
        .deny(),
      new Policy().on('Counter.label').return('renamed'),
      new Policy().after('Counter.create').do((_class, _args, counter) => counter.add(100)),
    );
    assert.deepEqual(
      [new lib.Counter().add(2), lib.Counter.create().add(1), new lib.Counter().label],
      [2, 101, 'renamed'],
    );
    assert.throws(() => lib.withCounter((counter) => counter.add(-1)), isDenial);
    assert.equal(app.require('lib').Counter.create().add(-1), -1);
  });

  test(`a policy that throws fails closed, ${mode}`, async (t) => {
    const cause = new Error('a bug, which quotes a password');
    const bug = () => {
      throw cause;
    };
    const denials = eventsOf(t, 'denial');
    for (const step of ['if', 'do', 'args', 'return']) {
      const lib = load(
        new Policy()
          .before('lib.add')
          [step](bug)
          .do(() => {}),
      );
      assert.throws(
        () => lib.add(1, 2),
        (error) => isDenial(error) && error.cause === cause,
      );
      assert.equal(lib.calls, 0);
    }
    assert.doesNotMatch(JSON.stringify(denials), /password/);
    assert.throws(() => load(new Policy().after('lib.add').do(bug)).add(1, 2), isDenial);
    assert.throws(() => load(new Policy().on('lib.secret').do(bug)).secret, isDenial);
    assert.throws(
      () =>
        load(
          new Policy()
            .before('lib.add')
            .if(async () => false)
            .return(0),
        ).add(1, 2),
      isDenial,
    );

    const order = new Order();
    assert.throws(() => load(new Policy().on('Order.total').if(bug).return(0)).read(order, 'total'), isDenial);
    assert.equal(order.total, 10);

    const streaming = load(new Policy().before('ServerResponse.writeHead').do(bug));
    const request = await serve(t, (req, res) => (req.url === '/own' ? res.end('up') : streaming.stream(res)));
    await assert.rejects(request('/'), { code: 'ECONNRESET' });
    assert.equal((await request('/own')).body, 'up');
  });
}

const store = library(`
  class Cursor { drop() { return 'dropped'; } }
  class Table { cursor() { return new Cursor(); } }
  const close = () => 'closed';
  class Store {
    table() { return new Table(); }
    tools() { return { close }; }
    transaction(work) { return work(); }
    keep(listener) { return [listener]; }
    checkItself() { return this.table().cursor().drop() === 'dropped' && this.tools().close === close; }
  }
  exports.open = () => new Store();`);

test('what a method hands out gets its rules inside a callback too, however often the library calls it itself', () => {
  const drop = (db) => db.transaction(() => db.table().cursor().drop());
  const guarded = store.safeRequire('lib', new Policy().before('Cursor.drop').deny()).open();
  const copies = [store.require('lib').open(), guarded];
  // Enough rounds for V8 to optimize the callers.
  for (let round = 0; round < 20_000; round++) assert.ok(copies.every((db) => db.checkItself()));
  assert.equal(drop(copies[0]), 'dropped');
  assert.throws(() => drop(guarded), isDenial);
  assert.ok(guarded.checkItself());
  assert.equal(
    guarded.transaction(() => guarded.keep(drop)[0]),
    drop,
  );
});

test('policies compose by conjunction, in either order, and keep state', () => {
  let calls = 0;
  const quota = new Policy()
    .before('lib.add')
    .if(() => calls >= 2)
    .deny()
    .before('lib.add')
    .do(() => calls++);
  const limited = app.safeRequire('lib', quota.and(new Policy().after('lib.add').return((_l, _a, sum) => sum * 2)));
  assert.deepEqual([limited.add(1, 1), limited.add(1, 2)], [4, 6]);
  assert.throws(() => limited.add(1, 3), isDenial);

  const noNegatives = new Policy()
    .before('lib.add')
    .if((_lib, [a]) => a < 0)
    .deny();
  const negate = new Policy().before('lib.add').args((_lib, [a, b]) => [-a, b]);
  const answer = new Policy().before('lib.add').return(0);
  for (const [other, a] of [
    [negate, 1],
    [answer, -1],
  ]) {
    assert.throws(() => app.safeRequire('lib', Policy.all(noNegatives, other)).add(a, 1), isDenial);
    assert.throws(() => app.safeRequire('lib', Policy.all(other, noNegatives)).add(a, 1), isDenial);
  }
});

test('a rule may use the member that it watches', async (t) => {
  const policy = new Policy()
    .before('ServerResponse.setHeader')
    .do((response, [name]) => response.setHeader('x-last', name))
    .on('IncomingMessage.url')
    .if((request) => request.url === '/a')
    .return('/b');
  const lib = app.safeRequire('lib', policy);
  const request = await serve(
    t,
    (req, res) => (lib.invoke(res, 'setHeader', 'x-url', lib.read(req, 'url')), res.end()),
  );
  const { headers } = await request('/a');
  assert.deepEqual([headers['x-last'], headers['x-url']], ['x-url', '/b']);
});

test('class rules hold on what Node makes for the library, and on a built-in loaded as one', async (t) => {
  const site = library(`exports.open = (file) => require('fs').promises.open(file, 'w');
    exports.ask = (port) => new Promise((resolve) => require('http').get({ host: '127.0.0.1', port, agent: false },
      (response) => resolve([response.resume().statusCode, response.headers['x-marked']])));`);
  const lib = site.safeRequire(
    'lib',
    new Policy().before('FileHandle.write').deny().on('IncomingMessage.statusCode').return(299),
  );
  const handle = await lib.open(site.file('out'));
  await assert.rejects(async () => handle.write('x'), isDenial);
  await handle.close();

  const http = site.safeRequire(
    'http',
    new Policy().before('ServerResponse.writeHead').do((res) => res.setHeader('x-marked', '1')),
  );
  const request = await serve(t, http.createServer((_req, res) => res.end()).listen(0, '127.0.0.1'));
  assert.deepEqual([await lib.ask(request.port), (await request('/')).status], [[299, '1'], 200]);
});

test('a denial arrives the way that each API reports errors', async () => {
  const site = library('module.exports = (name) => require(name);');
  const use = site.safeRequire(
    'lib',
    ['fs.*', 'fs.promises.*', 'dns.promises.*', 'child_process.*'].map((member) => new Policy().before(member).deny()),
  );
  const failure = (emitter) => new Promise((resolve) => emitter.on('error', resolve));
  const file = site.file('program.cjs');
  assert.throws(() => use('fs').readFileSync(file), isDenial);
  assert.ok(isDenial(await new Promise((resolve) => use('node:fs').readFile(file, resolve))));
  await assert.rejects(use('fs/promises').readFile(file), isDenial);
  await assert.rejects(use('fs').promises.readFile(file), isDenial);
  assert.ok(isDenial(await failure(use('fs').createReadStream(file))));
  assert.equal(use('fs').existsSync(file), false);
  await assert.rejects(use('dns/promises').lookup('localhost'), isDenial);
  assert.throws(() => use('dns/promises').getServers(), isDenial);
  assert.throws(() => new (use('dns/promises').Resolver)(), isDenial);
  const child = use('child_process').fork(file);
  const childFailure = failure(child);
  child.unref();
  assert.equal(child.send('hello'), false);
  assert.ok(isDenial(await childFailure));
  assert.ok(isDenial(await failure(use('child_process').spawn('true'))));
  assert.ok(isDenial(await new Promise((resolve) => use('child_process').execFile('true', resolve))));
  await assert.rejects(promisify(use('child_process').exec)('true'), isDenial);
});

test('a mistake in a policy is refused with its remedy', () => {
  const mistakes = [
    [() => new Policy({ membrain: true }), /"membrain"/],
    [() => new Policy().deny(), /Start one with/],
    [() => new Policy().before('fs writeFile'), /Write it like/],
    [() => new Policy().on(undefined), /Write it like/],
    [() => new Policy().before('fs.open').if(true), /Pass a function/],
    [() => new Policy().on('a.b').skip(), /Use \.before/],
    [
      () =>
        new Policy()
          .before('a.b')
          .deny()
          .do(() => {}),
      /never run/,
    ],
    [
      () =>
        new Policy()
          .before('a.b')
          .if(() => true)
          .build(),
      /does nothing/,
    ],
    [() => app.safeRequire('lib', () => {}), /Call the function/],
    [() => app.safeRequire('lib', null), /Expected a policy/],
    [() => app.safeRequire(''), /Name the library/],
  ];
  for (const [mistake, message] of mistakes) assert.throws(mistake, { code: 'ERR_STANCHION_POLICY', message });
});
