// Real database clients, pools and caches. After one request's timeout, the next requests get their own answers.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { startDatabases } from './support/databases.mjs';
import { inServer, serve } from './support/programs.mjs';

const stops = [];
after(() => Promise.all(stops.map((stop) => stop())));
const databases = needs('postgres', 'redis', 'mariadb');
const env = databases.skip ? {} : await startDatabases({ after: (stop) => stops.push(stop) });

/** Loading a client's code on first use takes much of a smaller budget. */
const options = { env, flags: ['--timeout', '80ms'] };

async function assertNextUsersServed({ get }, route = '/echo') {
  for (const user of ['bob', 'carol']) assert.equal(await get(`${route}/${user}`), `200 ${user}`);
}

/** Each has one connection or slot, so the next user gets the very one that the timeout met. */
const ECHOES = {
  pg: `const pool = new (require('pg').Pool)({ ...POSTGRES, max: 1 });
    const echo = async (text) => (await pool.query('select $1::text as text', [text])).rows[0].text;`,
  mysql2: `const pool = require('mysql2/promise').createPool({ ...MARIADB, connectionLimit: 1 });
    const echo = async (text) => (await pool.query('select ? as text', [text]))[0][0].text;`,
  ioredis: `const redis = new (require('ioredis'))(REDIS); const echo = (text) => redis.echo(text);`,
  'generic-pool': `const pool = require('generic-pool').createPool({ create: async () => ({}), destroy: async () => {} }, { max: 1 });
    const echo = (text) => pool.use(async () => text);`,
  'async-mutex': `const mutex = new (require('async-mutex').Mutex)(); const echo = (text) => mutex.runExclusive(() => text);`,
  'p-limit': `const limit = require('p-limit')(1); const echo = (text) => limit(() => text);`,
  'lru-cache': `const cache = new (require('lru-cache').LRUCache)({ maxSize: 60, sizeCalculation: (text) => text.length });
    function echo(text) {
      cache.set(text, text);
      const held = [...cache.values()];
      return held.length === cache.size && held.join('').length === cache.calculatedSize ? cache.get(text) : 'a wrong size';
    }`,
  pino: `let line; const log = require('pino')({}, { write: (text) => (line = text) });
    const echo = (text) => (log.child({ list: [1, { text }] }).info('%s', text), JSON.parse(line).msg);`,
  react: `const { createContext, createElement, useContext } = require('react');
    const { renderToString } = require('react-dom/server');
    const User = createContext('nobody');
    const Name = () => useContext(User);
    const echo = (value) => renderToString(createElement(Name)).replace('nobody', '') + renderToString(createElement(User.Provider, { value }, createElement(Name)));`,
};
const ECHO_ROUTE = `app.get('/echo/:text', async ({ params }, response) => response.end(await echo(params.text)));`;

describe('a library call at the deadline', databases, () => {
  for (const [name, setUp] of Object.entries(ECHOES)) {
    test(`${name} is whole, whether the call follows an overrun or is one of a long loop`, async (t) => {
      const routes = `${setUp} ${ECHO_ROUTE}
        app.get('/overrun', async (request, response) => (overrun(), response.end(await echo('alice'))));
        app.get('/loop', () => {
          useBudget(2);
          for (let turn = 0; ; turn++) unsorted.slice(0, 3000).sort(), Promise.resolve(echo('alice' + turn)).catch(() => {});
        });`;
      const server = await serve(t, routes, options);
      await assertNextUsersServed(server);
      assert.equal(await server.get('/overrun'), '200 alice');
      await assertNextUsersServed(server);
      assert.equal(await server.get('/loop'), '503 TimeoutError');
      await assertNextUsersServed(server);
    });
  }
});

const pgTransaction = (query) => `const pool = new (require('pg').Pool)({ ...POSTGRES, max: 1 });
  const run = (sql) => pool.query(sql);
  async function transaction(body) {
    const client = await pool.connect();
    const query = ${query};
    try { await query('begin'); await body(query); await query('commit'); }
    catch (error) { await query('rollback'); throw error; }
    finally { client.release(); }
  }`;
