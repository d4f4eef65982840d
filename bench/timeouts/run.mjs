import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cli, stanchion } from '../../test/support/child.mjs';
import { STALLS } from '../../test/timeouts/published-stalls.mjs';
import { fixture, packages } from '../../test/timeouts/support.mjs';
import { asThroughput, compareCosts } from '../support/compare.mjs';
import { cpuSeconds, residentMb } from '../support/processes.mjs';
import { reportRatios, reportResult, runParts } from '../support/report.mjs';
import { site } from '../support/site.mjs';
import { median } from '../support/statistics.mjs';
import { startServer, startWorker } from '../support/subjects.mjs';
import { atLeast } from '../support/targets.mjs';

const SPEED = { id: 'timeouts', title: 'Speed with default settings', unit: 'units of work for each CPU second' };
const RESULTS = { id: 'timeouts-results', title: 'Memory, idle cost and delivery of callback timeouts' };
const SOAK = { id: 'timeouts-soak', title: 'Runaway code at budgets of a few milliseconds' };

const kinds = Object.keys(createRequire(import.meta.url)(fixture('runaways.cjs')).runaways);
const cwd = site(packages, {
  'express.cjs': `const app = require('express')().get('/', (request, response) => response.send('Hello World!'));
    const server = app.listen(0, '127.0.0.1', () => console.log('port ' + server.address().port));`,
  'fastify.cjs': `const app = require('fastify')().get('/', (request, reply) => void reply.send('Hello World!'));
    app.listen({ port: 0, host: '127.0.0.1' }).then(() => console.log('port ' + app.server.address().port));`,
  'libraries.cjs': fs.readFileSync(path.join(import.meta.dirname, 'libraries.cjs')),
});
const serversOf = (file) => ({
  plain: () => startServer([file], { cwd }),
  defaults: () => startServer([cli, 'run', file], { cwd }),
});
const servers = serversOf('express.cjs');

async function server() {
  for (const [name, least] of Object.entries({ Express: 0.95, Fastify: 0.92 })) {
    const rows = asThroughput(await compareCosts(serversOf(`${name.toLowerCase()}.cjs`), { warmUpSeconds: 2 }));
    reportRatios(SPEED, name, rows, { targets: { defaults: atLeast(least) } });
  }
}

async function libraries() {
  for (const [name, warmUpSeconds] of Object.entries({ typescript: 2, marked: 0.6, regexps: 0.4, pako: 0.4 })) {
    const library = (prefix) => () => startWorker([...prefix, 'libraries.cjs', name], { cwd });
    const variants = { plain: library([]), defaults: library([cli, 'run']) };
    const rows = await compareCosts(variants, { rounds: 3, warmUpSeconds, seconds: 0.8 });
    reportRatios(SPEED, name, asThroughput(rows), { targets: { defaults: atLeast(0.95) } });
  }
}

async function footprintOf(start) {
  const { pid, work, stop } = await start();
  await sleep(1500);
  const [startedMb, before] = [residentMb(pid), cpuSeconds(pid)];
  await sleep(4000);
  const idleMs = (cpuSeconds(pid) - before) * 250;
  await work(30_000);
  const loadedMb = residentMb(pid);
  await stop();
  return { startedMb, loadedMb, idleMs };
}

async function footprint() {
  const [plain, guarded] = await Promise.all([servers.plain, servers.defaults].map(footprintOf));
  for (const [when, field] of Object.entries({ 'at start': 'startedMb', 'after load': 'loadedMb' })) {
    const added = guarded[field] - plain[field];
    reportResult(RESULTS, `Added resident memory ${when}`, `${added.toFixed(1)} MB`, 'under 15 MB', added < 15);
  }
  reportResult(RESULTS, 'Added CPU time when idle', `${(guarded.idleMs - plain.idleMs).toFixed(2)} ms a second`);
}

async function stopAll(budgetMs, rounds, seed, env) {
  const args = ['run', '--expose-gc', '--timeout', `${budgetMs}ms`, fixture('soak.cjs'), `${rounds}`, `${seed}`];
  const { code, signal, stdout, stderr } = await stanchion(args, { env, deadlineMs: 3_600_000 });
  if (code !== 0) throw new Error(`the soak ended with ${signal ?? code}\n${stderr.slice(-2000)}`);
  return JSON.parse(stdout);
}

/** The time from each call to its error, less any wait for a CPU. */
async function stopPublished(budgetMs, rounds) {
  const stalls = Object.entries(STALLS).map(([name, call]) => `((library) => () => ${call})(require('${name}'))`);
  const source = `const { withoutTimeout } = require('stanchion'), { readFileSync } = require('fs');
    const clock = () => performance.now() - withoutTimeout(() => readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[1] / 1e6);
    const stalls = [${stalls}];
    (async () => {
      for (let round = 0; round < ${rounds * stalls.length}; round++) {
        await new Promise(setImmediate);
        const began = clock();
        try { stalls[round % stalls.length](); } catch (error) { if (error.name === 'TimeoutError') console.log(clock() - began); }
      }
    })();`;
  const options = { cwd: site(packages, { 'published.cjs': source }), deadlineMs: 600_000 };
  const { stdout } = await stanchion(['run', '--timeout', `${budgetMs}ms`, 'published.cjs'], options);
  return stdout.trim().split('\n').map(Number);
}

function reportDelivery(what, budgetMs, times, count) {
  times.sort((a, b) => a - b);
  const share = times.filter((ms) => ms <= budgetMs * 1.2 + 10).length / count;
  const spread = `median ${median(times).toFixed(1)} ms, slowest ${times.at(-1).toFixed(1)} ms`;
  const result = `${(share * 100).toFixed(1)}% of ${count} (${spread})`;
  reportResult(RESULTS, `${what} within 1.2 budgets plus 10 ms, at ${budgetMs} ms`, result, '99%', share >= 0.99);
}

async function delivery() {
  for (const [budgetMs, rounds] of [
    [20, 100],
    [100, 30],
    [1000, 3],
  ]) {
    const count = rounds * Object.keys(STALLS).length;
    reportDelivery('Published stalls stopped', budgetMs, await stopPublished(budgetMs, rounds), count);
  }
  for (const [budgetMs, rounds] of [
    [20, 20],
    [100, 5],
  ]) {
    const times = Object.values((await stopAll(budgetMs, rounds, 1)).wallMs).flat();
    reportDelivery('Every kind of runaway stopped', budgetMs, times, rounds * kinds.length);
  }
}

async function soak() {
  const runs = [
    ['Lazy', 4, {}],
    ['Under AsyncLocalStorage', 6, { SOAK_STORAGE: '1' }],
    ['Precise', 5, { STANCHION_WATCHDOG: 'precise' }],
  ];
  const rounds = Math.ceil(20_000 / runs.length / kinds.length);
  for (const [seed, [name, budgetMs, env]] of runs.entries()) {
    const { timeouts, faults, ...memory } = await stopAll(budgetMs, rounds, seed + 1, env);
    const result = `${timeouts} timeouts of ${kinds.length} kinds, ${faults.length} faults`;
    reportResult(SOAK, `${name}, at ${budgetMs} ms`, result, 'no fault', faults.length === 0);
    const series = (field) => memory[field].map(Math.round).join(' ');
    console.log(`    heap MB: ${series('heapMb')}; resident MB: ${series('residentMb')}`);
    for (const fault of faults.slice(0, 10)) console.log(`    ${fault}`);
  }
}

await runParts({ server, libraries, footprint, delivery, soak }, { onRequest: ['soak'] });
