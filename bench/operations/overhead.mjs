import { startRedis } from '../../test/operations/support/redis.mjs';
import { freePort } from '../../test/operations/support/server.mjs';
import { compareServers } from '../support/http-load.mjs';
import { printTable } from '../support/measure.mjs';
import { startInstance, withCleanUp } from './fleet.mjs';

export const measureOverhead = () =>
  withCleanUp(async (scope) => {
    const redis = await startRedis(scope, { deadlineMs: 300_000 });
    // An empty table would flatter the look-up.
    redis.command('XADD', 'stanchion:offenders', '*', 'kind', 'ban', 'client', '192.0.2.66', 'ms', '600000');
    const everything = async () => ({
      log: 'events.jsonl',
      timeouts: { routes: { '/search/*': '100ms', 'POST /upload': '5s' }, packages: { qs: '100ms' } },
      offenders: { store: redis.url, trustedProxies: ['10.0.0.0/8'] },
      telemetry: { prometheus: `127.0.0.1:${await freePort()}`, openTelemetry: true },
    });
    const starters = {
      'request tracking': () => startInstance({ timeouts: { trackRequests: true } }),
      'bans, budgets, log, telemetry': async () => startInstance(await everything()),
    };
    const rows = await compareServers(starters, { rounds: Number(process.env.ROUNDS ?? 5), seconds: 3 });
    printTable('Express with everything on; target: 0.97x', 'requests per CPU second', rows);
  });
