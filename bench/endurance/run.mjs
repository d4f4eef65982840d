// Honest load and faults against a server with everything on, for --minutes. Needs redis-server.
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/operations/support/server.mjs';
import { withCleanUp } from '../support/clean-up.mjs';
import { options } from '../support/options.mjs';
import { cpuSeconds } from '../support/processes.mjs';
import { reportResult, reportSeries, runParts } from '../support/report.mjs';
import { rounded } from '../support/targets.mjs';
import { clientOf } from './client.mjs';
import { FAULTS } from './faults.mjs';
import { GAUGES, judgeFlatness } from './gauges.mjs';
import { HONEST } from './honest.mjs';
import { openStage } from './stage.mjs';

const minutes = options.minutes ?? (options.quick ? 2 : 30);
const runMs = minutes * 60_000;
/** Pauses, and not fixed rates, so that a machine with little CPU to spare is not simply overloaded. */
const PACE = {
  honest: { pauseMs: 20, atOnce: 32 },
  faults: { pauseMs: 750, atOnce: 1 },
  samples: { pauseMs: Math.min(7000, runMs / 40), atOnce: 1 },
  outages: { pauseMs: Math.min(120_000, runMs / 3), atOnce: 1 },
};
const RESULTS = { id: 'endurance-results', title: `${minutes} minutes of honest load and faults, with everything on` };
const count = (number) => number.toLocaleString('en-US');

/** Pauses and starts `act`, again and again until the signal, and counts those that throw. */
async function repeat({ pauseMs, atOnce }, signal, act) {
  const started = performance.now();
  const tally = { done: 0, failed: 0 };
  const pending = new Set();
  function fail(error) {
    const when = `${((performance.now() - started) / 1000).toFixed(1)} s`;
    if (tally.failed++ < 20) console.error(`  at ${when}: ${error.message.slice(0, 400)}`);
  }
  while (await sleep(pauseMs, true, { signal }).catch(() => false)) {
    const acting = act(tally.done++)
      .catch(fail)
      .finally(() => pending.delete(acting));
    if (pending.add(acting).size >= atOnce) await Promise.race(pending);
  }
  await Promise.all(pending);
  return tally;
}

function inRotation(visits, visitOf) {
  const entries = Object.entries(visits);
  return (turn) => {
    const [name, visit] = entries[turn % entries.length];
    const id = Math.floor(turn / entries.length);
    return visit({ id, ...visitOf(turn) }).catch((error) => Promise.reject(new Error(`${name}: ${error.message}`)));
  };
}

async function drive({ server, redis, upstream, unlisted, metrics }, samples) {
  const ending = new AbortController();
  const started = performance.now();
  setTimeout(() => ending.abort(), runMs).unref();
  server.done.then(() => ending.abort());
  // Idle connections are closed, so that one opened during a stall does not count as a leak.
  const agent = new http.Agent({ keepAlive: true, maxFreeSockets: 4 });
  // These are not exempt from bans: a timeout blamed on the wrong client would lose their requests.
  const [kept, fresh] = [clientOf(server.port, '127.0.0.1', agent), clientOf(server.port, '127.0.0.2')];
  const chat = await kept.connect();
  const offender = (turn) => clientOf(server.port, `127.1.${(turn >> 7) & 255}.${(turn & 127) + 1}`);

  async function sample() {
    const x = (performance.now() - started) / 60_000;
    for (const [group, { read }] of Object.entries(GAUGES)) samples.push({ group, x, y: await read(server.pid, kept) });
    await metrics.ask('/metrics');
  }
  const outage = () =>
    redis
      .kill()
      .then(() => sleep(3000))
      .then(redis.start);
  const honest = inRotation(HONEST, (turn) => ({ client: turn % 5 ? kept : fresh, chat, upstream }));
  const faults = inRotation(FAULTS, (turn) => ({ client: offender(turn), unlisted }));
  const acts = { honest, faults, samples: sample, outages: outage };
  const tallies = await Promise.all(Object.entries(acts).map(([name, act]) => repeat(PACE[name], ending.signal, act)));
  if ((server.child.exitCode ?? server.child.signalCode) !== null)
    throw new Error(`the server ended:\n${server.output.stderr.slice(-3000)}`);
  return tallies;
}

function check(label, result, target, met) {
  reportResult(RESULTS, label, result, target, met);
  if (!met) process.exitCode = 1;
}

async function reportCounters(metrics, outages) {
  async function totalOf(name) {
    const lines = (await metrics.ask('/metrics')).body
      .split('\n')
      .filter((line) => line.startsWith(`stanchion_${name}`));
    return lines.reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
  }
  const totals = [];
  for (const name of ['timeouts', 'denials', 'bans']) totals.push(`${count(await totalOf(`${name}_total`))} ${name}`);
  reportResult(RESULTS, 'Counted by the server', totals.join(', '));
  const up = await until(() => totalOf('store_up')).then(Boolean, () => false);
  check('Redis restarts', `${outages.done}; ${up ? 'in use' : 'not in use'} at the end`, 'in use', up);
}

async function endurance(scope) {
  const stage = await openStage(scope, runMs + 300_000);
  console.log(`Running for ${minutes} minutes against process ${stage.server.pid}.`);
  const samples = [];
  const [honest, faults, sampling, outages] = await drive(stage, samples);
  const share = ({ failed, done }) => `${count(failed)} of ${count(done)}`;
  check('Honest requests lost or wrong', share(honest), '0', honest.failed === 0);
  check(`Faults not stopped, of ${Object.keys(FAULTS).length} kinds`, share(faults), '0', faults.failed === 0);
  if (sampling.failed > 0) check('Samples that failed', share(sampling), '0', false);
  for (const [group, { allowance }] of Object.entries(GAUGES)) {
    const values = samples.filter((sample) => sample.group === group).map(({ y }) => y);
    const { early, late, allowed, flat } = judgeFlatness(values, allowance);
    check(group, `${rounded(early)}, then ${rounded(late)}`, `at most ${rounded(allowed)} more`, flat);
  }
  await reportCounters(stage.metrics, outages);
  reportResult(RESULTS, "The server's CPU use", `${rounded(cpuSeconds(stage.server.pid) / (runMs / 1000))} of a core`);
  reportSeries({ id: 'endurance', title: RESULTS.title, xLabel: 'Minutes' }, samples);
}

await runParts({ endurance: () => withCleanUp(endurance) });
