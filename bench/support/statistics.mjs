export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Takes rounds, each a value for every variant. Gives each variant's median, and the median, lowest and highest of
 * its ratios to the first variant in the same round.
 */
export function summarize(names, rounds) {
  return names.map((name, index) => {
    const ratios = rounds.map((values) => values[index] / values[0]);
    const value = median(rounds.map((values) => values[index]));
    return { name, value, ratio: median(ratios), low: Math.min(...ratios), high: Math.max(...ratios), ratios };
  });
}

/** Measures each variant once a round, in alternating order, and summarizes. */
export async function interleave(variants, count) {
  const names = Object.keys(variants);
  const rounds = [];
  while (rounds.length < count) {
    const values = {};
    for (const name of rounds.length % 2 ? names.toReversed() : names) values[name] = await variants[name]();
    rounds.push(names.map((name) => values[name]));
  }
  return summarize(names, rounds);
}
