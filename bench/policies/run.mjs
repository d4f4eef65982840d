// node bench/policies/run.mjs [clients] [memory] [cheap] [--rounds 3]
// st 0.2.4 serves a file under the policies of examples/policies. It needs `ulimit -n` above 10,000.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { installPackages } from '../../scripts/build/packages.mjs';
import { project } from '../../test/support/project.mjs';
import { startServer } from '../support/http-load.mjs';
import { cpuSeconds, median, printTable } from '../support/measure.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '3' } },
});
const DEADLINE_MS = 900_000;
process.setMaxListeners(0);
const rounds = Number(values.rounds);
const here = import.meta.dirname;
const packages = path.join(here, 'packages');
installPackages(packages);

const examples = path.join(here, '../../examples/policies/policies');
const folder = project(
  {
    ...Object.fromEntries(
      fs.readdirSync(examples).map((name) => [`policies/${name}`, fs.readFileSync(path.join(examples, name))]),
    ),
    'server.cjs': fs.readFileSync(path.join(here, 'server.cjs')),
    'public/file.html': '<p>A line of a small page.</p>\n'.repeat(128),
    'public/your_attack_is_detected.html': 'No.',
  },
  { packages },
);

const VARIANTS = {
  plain: { title: 'plain Node' },
  upper: { title: 'upper bound', target: 0.95 },
  both: { title: 'both bounds', target: 0.95 },
  membrane: { title: 'both, membrane', target: 0.75 },
};

/** Starts a server and its clients. `load` gives the requests served for each CPU second that the server used. */
async function launch(framework, variant, flags = []) {
  const server = await startServer([...flags, 'server.cjs', framework, variant], {
    cwd: folder,
    deadlineMs: DEADLINE_MS,
  });
  process.once('exit', () => server.stop());
  const driver = fork(path.join(here, 'clients.mjs'), [server.port], { timeout: DEADLINE_MS });
  const ended = once(driver, 'exit').then(([code]) => `the clients ended with code ${code}`);
  async function ask(message) {
    driver.send(message);
    const outcome = await Promise.race([once(driver, 'message'), ended]);
    if (typeof outcome === 'string') throw new Error(outcome);
  }
  async function load({ clients, requests, mix = 'files' }) {
    await ask({ clients, requests: 0 });
    const before = cpuSeconds(server.child.pid);
    await ask({ clients, requests, mix });
    return requests / (cpuSeconds(server.child.pid) - before);
  }
  return { ...server, load, stop: () => (driver.kill(), server.stop()) };
}

/** Fresh servers get each load at the same time, so that they share whatever else the machine is doing. */
async function compare(framework, warmUp, loads, withTargets) {
  const results = [];
  while (results.length < rounds) {
    const servers = await Promise.all(Object.keys(VARIANTS).map((variant) => launch(framework, variant)));
    try {
      const rates = [];
      for (const load of [warmUp, ...loads]) rates.push(await Promise.all(servers.map((server) => server.load(load))));
      results.push(rates.slice(1));
    } finally {
      await Promise.all(servers.map((server) => server.stop()));
    }
  }
  for (const [level, { clients, mix = 'files' }] of loads.entries()) {
    const rows = Object.values(VARIANTS).map(({ title, target }, index) => {
      const ratios = results.map((rates) => rates[level][index] / rates[level][0]);
      const ratio = median(ratios);
      const name = target && withTargets ? `${title} (${target}: ${ratio >= target ? 'met' : 'MISSED'})` : title;
      const value = median(results.map((rates) => rates[level][index]));
      return { name, value, ratio, low: Math.min(...ratios), high: Math.max(...ratios) };
    });
    printTable(`${framework}, ${mix}, ${clients} clients`, 'requests per CPU second', rows);
  }
}

function clients() {
  const levels = [1, 100, 250, 500, 1000, 10_000].map((count) => ({
    clients: count,
    requests: Math.max(4000, 2 * count),
  }));
  return compare('st', { clients: 32, requests: 8000 }, levels, true);
}

/** Replies that cost the server next to nothing, where a policy's fixed cost shows most. */
async function cheap() {
  for (const [framework, mix] of [
    ['st', 'unchanged'],
    ['express', 'files'],
  ]) {
    await compare(framework, { clients: 32, requests: 15_000, mix }, [{ clients: 100, requests: 30_000, mix }], false);
  }
}

async function memory() {
  async function soak(variant) {
    const server = await launch('st', variant, ['--expose-gc']);
    await server.load({ clients: 100, requests: 1_000_000, mix: 'soak' }).finally(server.stop);
    const samples = [...server.output.stdout.matchAll(/heap (\d+) rss (\d+)/g)];
    const series = (column) => samples.map((sample) => (sample[column] / 2 ** 20).toFixed(1).padStart(7)).join('');
    return `  ${VARIANTS[variant].title.padEnd(16)}heap${series(1)}\n  ${''.padEnd(16)}RSS ${series(2)}`;
  }
  const lines = await Promise.all(['both', 'membrane'].map(soak));
  console.log(`\nMemory after each 100,000 requests (MB; target: flat)\n${lines.join('\n')}`);
}

const PARTS = { clients, memory, cheap };
for (const name of positionals.length > 0 ? positionals : ['clients', 'memory']) {
  if (!Object.hasOwn(PARTS, name))
    throw new Error(`There is no part named ${name}. Choose from: ${Object.keys(PARTS)}.`);
  await PARTS[name]();
}
