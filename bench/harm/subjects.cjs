// The libraries that the soak aims at. Each is opened once and shared by every request, with one connection or slot,
// so that the next client meets whatever a timeout left behind.
//
//   echo(text)        an ordinary call, which must give `text` back
//   hold(text, work)  runs `work` while it holds a lock, connection or transaction, and cleans up as its manual says
//   hooks             ways to have the library itself call `work`
//   verify(round)     throws if an invariant is broken
//   isRemote          each call is a round trip, so a loop must not make thousands
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const { pipeline } = require('node:stream/promises');
const { Mutex } = require('async-mutex');
const { createPool } = require('generic-pool');
const [Ioredis, Ioredis5] = [require('ioredis'), require('ioredis-5')];
const createKnex = require('knex');
const { LRUCache } = require('lru-cache');
const mysql = require('mysql2/promise');
const { Pool, Query } = require('pg');
const { createClient } = require('redis');
const { Pool: HttpPool, fetch } = require('undici');

const local = (variable, user) => ({ host: '127.0.0.1', port: Number(process.env[variable]), user });
const [POSTGRES, MARIADB, REDIS] = [
  local('POSTGRES_PORT', 'postgres'),
  local('MARIADB_PORT', 'root'),
  local('REDIS_PORT'),
];
const ignore = () => {};
const nextTurn = () => new Promise(setImmediate);

/** A transaction is committed just when it says so, and the next client's write is seen by other connections. */
async function ledger(name, run, observe) {
  const schema = `${name}${process.pid}`;
  await run(`create schema ${schema}`);
  await run(`create table ${schema}.entries (name varchar(40) primary key)`);
  const insert = (text) => `insert into ${schema}.entries values ('${text}')`;
  async function verify({ attacker, next, acknowledged }) {
    await run(insert(next));
    const rows = await observe(
      `select name from ${schema}.entries where name in ('${attacker}', '${next}') order by name`,
    );
    assert.deepEqual(
      rows.map((row) => row.name),
      acknowledged ? [attacker, next] : [next],
      'the committed rows',
    );
  }
  return { insert, verify };
}

function postgresObserver() {
  const observer = new Pool({ ...POSTGRES, max: 1, idleTimeoutMillis: 0 });
  return async (sql) => (await observer.query(sql)).rows;
}

async function pg() {
  const pool = new Pool({ ...POSTGRES, max: 1 });
  const books = await ledger('pg', (sql) => pool.query(sql), postgresObserver());
  const SELECT = 'select $1::text as text';
  const listenTo = (event) => async (text, work) => {
    const client = await pool.connect();
    const query = client.query(new Query(SELECT, [text]));
    await new Promise((resolve) => query.on('end', resolve).on('error', resolve).on(event, work));
    client.release();
  };
  return {
    isRemote: true,
    echo: async (text) => (await pool.query(SELECT, [text])).rows.map((row) => row.text).join(),
    async hold(text, work) {
      const client = await pool.connect();
      try {
        await client.query('begin');
        await client.query(books.insert(text));
        await work();
        await client.query('commit');
      } catch (error) {
        await client.query('rollback');
        throw error;
      } finally {
        client.release();
      }
    },
    hooks: {
      row: listenTo('row'),
      end: listenTo('end'),
      callback: (text, work) => pool.query(SELECT, [text], work),
      errorCallback: (text, work) => pool.query('select 1 / 0', work),
      typeParser: (text, work) => pool.query({ text: SELECT, values: [text], types: { getTypeParser: () => work } }),
      toPostgres: (text, work) => pool.query('select $1::text, $2::text', [text, { toPostgres: work }]),
    },
    async verify(round) {
      await books.verify(round);
      assert.deepEqual([pool.totalCount, pool.idleCount, pool.waitingCount], [1, 1, 0], 'total, idle and waiting');
    },
  };
}

async function knex() {
  const log = { warn: ignore, error: ignore };
  const database = createKnex({ client: 'pg', connection: POSTGRES, pool: { min: 0, max: 1 }, log });
  const books = await ledger('knex', (sql) => database.raw(sql), postgresObserver());
  const select = (text) => database.select(database.raw('?::text as text', [text]));
  return {
    isRemote: true,
    echo: async (text) => (await select(text)).map((row) => row.text).join(),
    hold: (text, work) =>
      database.transaction(async (transaction) => {
        await transaction.raw(books.insert(text));
        await work();
      }),
    hooks: {
      query: (text, work) => select(text).on('query', work),
      response: (text, work) => select(text).on('query-response', work),
      where: (text, work) => select(text).where(work),
      typeParser: (text, work) => select(text).options({ types: { getTypeParser: () => work } }),
    },
    async verify(round) {
      await books.verify(round);
      const { pool } = database.client;
      assert.deepEqual([pool.numUsed(), pool.numPendingAcquires()], [0, 0], 'used and waiting');
    },
  };
}

