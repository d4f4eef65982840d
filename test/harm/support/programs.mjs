import assert from 'node:assert/strict';
import path from 'node:path';
import { cli, startNode } from '../../support/child.mjs';
import { project, readEvents } from '../../support/project.mjs';
import { HELPERS } from '../../timeouts/support.mjs';

export const packages = path.join(import.meta.dirname, '../packages');

/** Source text for the programs. `overrun` passes the deadline inside one native call, which nothing can stop. */
const PRELUDE = `${HELPERS}
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const settled = (promise) => Promise.race([Promise.resolve(promise).catch((error) => error.name), sleep(5000).then(() => 'hung')]);
  const unsorted = new Float64Array(2e5).map(Math.random);
  const useBudget = (leftMs) => { const { remainingTime } = require('stanchion'); while (remainingTime() > leftMs); };
  const overrun = () => { useBudget(4); unsorted.slice().sort(); };
  const local = (name, user) => ({ host: '127.0.0.1', port: Number(process.env[name]), user });
  const [POSTGRES, REDIS, MARIADB] = [local('POSTGRES_PORT', 'postgres'), local('REDIS_PORT'), local('MARIADB_PORT', 'root')];
`;

export function launch(source, { files, flags = ['--timeout', '40ms'], plain = false, ...options } = {}) {
  const cwd = project({ 'app.cjs': PRELUDE + source, ...files }, { packages });
  const log = path.join(cwd, 'events.jsonl');
  const program = startNode(plain ? ['app.cjs'] : [cli, 'run', '--log', log, ...flags, 'app.cjs'], { cwd, ...options });
  return { ...program, cwd, timeouts: () => readEvents(log).filter(({ type }) => type === 'timeout') };
}

/** Runs `body` as an async function in a process that is listening, as a server is, and gives what it returns. */
export async function inServer(setUp, body, options) {
  const source = `${setUp};
    require('node:http').createServer().listen(0, '127.0.0.1', async () => {
      say(await (async () => { ${body} })().catch((error) => 'the test threw ' + error.stack));
      process.exit();
    });`;
  const { code, stdout, stderr } = await launch(source, options).done;
  assert.equal(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}

/** Starts an Express app with these routes. `get` gives the status and the body as one string. */
export async function serve(t, routes, options) {
  const source = `const app = require('express')();
    let ready;
    ${routes};
    app.use((error, request, response, next) => response.status(error.statusCode ?? 500).end(error.name));
    Promise.resolve(ready).then(() => {
      const server = app.listen(0, '127.0.0.1', () => console.log('port', server.address().port));
    });`;
  const server = launch(source, options);
  t.after(() => server.stop());
  const [, port] = await server.waitFor(/port (\d+)/);
  async function get(route, patienceMs = 10_000) {
    try {
      const response = await fetch(`http://127.0.0.1:${port}${route}`, { signal: AbortSignal.timeout(patienceMs) });
      return `${response.status} ${await response.text()}`;
    } catch (error) {
      return `no answer (${error.name}) ${server.output.stderr.slice(-1500)}`;
    }
  }
  return { ...server, get };
}
