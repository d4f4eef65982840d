// SQLite rolls back a transaction whose write is stopped. What the program does next must not be stored without it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TIMEOUT, resultOf } from './program.mjs';

const sqlite = process.getBuiltinModule('node:sqlite');
const showsTransactions = sqlite && 'isTransaction' in new sqlite.DatabaseSync(':memory:');

async function transactions() {
  const database = new (require('node:sqlite').DatabaseSync)(':memory:');
  database.exec('CREATE TABLE steps (name)');
  const insert = database.prepare('INSERT INTO steps VALUES (?)');
  const endless = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n';
  const seen = [];
  function attempt(work) {
    try {
      work();
      return 'ran';
    } catch (error) {
      seen.push(error);
      return error.operation ?? error.message;
    }
  }
  function beginAndStall() {
    database.exec('BEGIN');
    insert.run('first half');
    attempt(() => database.exec(`INSERT INTO steps ${endless}`));
  }
  const stored = () => database.prepare('DELETE FROM steps RETURNING name').all().map(Object.values).flat();
  const result = {};

  beginAndStall();
  result.goingOn = [
    attempt(() => insert.run('second half')),
    attempt(() => database.exec("INSERT INTO steps VALUES ('second half')")),
    attempt(() => [...database.prepare("INSERT INTO steps VALUES ('second half') RETURNING name").iterate()]),
    attempt(() => database.exec('COMMIT')),
    attempt(() => database.prepare('ROLLBACK').run()),
    attempt(() => insert.run('afterwards')),
    stored(),
  ];

  await nextCallback();
  beginAndStall();
  result.tested = [seen.at(-1) instanceof stanchion.TimeoutError, attempt(() => insert.run('on purpose')), stored()];

  await nextCallback();
  beginAndStall();
  await nextCallback();
  result.laterCode = [attempt(() => insert.run('unrelated')), stored()];

  let othersTurn;
  const routes = {
    async '/slow'() {
      beginAndStall();
      await new Promise((resolve) => (othersTurn = resolve));
      return attempt(() => insert.run('second half'));
    },
    '/other': async () => (othersTurn(), attempt(() => insert.run('another request'))),
  };
  const server = require('node:http').createServer(async ({ url }, response) => {
    result[url] = await routes[url]();
    response.end();
  });
  await promisify(server.listen).call(server, 0, '127.0.0.1');
  const get = (path) =>
    new Promise((resolve) => {
      const target = { host: '127.0.0.1', port: server.address().port, path, agent: false };
      require('node:http').get(target, (reply) => resolve(reply.resume().statusCode));
    });
  const slow = get('/slow');
  await until(() => othersTurn);
  result.requests = [await get('/other'), await slow, stored()];
  server.close();
  return { ...result, code: seen[0].code };
}

if (showsTransactions) {
  test('the rest of a transaction that was rolled back is refused, and other work is not', async () => {
    const options = { timeouts: { callback: '300ms' }, flags: ['--no-warnings'] };
    assert.deepEqual(await resultOf(transactions, options), {
      goingOn: [...Array(4).fill('sqlite.exec'), 'ran', 'ran', ['afterwards']],
      tested: [true, 'ran', ['on purpose']],
      laterCode: ['ran', ['unrelated']],
      '/slow': 'sqlite.exec',
      '/other': 'ran',
      requests: [200, 503, ['another request']],
      code: TIMEOUT,
    });
  });
}
