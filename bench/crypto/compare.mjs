import process from 'node:process';
import { interleave } from '../support/measure.mjs';

/** Makes a variant for `interleave`: CPU microseconds, on all threads, for each of the `count` operations of `work`. */
export const cpuPerOperation = (count, work) => async () => {
  const before = process.cpuUsage();
  await work(count);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count;
};

const duration = (micros) => (micros >= 1000 ? `${(micros / 1000).toPrecision(3)} ms` : `${micros.toPrecision(3)} µs`);

export function printHeading(title) {
  console.log(`\n${title}\n  ${''.padEnd(38)}${'Stanchion'.padStart(10)}${'peer'.padStart(11)}  times as fast (range)`);
}

/** Times two loops in turn, after a round to warm up, and prints how many times as fast ours is. */
export async function compare(label, { count, peerCount = count, rounds, target, ours, peer }) {
  const variants = { ours: cpuPerOperation(count, ours), peer: cpuPerOperation(peerCount, peer) };
  await interleave(variants, 1);
  const [{ value: own }, { value, ratio, low, high }] = await interleave(variants, rounds);
  const times = `${duration(own).padStart(10)}${duration(value).padStart(11)}`;
  const spread = `${ratio.toFixed(2)}x (${low.toFixed(2)} to ${high.toFixed(2)})`;
  const verdict = target ? `target ${target}x: ${ratio >= target ? 'met' : 'MISSED'}` : '';
  console.log(`  ${label.padEnd(38)}${times}  ${spread.padEnd(26)}${verdict}`.trimEnd());
}
