// Figures as Markdown. The manual gets the measurements alone, and bench/targets.md sets them against their targets.
import { describeTarget, meets, rounded } from './targets.mjs';

const line = (cells) => `| ${cells.join(' | ')} |`;
const table = (heads, rows) => [line(heads), `|${'---|'.repeat(heads.length)}`, ...rows.map(line)].join('\n');
const distinct = (values) => [...new Set(values)];
const image = ({ id, title }) => `![${title}](charts/${id}.svg)`;
const withSpread = ({ ratio, low, high }) => `${ratio.toFixed(3)} (${low.toFixed(2)} to ${high.toFixed(2)})`;

function ratioTable({ rows, baseline, unit }) {
  const names = distinct(rows.map(({ name }) => name));
  function cell(group, name) {
    const row = rows.find((it) => it.group === group && it.name === name);
    if (!row) return '';
    return row.paper ? `${withSpread(row)}; paper ${row.paper.toFixed(2)}` : withSpread(row);
  }
  const baselines = new Map(rows.map((row) => [row.group, rounded(row.baseline)]));
  return table(
    ['', `${baseline}, ${unit}`, ...names],
    [...baselines].map(([group, value]) => [group, value, ...names.map((name) => cell(group, name))]),
  );
}

const resultTable = ({ rows }) =>
  table(
    ['Measure', 'Result'],
    rows.map(({ group, result }) => [group, result]),
  );

/** What stands between a figure's markers in the docs. */
export function markdownOf(figure) {
  const caption = `${figure.title}. Measured with ${figure.machine}.`;
  const parts = {
    ratios: () => [image(figure), ratioTable(figure), caption],
    results: () => [resultTable(figure), caption],
    series: () => [image(figure)],
  };
  return `\n${parts[figure.kind]().join('\n\n')}\n`;
}

/** The rows of a figure that have a target, each as { measure, latest, target, met }. */
function verdictsOf({ kind, rows }) {
  const ofRatio = (row) => ({
    measure: `${row.group}: ${row.name}`,
    latest: withSpread(row),
    target: describeTarget(row.target),
    met: meets(row),
  });
  const ofResult = ({ group, result, target, met }) => ({ measure: group, latest: result, target, met });
  return rows.filter(({ target }) => target).map(kind === 'ratios' ? ofRatio : ofResult);
}

function targetSection(figure) {
  const rows = verdictsOf(figure).map((it) => [it.measure, it.latest, it.target, it.met ? 'met' : '**missed**']);
  if (rows.length === 0) return [];
  const scale = figure.kind === 'ratios' ? `Ratios to ${figure.baseline}, of ${figure.unit}. ` : '';
  return [
    `## ${figure.title}`,
    `${scale}Measured with ${figure.machine}. Data: [${figure.id}.json](results/${figure.id}.json).`,
    table(['Measure', 'Latest', 'Target', 'Verdict'], rows),
  ];
}

/** The whole of bench/targets.md. */
export function targetsPage(figures) {
  const verdicts = figures.flatMap(verdictsOf);
  const met = verdicts.filter((it) => it.met).length;
  return `${[
    '# Targets',
    '`npm run bench` writes this page from the figures saved in `results/`, so a target appears once its benchmark ' +
      "has run. To change a target, edit that benchmark. A ratio is its rounds' median, then the lowest and the highest.",
    `${met} of ${verdicts.length} targets are met.`,
    ...figures.flatMap(targetSection),
  ].join('\n\n')}\n`;
}
