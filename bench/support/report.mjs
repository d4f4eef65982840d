// Prints figures beside their targets, and collects them for `publish`.
import os from 'node:os';
import { names, options, refuse } from './options.mjs';
import { allowedCores } from './processes.mjs';
import { publish } from './publish.mjs';
import { describeTarget, meets, rounded } from './targets.mjs';

const cores = allowedCores.length === 1 ? 'one core' : `${allowedCores.length} cores`;
const machine = `Node ${process.versions.node} on ${cores} of an ${os.arch()} ${os.cpus()[0].model}`;
const figures = new Map();
const verdict = (met) => (met ? 'met' : 'MISSED');

function add(kind, figure, rows) {
  if (!figures.has(figure.id)) {
    console.log(`\n${figure.title}${figure.unit ? ` (${figure.unit})` : ''}`);
    figures.set(figure.id, { kind, ...figure, machine, rows: [] });
  }
  figures.get(figure.id).rows.push(...rows);
}

/**
 * Reports one comparison of the figure { id, title, unit }. The first row is the baseline.
 * `targets` gives { atMost } or { atLeast } by variant, and `paper` the published ratio.
 */
export function reportRatios(figure, group, [baseline, ...others], { targets = {}, paper = {} } = {}) {
  const rows = others.map((row) => ({ group, ...row, target: targets[row.name], paper: paper[row.name] }));
  add('ratios', { ...figure, baseline: baseline.name }, rows);
  console.log(`  ${group}\n    ${baseline.name.padEnd(24)}${rounded(baseline.value).padStart(9)}`);
  for (const row of rows) {
    row.baseline = baseline.value;
    const ratio = `${row.ratio.toFixed(3)}x (${row.low.toFixed(3)} to ${row.high.toFixed(3)})`;
    const target = row.target ? `  ${describeTarget(row.target)}: ${verdict(meets(row))}` : '';
    const published = row.paper ? `  (paper: ${row.paper.toFixed(2)})` : '';
    console.log(`    ${row.name.padEnd(24)}${rounded(row.value).padStart(9)}  ${ratio}${target}${published}`);
  }
}

/** Reports one line of the figure { id, title }. `result` and `target` are text. */
export function reportResult(figure, group, result, target, met) {
  add('results', figure, [{ group, result, target, met }]);
  console.log(`  ${group}: ${result}${target ? `  (target: ${target}; ${verdict(met)})` : ''}`);
}

/** Keeps samples, each { group, x, y }, for the figure { id, title, xLabel }. A group is one panel. */
export const reportSeries = (figure, rows) => figures.set(figure.id, { kind: 'series', ...figure, machine, rows });

/** Runs the parts named on the command line, or else all that are not `onRequest`, and publishes what they report. */
export async function runParts(parts, { onRequest = [] } = {}) {
  const known = Object.keys(parts);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) refuse(`There is no part named ${unknown}. Choose from: ${known.join(', ')}.`);
  console.log(machine);
  for (const name of names.length > 0 ? names : known.filter((it) => !onRequest.includes(it))) {
    try {
      await parts[name]();
    } catch (error) {
      console.error(`\n${name} FAILED:`, error);
      process.exitCode = 1;
    }
  }
  if (!options['no-save']) await publish([...figures.values()], { merge: names.length > 0 });
}
