// Runs on Node and on Deno, and so writes each outcome as a line of JSON for run.mjs to report.
import process from 'node:process';
import { interleave } from '../support/statistics.mjs';

/** Makes a variant for `interleave`: CPU microseconds, on all threads, for each of the `count` operations of `work`. */
const cpuPerOperation = (count, work) => async () => {
  const before = process.cpuUsage();
  await work(count);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count;
};

export const repeated = (work) => (count) => {
  for (let done = 0; done < count; done++) work();
};

export const emit = (outcome) => console.log(JSON.stringify(outcome));

/** Gives a function that times two loops in turn, after a round to warm up, for the figure of that id and title. */
export const comparing =
  (id, title) =>
  async (label, { count, peerCount = count, rounds, target, ours, peer }) => {
    const variants = { peer: cpuPerOperation(peerCount, peer), stanchion: cpuPerOperation(count, ours) };
    await interleave(variants, 1);
    emit({ figure: { id, title }, label, target, rows: await interleave(variants, rounds) });
  };