async function mysql2() {
  const [pool, observer] = [1, 1].map((connectionLimit) => mysql.createPool({ ...MARIADB, connectionLimit }));
  const books = await ledger(
    'mysql',
    (sql) => pool.query(sql),
    async (sql) => (await observer.query(sql))[0],
  );
  const SELECT = 'select ? as text';
  return {
    isRemote: true,
    echo: async (text) => (await pool.execute(SELECT, [text]))[0].map((row) => row.text).join(),
    async hold(text, work) {
      const connection = await pool.getConnection();
      try {
        await connection.beginTransaction();
        await connection.query(books.insert(text));
        await work();
        await connection.commit();
      } catch (error) {
        await connection.rollback();
        throw error;
      } finally {
        connection.release();
      }
    },
    hooks: {
      result: (text, work) => void pool.pool.query(SELECT, [text]).on('result', work).on('error', ignore),
      callback: (text, work) => void pool.pool.query(SELECT, [text], work),
      errorCallback: (text, work) => void pool.pool.query('select nothing', work),
      typeCast: (text, work) => pool.query({ sql: SELECT, typeCast: (field, read) => (work(), read()) }, [text]),
    },
    verify: books.verify,
  };
}

const ioredisFrom = (Redis, name) => async () => {
  const redis = new Redis({ ...REDIS, retryStrategy: () => 0 }).on('error', ignore);
  const subscriber = redis.duplicate().on('error', ignore);
  const channel = `${name}${process.pid}`;
  await subscriber.subscribe(channel);
  /** A subscriber that is connecting again hears nothing. */
  async function publish(text) {
    await subscriber.ping();
    while ((await redis.publish(channel, text)) === 0);
  }
  return {
    isRemote: true,
    echo: (text) => redis.echo(text),
    async hold(text, work) {
      assert.equal(await redis.set(channel, text, 'NX'), 'OK', 'the lock');
      try {
        await work();
      } finally {
        await redis.del(channel);
      }
    },
    hooks: {
      message: (text, work) => (subscriber.once('message', work), publish(text)),
      callback: (text, work) => redis.echo(text, work),
      argument: (text, work) => redis.echo({ toString: () => (work(), text) }),
    },
    async verify({ next }) {
      assert.deepEqual(await redis.multi().echo(next).exists(channel).exec(), [
        [null, next],
        [null, 0],
      ]);
      const heard = new Promise((resolve) => subscriber.once('message', (_, text) => resolve(text)));
      await publish(next);
      assert.equal(await heard, next, "the subscriber's next message");
    },
  };
};

async function nodeRedis() {
  const socket = { ...REDIS, reconnectStrategy: 0 };
  const redis = await createClient({ socket, RESP: 3 }).on('error', ignore).connect();
  const channel = `node-redis${process.pid}`;
  const listeners = [];
  await redis.subscribe(channel, (text) => listeners.shift()?.(text));
  return {
    isRemote: true,
    echo: (text) => redis.echo(text),
    async hold(text, work) {
      assert.equal(await redis.set(channel, text, { NX: true }), 'OK', 'the lock');
      try {
        await work();
      } finally {
        await redis.del(channel);
      }
    },
    hooks: { message: (text, work) => (listeners.push(work), redis.publish(channel, text)) },
    async verify({ next }) {
      assert.deepEqual(await redis.multi().echo(next).exists(channel).exec(), [next, 0]);
      const heard = new Promise((resolve) => listeners.push(resolve));
      await redis.publish(channel, next);
      assert.equal(await heard, next, "the subscriber's next message");
    },
  };
}

