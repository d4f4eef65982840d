import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { project } from '../../test/support/project.mjs';
import { preload, resultOf } from '../../test/tasks/program.mjs';
import { cancelAtRandom, timeouts } from '../../test/tasks/random-cancellation.mjs';
import { noStage, openStage } from '../../test/tasks/stage/stage.mjs';
import { asThroughput, compareCosts } from '../support/compare.mjs';
import { options } from '../support/options.mjs';
import { reportRatios, reportResult, runParts } from '../support/report.mjs';
import { startWorker } from '../support/subjects.mjs';
import { atLeast, atMost } from '../support/targets.mjs';

const COST = { id: 'tasks', title: 'CPU time of one call with task timeouts on', unit: 'µs' };
const RESULTS = { id: 'tasks-results', title: 'Task timeouts under attack' };

const workload = path.join(import.meta.dirname, 'workload.cjs');
const { ASYNC_NAMES, SYNC_NAMES } = createRequire(import.meta.url)(workload);

async function overhead() {
  const cwd = project();
  for (const name of [...ASYNC_NAMES, ...SYNC_NAMES].filter((it) => it.includes(process.env.ONLY ?? ''))) {
    const variant = (flags) => () => startWorker([...flags, workload, name], { cwd });
    // One core would hide what it costs to wake the pool's threads on another.
    const method = { rounds: 3, warmUpSeconds: 0.35, seconds: 0.35, unpinned: ASYNC_NAMES.includes(name) };
    const rows = await compareCosts({ plain: variant([]), guarded: variant(preload) }, method);
    reportRatios(COST, name, rows, { targets: { guarded: atMost(1.1) } });
  }
}

/** Two guarded processes read a small file, after one of them has been made to read 100 FIFOs. */
async function recovery() {
  const cwd = project({ 'stanchion.json': { timeouts: { task: '100ms' } } });
  execFileSync(
    'mkfifo',
    Array.from({ length: 100 }, (_, index) => `fifo-${index}`),
    { cwd },
  );
  async function start() {
    const subject = await startWorker([...preload, workload, 'readFile, 1 KB'], { cwd });
    await subject.work(1000);
    return subject;
  }
  let slowestMs = 0;
  async function attacked() {
    const subject = await start();
    const started = performance.now();
    await subject.work('read the FIFOs');
    slowestMs = Math.max(slowestMs, performance.now() - started);
    return subject;
  }
  const method = { warmUpSeconds: 0.5, seconds: 0.5, unpinned: true };
  const rows = asThroughput(await compareCosts({ 'not attacked': start, attacked }, method));
  const failed = '100 FIFO reads at a 100 ms budget have all failed, in the worst round';
  reportResult(RESULTS, failed, `${slowestMs.toFixed(0)} ms`, '1 s', slowestMs <= 1000);
  const figure = { id: 'tasks-recovery', title: 'Reads after 100 have timed out', unit: 'reads for each CPU second' };
  reportRatios(figure, 'readFile, 1 KB', rows, { targets: { attacked: atLeast(0.95) } });
}

async function cancellation() {
  if (noStage) return console.log(`Cancellation is skipped: ${noStage}`);
  const stage = await openStage();
  const count = options.quick ? 2000 : 10_000;
  const run = resultOf(cancelAtRandom, { stage, timeouts, input: { count, seed: 2 }, deadlineMs: 400_000 });
  const { cancelled, finished, faults, residentMb } = await run.finally(stage.close);
  const result = `${cancelled} cancelled and ${finished} finished in ${residentMb} MB; faults: ${faults.join(', ') || 'none'}`;
  reportResult(
    RESULTS,
    'Operations cancelled at random',
    result,
    'no wrong result, crash or leak',
    faults.length === 0,
  );
}

await runParts({ overhead, recovery, cancellation });
