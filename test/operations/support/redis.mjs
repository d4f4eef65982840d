import { execFileSync } from 'node:child_process';
import { start } from '../../support/child.mjs';
import { project } from '../../support/project.mjs';
import { freePort } from './server.mjs';

/** A real Redis server that keeps nothing on disk, so that a restart loses all its data. */
export async function startRedis(t, { flags = [], portFlag = '--port', sentinelConfig, deadlineMs = 60_000 } = {}) {
  const port = await freePort();
  const role = sentinelConfig ? [sentinelConfig, '--sentinel'] : ['--save', ''];
  const args = [...role, '--bind', '127.0.0.1', '--dir', project(), ...flags, portFlag, `${port}`];
  let server;
  const redis = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start() {
      server = start(process.env.STANCHION_TEST_REDIS ?? 'redis-server', args, { deadlineMs });
      await server.waitFor(/Ready to accept connections|Sentinel ID is/i);
    },
    kill: () => server.stop(),
    signal: (name) => server.child.kill(name),
    command: (...words) => execFileSync('redis-cli', ['-p', `${port}`, ...words], { encoding: 'utf8' }).trim(),
  };
  t.after(redis.kill);
  await redis.start();
  return redis;
}
