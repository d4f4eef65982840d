// st 0.2.4 serves a file under the policies of examples/policies. It needs `ulimit -n` above 10,000.
import fs from 'node:fs';
import path from 'node:path';
import { asThroughput, compareCosts, costsAtOnce, costsInTurns, inRounds, warmUp } from '../support/compare.mjs';
import { options } from '../support/options.mjs';
import { reportRatios, reportResult, runParts } from '../support/report.mjs';
import { filesOf, site } from '../support/site.mjs';
import { summarize } from '../support/statistics.mjs';
import { startServer, startWorker } from '../support/subjects.mjs';
import { atLeast } from '../support/targets.mjs';

/** Roughly what st serves. Its cache never hits, so it streams and compresses the file for each request. */
const REQUESTS_A_SECOND = 3000;
const unit = 'requests for each CPU second';
const here = (name) => path.join(import.meta.dirname, name);
const cwd = site(here('packages'), {
  ...filesOf(here('../../examples/policies/policies'), 'policies'),
  'server.cjs': fs.readFileSync(here('server.cjs')),
  'public/file.html': '<p>A line of a small page.</p>\n'.repeat(128),
  'public/your_attack_is_detected.html': 'No.',
});

const POLICIES = { plain: 'plain', 'upper bound': 'upper', 'both bounds': 'both', membrane: 'membrane' };

/** Starts a server and its clients. `work` takes the number of clients too. */
async function launch(framework, policy, mix, flags = []) {
  const server = await startServer([...flags, 'server.cjs', framework, policy], { cwd });
  const driver = await startWorker([here('clients.mjs'), `${server.port}`]);
  return {
    ...server,
    driverPid: driver.pid,
    work: (count, clients = 32) => driver.work({ clients, count, mix }),
    stop: () => driver.stop().then(() => server.stop()),
  };
}

const variantsOf = (framework, mix) =>
  Object.fromEntries(Object.entries(POLICIES).map(([name, policy]) => [name, () => launch(framework, policy, mix)]));

async function costsWith(clients, servers, turn) {
  await Promise.all(servers.map((server) => server.work(0, clients)));
  const subjects = servers.map((server) => ({ ...server, work: (count) => server.work(count, clients) }));
  if (clients === 1) return costsInTurns(subjects, turn, 1);
  // Many clients cannot all be served within one short turn.
  return costsAtOnce(subjects, Math.ceil(Math.max(REQUESTS_A_SECOND, clients) * (options.seconds ?? 1)));
}

async function serveFiles(levels, rounds) {
  const { names, results } = await inRounds(variantsOf('st', 'files'), rounds, async (servers) => {
    const turn = await warmUp(servers, 3, levels.length);
    const costs = [];
    for (const level of levels) costs.push(await costsWith(level, servers, turn));
    return costs;
  });
  const figure = { id: 'policies', title: 'st serves a 4 KB file under policies', unit };
  const targets = { 'upper bound': atLeast(0.95), 'both bounds': atLeast(0.95), membrane: atLeast(0.75) };
  for (const [index, level] of levels.entries()) {
    const rounds = results.map((costs) => costs[index]);
    const group = level === 1 ? '1 client' : `${level.toLocaleString('en-US')} clients`;
    reportRatios(figure, group, asThroughput(summarize(names, rounds)), { targets });
  }
}

/** Replies that cost the server next to nothing, where a policy's fixed cost shows most. */
async function cheap() {
  const figure = { id: 'policies-cheap', title: 'The cheapest replies under policies', unit };
  for (const [group, framework, mix] of [
    ['st, 304', 'st', 'unchanged'],
    ['Express, JSON', 'express', 'files'],
  ]) {
    const rows = await compareCosts(variantsOf(framework, mix), { rounds: 3, warmUpSeconds: 1, seconds: 0.4 });
    reportRatios(figure, group, asThroughput(rows));
  }
}

async function memory() {
  const figure = { id: 'policies-memory', title: 'Memory from 100,000 requests to a million' };
  for (const name of ['both bounds', 'membrane']) {
    const server = await launch('st', POLICIES[name], 'soak', ['--expose-gc']);
    await server.work(1_000_000, 100).finally(server.stop);
    const samples = [...server.output.stdout.matchAll(/heap (\d+) rss (\d+)/g)];
    const [heap, resident] = [1, 2].map((column) => samples.map((sample) => sample[column] / 2 ** 20));
    const range = (series) => `${series[0].toFixed(1)} to ${series.at(-1).toFixed(1)} MB`;
    const result = `live heap ${range(heap)}, resident ${range(resident)}`;
    reportResult(figure, name, result, 'the heap grows by under 1 MB', heap.at(-1) - heap[0] < 1);
  }
}

const [clients, crowd] = [() => serveFiles([1, 100, 250, 500, 1000], 3), () => serveFiles([10_000], 2)];
await runParts({ clients, crowd, cheap, memory }, { onRequest: ['cheap', 'memory'] });