const PG_OBSERVER = `const observer = new (require('pg').Pool)(POSTGRES); const observe = async (sql) => (await observer.query(sql)).rows;`;
const TRANSACTIONS = {
  pg: pgTransaction('(sql) => client.query(sql)') + PG_OBSERVER,
  'pg behind an async helper': pgTransaction('async (sql) => client.query(sql)') + PG_OBSERVER,
  knex: `const knex = require('knex')({ client: 'pg', connection: POSTGRES, pool: { min: 0, max: 1 } });
    const run = (sql) => knex.raw(sql);
    const transaction = (body) => knex.transaction((trx) => body((sql) => trx.raw(sql))); ${PG_OBSERVER}`,
  mysql2: `const [pool, observer] = [1, 1].map((connectionLimit) => require('mysql2/promise').createPool({ ...MARIADB, connectionLimit }));
    const run = (sql) => pool.query(sql);
    const observe = async (sql) => (await observer.query(sql))[0];
    async function transaction(body) {
      const connection = await pool.getConnection();
      try { await connection.beginTransaction(); await body((sql) => connection.query(sql)); await connection.commit(); }
      catch (error) { await connection.rollback(); throw error; }
      finally { connection.release(); }
    }`,
};

describe('a transaction that runs out of time', databases, () => {
  for (const [name, setUp] of Object.entries(TRANSACTIONS)) {
    test(`${name} ends it, and commits every write that it acknowledges`, async (t) => {
      const routes = `${setUp}
        const schema = 'run' + process.pid;
        const insert = (name) => 'insert into ' + schema + ".users values ('" + name + "')";
        ready = run('create schema ' + schema).then(() => run('create table ' + schema + '.users (name text)'));
        const refuse = () => { throw new RangeError(); };
        const bodies = {
          finishes: overrun,
          refuses: () => (overrun(), refuse()),
          stalls: redos,
          batch() { for (const item of [1, 2, 3, 4]) outcome(redos); refuse(); },
          parallel: () => Promise.all([1, 2, 3, 4].map(async () => redos())),
        };
        app.get('/transaction/:body', async ({ params }, response) => {
          await transaction(async (query) => { await query(insert(params.body)); await bodies[params.body](); });
          response.end('committed');
        });
        app.get('/save/:name', async ({ params }, response) => (await run(insert(params.name)), response.end(params.name)));
        app.get('/take', async (request, response) => {
          const rows = await observe('select name from ' + schema + '.users order by name');
          await observe('delete from ' + schema + '.users');
          response.end(rows.map(({ name }) => name).join());
        });`;
      const server = await serve(t, routes, options);
      const answers = {
        finishes: /^200 committed$/,
        refuses: /^500 RangeError$/,
        stalls: /^503/,
        batch: /^50[03]/,
        parallel: /^503/,
      };
      for (const [body, answer] of Object.entries(answers)) {
        assert.match(await server.get(`/transaction/${body}`), answer, body);
        await assertNextUsersServed(server, '/save');
        assert.equal(await server.get('/take'), body === 'finishes' ? '200 bob,carol,finishes' : '200 bob,carol', body);
      }
    });
  }
});

const subscriber = (library) => ({
  setUp: `const redis = new (require('${library}'))(REDIS).on('error', () => {}); const publisher = redis.duplicate();
    const echo = async (text) => (await redis.ping(text)).slice(-text.length).toString().replace(/^pong,/, '');
    const channel = 'news' + process.pid;`,
  message: `await redis.subscribe(channel); redis.once('message', stall); await publisher.publish(channel, 'x');`,
});
const withClient = (code) => `const client = await pool.connect(); released.then(() => client.release()); ${code}`;

