// Three Express instances with a 100 ms budget, honest load from wrk, and ten attackers who never pause.
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { keepAsking, loopbackAddresses } from '../../test/operations/support/attack.mjs';
import { startRedis } from '../../test/operations/support/redis.mjs';
import { get, until } from '../../test/operations/support/server.mjs';
import { cpuSeconds, median } from '../support/measure.mjs';
import { startInstance, withCleanUp } from './fleet.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const sum = (values) => values.reduce((total, value) => total + value, 0);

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
async function keptThroughput({ ports, load }, addresses, rounds) {
  const ratios = [];
  for (let round = 0; round < rounds; round++) {
    const quiet = await load(2);
    const attack = keepAsking(ports, addresses, '/stall');
    // Ending an attack leaves the servers idle for up to a second, so both halves start from such a pause.
    await sleep(1000);
    const attacked = await load(2).finally(attack.stop);
    ratios.push({ wall: attacked.wall / quiet.wall, cpu: attacked.cpu / quiet.cpu });
  }
  const figure = (kind) => median(ratios.map((ratio) => ratio[kind])).toFixed(3);
  return `${figure('wall')} by the clock, ${figure('cpu')} by CPU time`;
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
  console.log('\nTen attackers against three instances (100 ms budget, 2 strikes)');
  await withCleanUp(async (scope) => {
    console.log(`  throughput kept with no bans: ${await keptThroughput(await startFleet(scope), first, 1)}`);
  });
  await withCleanUp(async (scope) => {
    const redis = await startRedis(scope, { deadlineMs: 300_000 });
    const fleet = await startFleet(scope, { strikes: 2, store: redis.url });
    console.log(`  slowest of 8 bans reached the other instances in ${await slowestSpreadMs(fleet)} ms (target: 1000)`);
    console.log(`  with Redis, all were banned after ${await attackUntilBanned(fleet, first)}`);
    console.log(`  throughput kept: ${await keptThroughput(fleet, first, ROUNDS)} (target: 0.9)`);

    const ongoing = keepAsking(fleet.ports, first, '/stall');
    await Promise.all([fleet.load(2), fleet.load(1).then(redis.kill)]);
    console.log(`  Redis killed, ten more were banned after ${await attackUntilBanned(fleet, second)}`);
    await ongoing.stop();
    console.log(
      `  throughput kept against all twenty: ${await keptThroughput(fleet, [...first, ...second], ROUNDS)} (target: 0.9)`,
    );
    console.log(`  honest requests lost: ${fleet.totals.lost} of ${fleet.totals.served} (target: 0)`);
  });
}
