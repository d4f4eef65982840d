import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/needs.mjs';
import { startDatabases } from './support/databases.mjs';
import { serve } from './support/programs.mjs';

const SHOP = `
  const { Pool, Query } = require('pg');
  const pool = new Pool({ ...POSTGRES, max: 3 });
  const redis = new (require('ioredis'))(REDIS);
  ready = pool.query('create table orders (name text)');
  const isValid = (note = '') => /^(x+)*$/.test(note);

  app.get('/profile/:name', async ({ params, query }, response) => {
    await redis.set(params.name, params.name);
    const { rows } = await pool.query('select $1::text as name', [params.name]);
    if (!isValid(query.note)) throw new RangeError();
    response.end(rows.map(({ name }) => name) + ' ' + (await redis.get(params.name)));
  });
  app.get('/order/:name', async ({ params, query }, response) => {
    const client = await pool.connect();
    try {
      await client.query('begin');
      await client.query('insert into orders values ($1)', [params.name]);
      if (!isValid(query.note)) throw new RangeError();
      await client.query('commit');
    } catch (error) {
      await client.query('rollback');
      throw error;
    } finally {
      client.release();
    }
    response.end(params.name);
  });
  app.get('/export/:name', async ({ params, query }, response, next) => {
    const client = await pool.connect();
    const rows = client.query(new Query('select $1::text as name', [params.name]));
    const names = [];
    rows.on('row', ({ name }) => isValid(query.note) && names.push(name));
    rows.on('end', () => (client.release(), response.end(names.join())));
    rows.on('error', (error) => (client.release(error), next(error)));
  });
  app.get('/search/:name', ({ params, query }, response) => {
    for (let page = 0; query.note; page++) unsorted.slice(0, 5000).sort(), redis.get('page' + page).catch(() => {});
    response.end(params.name);
  });
  app.get('/books', async (request, response) => {
    const observer = new Pool(POSTGRES);
    const orders = await observer.query('select name from orders order by name');
    const open = await observer.query("select from pg_stat_activity where state like 'idle in transaction%'");
    response.json({ orders: orders.rows.map(({ name }) => name), open: open.rowCount, lent: pool.totalCount - pool.idleCount });
  });`;
const ROUTES = ['profile', 'order', 'export', 'search'];
const rightAnswer = (route, name) => (route === 'profile' ? `200 ${name} ${name}` : `200 ${name}`);

test(
  'an Express, pg and ioredis service under attack gives only right answers or errors',
  needs('postgres', 'redis'),
  async (t) => {
    const env = await startDatabases(t, { only: ['POSTGRES_PORT', 'REDIS_PORT'] });
    const { get } = await serve(t, SHOP, { env, flags: ['--timeout', '50ms'] });
    const acknowledged = [];
    const statuses = { right: 0, failed: 0 };
    let attacking = true;

    async function attack() {
      for (let round = 0; round < 24; round++) {
        const route = ROUTES[round % ROUTES.length];
        assert.match(await get(`/${route}/mallory?note=${'x'.repeat(50)}!`), /^5\d\d /, route);
      }
    }
    async function browse(user) {
      for (let round = 0; ; round++) {
        const [route, name] = [ROUTES[round % ROUTES.length], `${user}${round}`];
        const answer = await get(`/${route}/${name}`);
        const failed = /^5\d\d /.test(answer);
        if (!failed) assert.equal(answer, rightAnswer(route, name));
        if (!failed && route === 'order') acknowledged.push(name);
        statuses[failed ? 'failed' : 'right']++;
        if (!attacking) return;
      }
    }
    await Promise.all([attack().finally(() => (attacking = false)), ...['bob', 'carol', 'dave'].map(browse)]);

    assert.ok(acknowledged.length > 0 && statuses.right > 10 * statuses.failed, JSON.stringify(statuses));
    const { orders, open, lent } = JSON.parse((await get('/books')).slice('200 '.length));
    assert.deepEqual({ orders: orders.sort(), open, lent }, { orders: acknowledged.sort(), open: 0, lent: 0 });
    for (const route of ROUTES) assert.equal(await get(`/${route}/erin`), rightAnswer(route, 'erin'));
  },
);
