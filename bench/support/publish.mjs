// Saves figures as data in docs/charts, draws them, and writes them between their markers in docs/*.md.
import fs from 'node:fs';
import path from 'node:path';
import { markdownOf } from './markdown.mjs';

const docs = path.join(import.meta.dirname, '../../docs');
const charts = path.join(docs, 'charts');
const read = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

/** A rerun of some parts keeps the saved rows of the others, if they are from the same Node and machine. */
function withSavedRows(figure, file) {
  if (figure.kind === 'series' || !fs.existsSync(file)) return figure;
  const saved = read(file);
  if (saved.machine !== figure.machine) return figure;
  const rows = new Map([...saved.rows, ...figure.rows].map((row) => [`${row.group}\n${row.name}`, row]));
  return { ...figure, rows: [...rows.values()] };
}

function writeIntoDocs(figure) {
  const block = new RegExp(`(<!-- figure: ${figure.id} -->\n)[^]*?(<!-- end -->)`);
  for (const name of fs.readdirSync(docs).filter((it) => it.endsWith('.md'))) {
    const text = fs.readFileSync(path.join(docs, name), 'utf8');
    const updated = text.replace(block, (_, start, end) => `${start}${markdownOf(figure)}\n${end}`);
    if (updated !== text) fs.writeFileSync(path.join(docs, name), updated);
  }
}

async function render(figure) {
  if (figure.kind !== 'results') {
    const { chartOf } = await import('./charts.mjs');
    fs.writeFileSync(path.join(charts, `${figure.id}.svg`), chartOf(figure));
  }
  writeIntoDocs(figure);
}

export async function publish(figures, { merge }) {
  const { format } = await import('prettier');
  fs.mkdirSync(charts, { recursive: true });
  for (const measured of figures) {
    const file = path.join(charts, `${measured.id}.json`);
    const figure = merge ? withSavedRows(measured, file) : measured;
    const json = JSON.stringify(figure, (_, value) => (typeof value === 'number' ? +value.toPrecision(5) : value));
    fs.writeFileSync(file, await format(json, { parser: 'json', printWidth: 120 }));
    await render(read(file));
  }
  console.log(`\nSaved in docs/charts: ${figures.map(({ id }) => id).join(', ') || 'nothing'}`);
}

/** Draws the saved figures again. */
export async function redraw() {
  const files = fs.existsSync(charts) ? fs.readdirSync(charts).filter((name) => name.endsWith('.json')) : [];
  for (const name of files) await render(read(path.join(charts, name)));
  console.log(`Drew ${files.length} figures.`);
}
