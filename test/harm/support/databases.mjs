// Real database servers, each in a throwaway folder and on a free loopback port. `t.after` stops them.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { findServer } from '../../../scripts/build/system-tools.mjs';
import { startRedis } from '../../operations/support/redis.mjs';
import { freePort } from '../../operations/support/server.mjs';
import { start } from '../../support/child.mjs';
import { project } from '../../support/project.mjs';

const NOBODY = 65534;

/** The benchmarks start these servers too, and have no test to skip. */
function findProgram(name, debianPackage) {
  const found = findServer(name);
  if (found) return found;
  throw new Error(`${name} is not installed, or not in PATH. On Debian, run: apt-get install ${debianPackage}`);
}

/** Neither PostgreSQL nor MariaDB runs as root. */
function serverHome() {
  const cwd = project();
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) fs.chownSync(cwd, NOBODY, NOBODY);
  return { cwd, ...user };
}

async function startPostgres(t, deadlineMs) {
  const initdb = fs.realpathSync(findProgram('initdb', 'postgresql'));
  const home = serverHome();
  execFileSync(initdb, ['--no-sync', '--auth=trust', '--username=postgres', '--no-locale', '-E', 'UTF8', 'data'], home);
  const port = await freePort();
  const settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off', `port=${port}`];
  const args = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])];
  const server = start(path.join(initdb, '../postgres'), args, { ...home, deadlineMs });
  // This signal ends its other processes too, and frees its shared memory.
  t.after(() => server.stop('SIGQUIT'));
  await server.waitFor(/ready to accept connections/, 'stderr');
  return port;
}

/** With no accounts it needs no system tables, which take seconds to make. */
async function startMariaDb(t, deadlineMs) {
  const home = serverHome();
  const port = await freePort();
  const args = [
    '--no-defaults',
    `--datadir=${home.cwd}`,
    `--socket=${home.cwd}/socket`,
    '--bind-address=127.0.0.1',
    `--port=${port}`,
    '--skip-grant-tables',
    '--innodb-log-file-size=8M',
    '--innodb-flush-log-at-trx-commit=0',
  ];
  const server = start(findProgram('mariadbd', 'mariadb-server-core'), args, { ...home, deadlineMs });
  t.after(() => server.stop());
  await server.waitFor(/ready for connections/, 'stderr');
  return port;
}

async function startRedisServer(t, deadlineMs) {
  if (!process.env.STANCHION_TEST_REDIS) findProgram('redis-server', 'redis-server');
  return (await startRedis(t, { deadlineMs })).port;
}

const SERVERS = { POSTGRES_PORT: startPostgres, REDIS_PORT: startRedisServer, MARIADB_PORT: startMariaDb };

/** Resolves to the variables that tell a program their ports. */
export async function startDatabases(t, { only = Object.keys(SERVERS), deadlineMs = 600_000 } = {}) {
  const variables = {};
  for (const name of only) variables[name] = String(await SERVERS[name](t, deadlineMs));
  return variables;
}
