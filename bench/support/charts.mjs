import { createRequire } from 'node:module';
import path from 'node:path';
import { installPackages } from '../../scripts/build/packages.mjs';
import { CONTROL } from './compare.mjs';

const packages = path.join(import.meta.dirname, 'packages/');
installPackages(packages);
const require = createRequire(packages);
const Plot = await import(require.resolve('@observablehq/plot'));
const { document } = require('linkedom').parseHTML('<html></html>');

const WIDTH = 820;
const COLOURS = ['#2f6fb3', '#d98a1c', '#3b9158', '#8e5bb5', '#8a6d52'];
const distinct = (values) => [...new Set(values)];
const widthOf = (labels) => 20 + 6.6 * Math.max(...labels.map((label) => label.length));
const plot = (options) => Plot.plot({ document, width: WIDTH, style: { fontSize: '12px' }, ...options });

function colourScale(names) {
  const measured = names.filter((name) => name !== CONTROL);
  return { domain: [CONTROL, ...measured], range: ['#8c8c8c', ...COLOURS] };
}

/** A line from the lowest round to the highest, and a dot at the median. */
function ratioPanels({ rows, baseline }) {
  const [groups, names] = [distinct(rows.map(({ group }) => group)), distinct(rows.map(({ name }) => name))];
  const extent = [1, ...rows.flatMap(({ low, high }) => [low, high])];
  const place = { fy: 'group', y: 'name' };
  const labels = { ...place, frameAnchor: 'right', textAnchor: 'start', dx: 10 };
  const height = 55 + groups.length * (names.length * 15 + 10);
  const chart = plot({
    height,
    marginTop: 5,
    marginBottom: 45,
    marginLeft: widthOf(groups) + widthOf(names),
    marginRight: 60,
    color: colourScale(names),
    x: {
      domain: [Math.min(...extent), Math.max(...extent)],
      nice: true,
      inset: 10,
      grid: true,
      label: `Ratio to ${baseline}. Dot: median. Line: all rounds.`,
      labelAnchor: 'center',
      labelArrow: 'none',
    },
    y: { domain: names, label: null, tickSize: 0 },
    fy: { domain: groups, label: null, padding: 10 / (names.length * 15 + 10) },
    marks: [
      Plot.axisFy({ anchor: 'left', dx: -widthOf(names) + 10, fontWeight: 'bold' }),
      Plot.frame({ stroke: '#ddd' }),
      Plot.ruleX([1], { stroke: '#999' }),
      Plot.ruleY(rows, { ...place, x1: 'low', x2: 'high', stroke: 'name', strokeWidth: 2 }),
      Plot.dot(rows, { ...place, x: 'ratio', fill: 'name', r: 4 }),
      Plot.text(rows, { ...labels, text: (row) => row.ratio.toFixed(3) }),
    ],
  });
  return [chart];
}

/** One panel for each group, all from zero, so that a flat line is flat at the scale that matters. */
function seriesPanels({ rows, xLabel }) {
  const groups = distinct(rows.map(({ group }) => group));
  return groups.map((group) => {
    const own = rows.filter((row) => row.group === group);
    const last = group === groups.at(-1);
    return plot({
      height: last ? 160 : 140,
      marginTop: 30,
      marginBottom: last ? 42 : 22,
      marginLeft: 55,
      x: { label: last ? xLabel : null, labelAnchor: 'center', labelArrow: 'none' },
      y: { label: group, labelArrow: 'none', zero: true, nice: true, grid: true, ticks: 4 },
      marks: [Plot.line(own, { x: 'x', y: 'y', stroke: COLOURS[0] })],
    });
  });
}

function text(content, y, attributes) {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="12" y="${y}" ${attributes}>${escaped}</text>`;
}

/** An SVG with a background of its own, so that it reads on a dark page too. */
export function chartOf(figure) {
  let height = 54;
  const panels = (figure.kind === 'series' ? seriesPanels : ratioPanels)(figure).map((panel) => {
    const placed = `<g transform="translate(0 ${height})">${panel.outerHTML}</g>`;
    height += Number(panel.getAttribute('height'));
    return placed;
  });
  const size = `width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="system-ui, sans-serif" color="#222">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(figure.title, 24, 'font-size="16" font-weight="bold" fill="#222"'),
    text(figure.machine, 43, 'font-size="12" fill="#666"'),
    ...panels,
    '</svg>\n',
  ].join('\n');
}
