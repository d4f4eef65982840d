import { describeTarget, meets, rounded } from './targets.mjs';

const line = (cells) => `| ${cells.join(' | ')} |`;
const table = (heads, rows) => [line(heads), `|${'---|'.repeat(heads.length)}`, ...rows.map(line)].join('\n');
const distinct = (values) => [...new Set(values)];
const image = ({ id, title }) => `![${title}](charts/${id}.svg)`;

function ratioTable({ rows, baseline, unit }) {
  const columns = distinct(rows.map(({ name }) => name)).map((name) => {
    const own = rows.filter((row) => row.name === name);
    const targets = distinct(own.map(({ target }) => target && describeTarget(target)));
    const shared = targets.length === 1 && targets[0];
    function cell(group) {
      const row = own.find((it) => it.group === group);
      if (!row) return '';
      const notes = [
        row.target && !shared && describeTarget(row.target),
        row.target && !meets(row) && '**missed**',
        row.paper && `paper ${row.paper.toFixed(2)}`,
      ];
      const ratio = `${row.ratio.toFixed(3)} (${row.low.toFixed(2)} to ${row.high.toFixed(2)})`;
      return [ratio, ...notes.filter(Boolean)].join('; ');
    }
    return { head: shared ? `${name} (${shared})` : name, cell };
  });
  const baselines = new Map(rows.map((row) => [row.group, rounded(row.baseline)]));
  return table(
    ['', `${baseline}, ${unit}`, ...columns.map(({ head }) => head)],
    [...baselines].map(([group, value]) => [group, value, ...columns.map(({ cell }) => cell(group))]),
  );
}

const resultTable = ({ rows }) =>
  table(
    ['Measure', 'Result', 'Target'],
    rows.map(({ group, result, target, met }) => [
      group,
      target && !met ? `${result}: **missed**` : result,
      target ?? '',
    ]),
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