/** None of the pools has an 'error' listener, as in many programs. */
const LISTENERS = {
  pg: {
    setUp: `${ECHOES.pg} const { Query } = require('pg');`,
    'row listener': withClient(
      `client.query(new Query("select 'alice' as text")).on('row', stall).on('error', () => {});`,
    ),
    'end listener': withClient(`client.query(new Query("select 'alice' as text")).on('end', stall);`),
    callback: `pool.query("select 'alice' as text", stall);`,
    'error callback': `pool.query('select 1 / 0', stall);`,
    "client's error callback": withClient(`client.query('select 1 / 0', stall);`),
    'notification listener': `const client = await pool.connect(); client.once('notification', stall);
      await client.query('listen news'); client.release();
      await pool.query("select 'alice' as text, pg_notify('news', '')").catch(() => {});`,
    'type parser': `await pool.query({ text: "select 'alice' as text", types: { getTypeParser: () => stall } }).catch(() => {});`,
  },
  mysql2: {
    setUp: ECHOES.mysql2,
    'result listener': `pool.pool.query("select 'alice' as text").on('result', stall).on('error', () => {});`,
    callback: `pool.pool.query("select 'alice' as text", stall);`,
    'error callback': `pool.pool.query('select nothing', stall);`,
    typeCast: `await pool.query({ sql: "select 'alice' as text", typeCast: stall }).catch(() => {});`,
  },
  'ioredis 5': subscriber('ioredis-5'),
  'ioredis 6': subscriber('ioredis'),
  'node-redis': {
    setUp: `const redis = require('redis').createClient({ socket: REDIS, RESP: 3 }).on('error', () => {});
      const echo = (text) => redis.echo(text); const channel = 'news' + process.pid; ready = redis.connect();`,
    message: `await redis.subscribe(channel, stall); await redis.publish(channel, 'x').catch(() => {});`,
  },
};

describe("a stall in code that a client's parser calls", databases, () => {
  for (const [name, { setUp, ...attacks }] of Object.entries(LISTENERS)) {
    test(`${name} gives no later user another's row, and the server lives`, async (t) => {
      const handlers = Object.values(attacks).map((code) => `async (stall, released) => { ${code} }`);
      const routes = `${setUp} ${ECHO_ROUTE}
        app.get('/attack/:index', async ({ params }, response) => {
          let attack;
          const stopped = new Promise((resolve) => {
            const stall = () => { try { spin(); } finally { setTimeout(resolve, 10); } };
            attack = () => [${handlers}][params.index](stall, stopped);
          });
          await Promise.all([attack(), stopped]);
          response.end();
        });`;
      const server = await serve(t, routes, options);
      for (const [index, place] of Object.keys(attacks).entries()) {
        await assertNextUsersServed(server);
        assert.match(await server.get(`/attack/${index}`), /^(200|503) /, place);
      }
      await assertNextUsersServed(server);
      assert.ok(server.timeouts().length > 0);
    });
  }
});

test('a long result is whole or an error, never a wrong count', databases, async (t) => {
  const routes = `${ECHOES.pg} ${ECHO_ROUTE}
    const sql = "select md5(n::text), now(), jsonb_build_object('n', n) from generate_series(1, 30000) n";
    app.get('/count', async (request, response) => response.end(String((await pool.query(sql)).rows.length)));`;
  const server = await serve(t, routes, { env, flags: ['--timeout', '5ms'] });
  for (let round = 0; round < 3; round++) {
    assert.match(await server.get('/count'), /^(200 30000|5\d\d .*)$/s);
    await assertNextUsersServed(server);
  }
});

test('honest requests whose replies come in one read are not stopped for each other', databases, async () => {
  const outcomes = await inServer(
    ECHOES.ioredis,
    `await echo('ready');
    redis.blpop('nothing', 0.02);
    return Promise.all(Array.from({ length: 30 }, async () => (await echo('x'), outcome(() => burn(10)))));`,
    options,
  );
  assert.deepEqual(outcomes, Array(30).fill('finished'));
});