async function undici() {
  const upstream = http.createServer({ keepAliveTimeout: 600_000 }, ({ url }, response) => response.end(url.slice(1)));
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${upstream.address().port}`;
  const pool = new HttpPool(origin, { connections: 1 });
  const get = (text) => ({ method: 'GET', path: `/${text}` });
  const handler = {
    onRequestStart: ignore,
    onResponseStart: ignore,
    onResponseData: ignore,
    onResponseEnd: ignore,
    onResponseError: ignore,
  };
  const dispatchTo = (name) => (text, work) => void pool.dispatch(get(text), { ...handler, [name]: work });
  return {
    isRemote: true,
    echo: async (text) => (await pool.request(get(text))).body.text(),
    async hold(text, work) {
      for await (const _ of (await pool.request(get(text))).body) await work();
    },
    hooks: {
      start: dispatchTo('onResponseStart'),
      data: dispatchTo('onResponseData'),
      end: dispatchTo('onResponseEnd'),
      body: async (text, work) => void (await pool.request(get(text))).body.on('data', work).on('error', ignore),
      fetch: async (text, work) =>
        (await fetch(`${origin}/${text}`, { dispatcher: pool })).body.pipeTo(new WritableStream({ write: work })),
    },
    async verify() {
      await nextTurn();
      assert.equal(pool.stats.size, 0, 'requests in the pool');
    },
  };
}

function lruCache() {
  const cache = new LRUCache({ max: 50, maxSize: 900, sizeCalculation: (value) => value.length });
  let turn = 0;
  return {
    echo(text) {
      cache.set(text, text + ' '.repeat(turn++ % 40));
      if (turn % 5 === 0) cache.pop();
      return cache.get(text).trim();
    },
    hooks: {
      size: (text, work) => cache.set(text, text, { sizeCalculation: () => (work(), text.length) }),
      forEach: (text, work) => void cache.set(text, text).find(() => (work(), true)),
    },
    verify() {
      let [count, size] = [0, 0];
      for (const [key, value] of cache) {
        assert.equal(value.trim(), key);
        assert.ok(++count <= cache.max, 'the list has a cycle');
        size += value.length;
      }
      assert.deepEqual([cache.size, cache.calculatedSize], [count, size], 'the count and the size');
    },
  };
}

function genericPool() {
  const pool = createPool({ create: async () => ({}), destroy: async () => {} }, { max: 1 });
  return {
    echo: (text) => pool.use(async () => text),
    async hold(text, work) {
      const resource = await pool.acquire();
      try {
        await work();
      } finally {
        await pool.release(resource);
      }
    },
    hooks: { use: (text, work) => pool.use(async () => work()) },
    verify: () =>
      assert.deepEqual([pool.borrowed, pool.pending, pool.available], [0, 0, 1], 'borrowed, waiting and free'),
  };
}

function asyncMutex() {
  const mutex = new Mutex();
  return {
    echo: (text) => mutex.runExclusive(() => text),
    async hold(text, work) {
      const release = await mutex.acquire();
      try {
        await work();
      } finally {
        release();
      }
    },
    hooks: { exclusive: (text, work) => mutex.runExclusive(work) },
    verify: () => assert.equal(mutex.isLocked(), false, 'the mutex is locked'),
  };
}

/** One long-lived pipeline, which is made anew when it fails. If it is stuck and does not fail, its next user hangs. */
const streamsFrom =
  ({ Readable, Transform, Writable }) =>
  () => {
    const objectMode = true;
    let line;
    function open() {
      const waiting = new Set();
      const transform = (job, _, done) => (job.inTransform?.(), done(null, job));
      const write = (job, _, done) => (job.inWrite?.(), waiting.delete(job), job.resolve(job.text), done());
      const input = new Transform({ objectMode, transform });
      input.on('data', (job) => job.inListener?.());
      pipeline(input, new Writable({ objectMode, write })).catch((error) => {
        if (line.input === input) line = open();
        for (const job of waiting) job.reject(error);
      });
      return { input, waiting };
    }
    line = open();
    const send = (fields) =>
      new Promise((resolve, reject) => {
        const job = { ...fields, resolve, reject };
        line.waiting.add(job);
        line.input.write(job);
      });
    const mustFail = (makeStreams) => async (text, work) => {
      let stopped = true;
      const failed = await pipeline(makeStreams(text, () => (work(), (stopped = false)))).then(
        () => false,
        () => true,
      );
      assert.equal(failed, stopped, 'whether the pipeline failed');
    };
    const one = (text, before = ignore) =>
      new Readable({
        read() {
          before();
          this.push(text);
          this.push(null);
        },
      });
    const sink = () => new Writable({ write: (chunk, _, done) => done() });
    const pass = (chunk, _, done) => done(null, chunk);
    return {
      echo: (text) => send({ text }),
      hooks: {
        transform: (text, work) => send({ text, inTransform: work }),
        write: (text, work) => send({ text, inWrite: work }),
        data: (text, work) => send({ text, inListener: work }),
        read: mustFail((text, work) => [one(text, work), sink()]),
        flush: mustFail((text, work) => [
          one(text),
          new Transform({ transform: pass, flush: (done) => (work(), done()) }),
          sink(),
        ]),
      },
      verify: () => assert.equal(line.waiting.size, 0, 'chunks left in the pipeline'),
    };
  };

module.exports = {
  pg,
  knex,
  mysql2,
  ioredis: ioredisFrom(Ioredis, 'ioredis'),
  'ioredis-5': ioredisFrom(Ioredis5, 'ioredis-5'),
  'node-redis': nodeRedis,
  undici,
  'lru-cache': lruCache,
  'generic-pool': genericPool,
  'async-mutex': asyncMutex,
  streams: streamsFrom(require('node:stream')),
  'readable-stream': streamsFrom(require('readable-stream-3')),
};
