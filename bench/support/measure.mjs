import fs from 'node:fs';
import os from 'node:os';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** CPU seconds that every live thread of a process has used. Unlike wall time, it ignores busy neighbours. */
export function cpuSeconds(pid) {
  const nanoseconds = (thread) => Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'));
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e9;
}

export const residentMb = (pid) => /VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

/**
 * Measures each variant once a round, in alternating order. Gives each variant's median, and the median,
 * lowest and highest of its ratios to the first variant in the same round.
 */
export async function interleave(variants, rounds) {
  const names = Object.keys(variants);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) samples[name].push(await variants[name]());
  }
  return names.map((name) => {
    const ratios = samples[name].map((value, round) => value / samples[names[0]][round]);
    const [low, high] = [Math.min(...ratios), Math.max(...ratios)];
    return { name, value: median(samples[name]), ratio: median(ratios), low, high };
  });
}

export function printTable(title, unit, rows) {
  console.log(`\n${title} (${unit}; Node ${process.version}, ${os.cpus()[0].model})`);
  for (const { name, value, ratio, low, high } of rows) {
    const spread = `${ratio.toFixed(3)}x (${low.toFixed(2)} to ${high.toFixed(2)})`;
    console.log(`  ${name.padEnd(34)}${value.toPrecision(4).padStart(11)}  ${spread}`);
  }
}
