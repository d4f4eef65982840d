import { startRedis } from '../../test/operations/support/redis.mjs';
import { freePort } from '../../test/operations/support/server.mjs';
import { withCleanUp } from '../support/clean-up.mjs';
import { asThroughput, compareCosts } from '../support/compare.mjs';
import { reportRatios } from '../support/report.mjs';
import { atLeast } from '../support/targets.mjs';
import { startInstance } from './fleet.mjs';

const FIGURE = {
  id: 'operations',
  title: 'Bans in Redis, budgets, the log and telemetry',
  unit: 'requests for each CPU second',
};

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
      'all four': async () => startInstance(await everything()),
    };
    const rows = asThroughput(await compareCosts(starters, { warmUpSeconds: 2 }));
    reportRatios(FIGURE, 'Express', rows, { targets: { 'all four': atLeast(0.97) } });
  });
