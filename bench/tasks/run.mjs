// node bench/tasks/run.mjs [overhead] [recovery] [cancellation]
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';
import { startNode } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';
import { preload, resultOf } from '../../test/tasks/program.mjs';
import { cancelAtRandom, timeouts } from '../../test/tasks/random-cancellation.mjs';
import { noStage, openStage } from '../../test/tasks/stage/stage.mjs';
import { interleave, median } from '../support/measure.mjs';

const workload = path.join(import.meta.dirname, 'workload.cjs');
const { NAMES } = createRequire(import.meta.url)(workload);
const verdict = (met) => (met ? 'met' : 'MISSED');

function worker(flags, name, cwd) {
  const run = startNode([...flags, workload, name], { cwd, deadlineMs: 120_000 });
  const lines = readline.createInterface({ input: run.child.stdout })[Symbol.asyncIterator]();
  return { batch: async () => (run.child.stdin.write('\n'), Number((await lines.next()).value)), stop: run.stop };
}

async function overhead() {
  console.log('\nCPU time of one call with no attack, with default settings (target: at most 1.10x plain Node)');
  const cwd = project();
  for (const name of NAMES.filter((it) => it.includes(process.env.ONLY ?? ''))) {
    // Processes differ among themselves, so the figure is the median of several pairs.
    const pairs = [];
    for (let pair = 0; pair < 3; pair++) {
      const [plain, guarded] = [worker([], name, cwd), worker(preload, name, cwd)];
      const variants = { plain: plain.batch, guarded: guarded.batch };
      await interleave(variants, 5);
      pairs.push(await interleave(variants, 21));
      await Promise.all([plain.stop(), guarded.stop()]);
    }
    const [plain, ratio] = [median(pairs.map(([it]) => it.value)), median(pairs.map(([, it]) => it.ratio))];
    console.log(
      `  ${name.padEnd(28)}${plain.toFixed(1).padStart(7)} µs  ${ratio.toFixed(3)}x  ${verdict(ratio <= 1.1)}`,
    );
  }
}

async function attackAndRecover() {
  const names = Array.from({ length: 100 }, (_, index) => `fifo-${index}`);
  fifo(...names);
  fs.writeFileSync('small', 'x'.repeat(1024));
  async function readsPerCpuSecond() {
    const rates = [];
    for (let round = 0; round < 15; round++) {
      const started = process.cpuUsage();
      for (let count = 0; count < 200; count++) await promisify(fs.readFile)('small');
      const { user, system } = process.cpuUsage(started);
      rates.push(200e6 / (user + system));
    }
    return rates.sort((a, b) => a - b)[7];
  }
  await readsPerCpuSecond();
  const before = await readsPerCpuSecond();
  const started = performance.now();
  const codes = await Promise.all(names.map((name) => outcome(() => promisify(fs.readFile)(name))));
  const failedInMs = performance.now() - started;
  const after = await readsPerCpuSecond();
  return {
    timedOut: codes.filter((code) => code === 'ERR_STANCHION_TIMEOUT').length,
    failedInMs,
    rate: after / before,
  };
}

async function recovery() {
  console.log('\n100 reads of distinct FIFOs at a 100 ms budget, 5 runs');
  const runs = [];
  for (let run = 0; run < 5; run++) runs.push(await resultOf(attackAndRecover, { deadlineMs: 120_000 }));
  const slowest = Math.max(...runs.map((run) => run.failedInMs));
  const allFailed = runs.every((run) => run.timedOut === 100);
  const rate = median(runs.map((run) => run.rate));
  console.log(
    `  all failed within ${slowest.toFixed(0)} ms at worst (target: 1000)  ${verdict(allFailed && slowest <= 1000)}`,
  );
  console.log(
    `  reads afterwards ran at ${rate.toFixed(2)} of their earlier rate for each CPU second (target: 0.95)  ${verdict(rate >= 0.95)}`,
  );
}

async function cancellation() {
  console.log('\nOperations cancelled at random (target: 10,000 with no wrong result, crash or leak)');
  if (noStage) return console.log(`  skipped: ${noStage}`);
  const stage = await openStage();
  const options = { stage, timeouts, input: { count: 10_000, seed: 2 }, deadlineMs: 400_000 };
  const { cancelled, finished, faults, residentMb } = await resultOf(cancelAtRandom, options).finally(stage.close);
  console.log(
    `  ${cancelled} cancelled, ${finished} finished, ${residentMb} MB resident, faults: [${faults}]  ${verdict(faults.length === 0)}`,
  );
}

console.log(`Task timeouts on Node ${process.version}, ${os.cpus()[0].model}, ${os.availableParallelism()} cores`);
const chosen = process.argv.slice(2);
for (const part of [overhead, recovery, cancellation])
  if (chosen.length === 0 || chosen.includes(part.name)) await part();
