// Saves figures as data in bench/results, and from that data writes the charts and tables of docs/ and bench/targets.md.
import fs from 'node:fs';
import path from 'node:path';
import { markdownOf, targetsPage } from './markdown.mjs';

const bench = path.join(import.meta.dirname, '..');
const results = path.join(bench, 'results');
const docs = path.join(bench, '../docs');
const read = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
const filesIn = (folder, ending) =>
  fs
    .readdirSync(folder)
    .filter((name) => name.endsWith(ending))
    .toSorted()
    .map((name) => path.join(folder, name));
const savedFigures = () => filesIn(results, '.json').map(read);

/** A rerun of some parts keeps the saved rows of the others, if they are from the same Node and machine. */
function withSavedRows(figure, file) {
  if (figure.kind === 'series' || !fs.existsSync(file)) return figure;
  const saved = read(file);
  if (saved.machine !== figure.machine) return figure;
  const rows = new Map([...saved.rows, ...figure.rows].map((row) => [`${row.group}\n${row.name}`, row]));
  return { ...figure, rows: [...rows.values()] };
}

/** Fills the figure's block on each page that has one. Returns whether any has. */
function writeIntoDocs(figure) {
  const block = new RegExp(`(<!-- figure: ${figure.id} -->\n)[^]*?(<!-- end -->)`);
  const pages = filesIn(docs, '.md')
    .map((file) => ({ file, text: fs.readFileSync(file, 'utf8') }))
    .filter(({ text }) => block.test(text));
  for (const { file, text } of pages) {
    const updated = text.replace(block, (_, start, end) => `${start}${markdownOf(figure)}\n${end}`);
    if (updated !== text) fs.writeFileSync(file, updated);
  }
  return pages.length > 0;
}

async function render(figure) {
  // The charts ship in the package, so one that no page shows is not drawn.
  if (!writeIntoDocs(figure) || figure.kind === 'results') return;
  const { chartOf } = await import('./charts.mjs');
  fs.writeFileSync(path.join(docs, 'charts', `${figure.id}.svg`), chartOf(figure));
}

const writeTargets = () => fs.writeFileSync(path.join(bench, 'targets.md'), targetsPage(savedFigures()));

export async function publish(figures, { merge }) {
  const { format } = await import('prettier');
  for (const measured of figures) {
    const file = path.join(results, `${measured.id}.json`);
    const figure = merge ? withSavedRows(measured, file) : measured;
    const json = JSON.stringify(figure, (_, value) => (typeof value === 'number' ? +value.toPrecision(5) : value));
    fs.writeFileSync(file, await format(json, { parser: 'json', printWidth: 120 }));
    await render(read(file));
  }
  writeTargets();
  console.log(`\nSaved in bench/results: ${figures.map(({ id }) => id).join(', ') || 'nothing'}`);
}

/** Draws the saved figures again, and names any block in the docs that has no figure to fill it. */
export async function redraw() {
  const figures = savedFigures();
  for (const figure of figures) await render(figure);
  writeTargets();
  console.log(`Drew ${figures.length} figures, and wrote bench/targets.md.`);
  for (const page of filesIn(docs, '.md')) {
    for (const [, id] of fs.readFileSync(page, 'utf8').matchAll(/^<!-- figure: (\S+) -->$/gm)) {
      if (!figures.some((figure) => figure.id === id))
        console.log(`docs/${path.basename(page)} shows the figure ${id}, which is not saved. Run its benchmark.`);
    }
  }
}
