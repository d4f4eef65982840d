// Three Express instances with a 100 ms budget, honest load from wrk, and ten attackers who never pause.
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { keepAsking, loopbackAddresses } from '../../test/operations/support/attack.mjs';
import { startRedis } from '../../test/operations/support/redis.mjs';
import { get, until } from '../../test/operations/support/server.mjs';
import { withCleanUp } from '../support/clean-up.mjs';
import { roundsOf } from '../support/options.mjs';
import { cpuSeconds } from '../support/processes.mjs';
import { reportResult } from '../support/report.mjs';
import { median, sum } from '../support/statistics.mjs';
import { startInstance } from './fleet.mjs';

const FIGURE = { id: 'operations-attack', title: 'Ten attackers against three instances (100 ms budget, 2 strikes)' };
const report = (...line) => reportResult(FIGURE, ...line);

async function startFleet(scope, offenders) {
  const fleet = await Promise.all([1, 2, 3].map(() => startInstance({ timeouts: { callback: '100ms' }, offenders })));
  for (const instance of fleet) scope.after(() => instance.stop());
  const ports = fleet.map(({ port }) => port);
  const totals = { served: 0, lost: 0 };

  /** Honest requests served for each second, and for each second of the servers' CPU time. */
  async function load(seconds) {
    const cpu = () => sum(fleet.map(({ child }) => cpuSeconds(child.pid)));
    const before = cpu();
    const wrk = (port) =>
      promisify(execFile)('wrk', ['-t1', '-c8', `-d${seconds}s`, '--timeout', '60s', `http://127.0.0.1:${port}/`]);
    const outputs = (await Promise.all(ports.map(wrk))).map(({ stdout }) => stdout);
    const figures = (pattern) => sum(outputs.flatMap((output) => pattern.exec(output)?.slice(1).map(Number) ?? []));
    const served = figures(/(\d+) requests in/);
    totals.served += served;
    totals.lost += figures(/responses: (\d+)/) + figures(/connect (\d+), read (\d+), write (\d+), timeout (\d+)/);
    return { wall: figures(/Requests\/sec: +([\d.]+)/), cpu: served / (cpu() - before) };
  }
  await load(4);
  return { ports, load, totals };
}

/** Turns the attack on and off, so that both halves of each ratio see the same machine. */
async function reportKept(label, { ports, load }, addresses, { rounds = roundsOf(5), target } = {}) {
  const ratios = [];
  for (let round = 0; round < rounds; round++) {
    const quiet = await load(2);
    const attack = keepAsking(ports, addresses, '/stall');
    // Ending an attack leaves the servers idle for up to a second, so both halves start from such a pause.
    await sleep(1000);
    const attacked = await load(2).finally(attack.stop);
    ratios.push({ wall: attacked.wall / quiet.wall, cpu: attacked.cpu / quiet.cpu });
  }
  const figure = (kind) => median(ratios.map((ratio) => ratio[kind]));
  const result = `${figure('wall').toFixed(2)} by the clock, ${figure('cpu').toFixed(2)} by CPU time`;
  report(label, result, target && `${target}`, figure('wall') >= target);
}

async function attackUntilBanned({ ports, load }, addresses) {
  const start = performance.now();
  const attack = keepAsking(ports, addresses, '/stall');
  let seconds;
  const banned = until(attack.allRefused, 120_000).finally(() => (seconds = (performance.now() - start) / 1000));
  while (seconds === undefined) await load(2);
  await banned.finally(attack.stop);
  return `${seconds.toFixed(1)} s and ${attack.statuses[503]} timeouts`;
}

async function slowestSpreadMs({ ports: [first, ...others] }) {
  const times = [];
  for (const from of loopbackAddresses(100, 8)) {
    for (let strike = 0; strike < 2; strike++) await get(first, '/stall', { from });
    const start = performance.now();
    await Promise.all(others.map((port) => until(async () => (await get(port, '/', { from })).status === 429)));
    times.push(performance.now() - start);
  }
  return Math.round(Math.max(...times));
}

export async function measureAttack() {
  const [first, second] = [loopbackAddresses(2, 10), loopbackAddresses(12, 10)];
  await withCleanUp(async (scope) => {
    await reportKept('Honest throughput kept, with no bans', await startFleet(scope), first, { rounds: 1 });
  });
  await withCleanUp(async (scope) => {
    const redis = await startRedis(scope, { deadlineMs: 300_000 });
    const fleet = await startFleet(scope, { strikes: 2, store: redis.url });
    const spreadMs = await slowestSpreadMs(fleet);
    report('A ban reaches the other instances, slowest of 8', `${spreadMs} ms`, '1 s', spreadMs <= 1000);
    report('All ten are banned after', await attackUntilBanned(fleet, first));
    await reportKept('Honest throughput kept once they are', fleet, first, { target: 0.9 });

    const ongoing = keepAsking(fleet.ports, first, '/stall');
    await Promise.all([fleet.load(2), fleet.load(1).then(redis.kill)]);
    report('With Redis killed, ten more are banned after', await attackUntilBanned(fleet, second));
    await ongoing.stop();
    await reportKept('Honest throughput kept against all twenty', fleet, [...first, ...second], { target: 0.9 });
    const { lost, served } = fleet.totals;
    report('Honest requests lost', `${lost} of ${served.toLocaleString('en-US')}`, '0', lost === 0);
  });
}
