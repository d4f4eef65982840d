// node bench/timeouts/run.mjs [server] [libraries] [delivery] [soak]. All but the soak run by default.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { installPackages } from '../../scripts/build/packages.mjs';
import { cli, stanchion, startNode } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { fixture, packages } from '../../test/timeouts/support.mjs';
import { compareServers, requestsPerCpuSecond, startServer } from '../support/http-load.mjs';
import { cpuSeconds, interleave, median, printTable, residentMb } from '../support/measure.mjs';

const here = (name) => path.join(import.meta.dirname, name);
const kinds = Object.keys(createRequire(import.meta.url)(fixture('runaways.cjs')).runaways);

async function server() {
  const cwd = project({ 'stanchion.json': { timeouts: { trackRequests: true } } });
  const app = here('express.cjs');
  const starters = {
    node: () => startServer([app]),
    'stanchion run (target 0.97)': () => startServer([cli, 'run', app]),
    'tracking requests (target 0.92)': () => startServer([cli, 'run', app], { cwd }),
    'precise watchdog': () => startServer([cli, 'run', '--watchdog', 'precise', app]),
  };
  // One pair at a time: four servers and their clients on two cores disturb one another.
  const { node, ...guarded } = starters;
  for (const [name, start] of Object.entries(guarded)) {
    const rows = await compareServers({ node, [name]: start }, { rounds: 5, warmUpSeconds: 5, seconds: 3 });
    printTable('Express hello world', 'requests per CPU second', rows);
  }

  console.log('\nResident memory (target: under 15 MB more) and CPU when idle');
  for (const [name, start] of Object.entries(starters).slice(0, 2)) {
    const running = await start();
    const { pid } = running.child;
    await sleep(1500);
    const [startedMb, before] = [residentMb(pid), cpuSeconds(pid)];
    await sleep(4000);
    const idleMs = (cpuSeconds(pid) - before) * 250;
    await requestsPerCpuSecond(running, { seconds: 4 });
    const memory = `${startedMb.toFixed(1)} MB at start, ${residentMb(pid).toFixed(1)} MB after load`;
    console.log(`  ${name.replace(/ \(.*/, '').padEnd(16)}${memory}, ${idleMs.toFixed(2)} ms of CPU each idle second`);
    await running.stop();
  }
}

async function libraries() {
  for (const name of ['typescript', 'marked', 'pako']) {
    const ratios = [];
    for (let pair = 0; pair < 5; pair++) {
      const options = { stdio: ['ignore', 'pipe', 'pipe', 'ipc'], deadlineMs: 300_000 };
      const runs = [[], [cli, 'run']].map((prefix) => startNode([...prefix, here('libraries.cjs'), name], options));
      const [plain, guarded] = runs.map(
        ({ child }) =>
          async () => (child.send(0), 1 / (await once(child, 'message'))[0]),
      );
      await interleave({ plain, guarded }, name === 'typescript' ? 80 : 30);
      ratios.push((await interleave({ plain, guarded }, 40))[1].ratio);
      await Promise.all(runs.map((run) => run.stop()));
    }
    const spread = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
    console.log(`${name.padEnd(12)}${median(ratios).toFixed(3)}x of plain Node's speed (${spread}; target 0.95)`);
  }
}

async function strikeAll(budgetMs, rounds, seed, env) {
  const args = ['run', '--expose-gc', '--timeout', `${budgetMs}ms`, fixture('soak.cjs'), `${rounds}`, `${seed}`];
  const { code, signal, stdout, stderr } = await stanchion(args, { env, deadlineMs: 3_600_000 });
  if (code !== 0) throw new Error(`the soak ended with ${signal ?? code}\n${stderr.slice(-2000)}`);
  return JSON.parse(stdout);
}

async function delivery() {
  console.log('\nDelivery within 1.2 budgets plus 10 ms (target 99%)');
  for (const [budgetMs, rounds] of [
    [20, 20],
    [100, 5],
  ]) {
    const times = Object.values((await strikeAll(budgetMs, rounds, 1)).wallMs)
      .flat()
      .sort((a, b) => a - b);
    const share = times.filter((ms) => ms <= budgetMs * 1.2 + 10).length / (rounds * kinds.length);
    const spread = `median ${median(times).toFixed(1)} ms, slowest ${times.at(-1).toFixed(1)} ms`;
    console.log(`  budget ${budgetMs} ms: ${(share * 100).toFixed(1)}% of ${times.length} (${spread})`);
  }
}

async function soak() {
  console.log(`\nSoak of ${kinds.length} kinds on Node ${process.version} (target: 20,000 timeouts and no fault)`);
  const runs = [
    [4, {}],
    [6, { SOAK_STORAGE: '1' }],
    [5, { STANCHION_WATCHDOG: 'precise' }],
  ];
  for (const [seed, [budgetMs, env]] of runs.entries()) {
    const result = await strikeAll(budgetMs, Math.ceil(20_000 / runs.length / kinds.length), seed + 1, env);
    const series = (name) => result[name].map(Math.round).join(' ');
    console.log(`  ${budgetMs} ms ${JSON.stringify(env)}: ${result.timeouts} timeouts, ${result.faults.length} faults`);
    console.log(`    heap MB: ${series('heapMb')}; resident MB: ${series('residentMb')}`);
    for (const fault of result.faults.slice(0, 10)) console.log(`    ${fault}`);
  }
}

installPackages(packages);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ['server', 'libraries', 'delivery'];
for (const name of chosen) await { server, libraries, delivery, soak }[name]();
