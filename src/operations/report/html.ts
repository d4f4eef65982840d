import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { PERMISSIONS } from '../../io/use.js';
import { printable } from '../../kernel/printable.js';
import { formatCount } from './budget-advice.js';
import { type Grant, LONG_LIST, groupGrants } from './grants.js';
import type { Step } from './next-steps.js';
import { type Chart, NOTHING_TO_DO, type Outline, type Suggestion, type Table } from './outline.js';

const ENTRIES_IN_CELL = 5;

/** Text that `markup` made. Nothing else reaches the page unescaped. */
class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | undefined | false | Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  if (content === undefined || content === false) return '';
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, at) => part + sourceOf(values[at])).join(''));
}

function table({ title, unit = 'Count', columns, rows, note }: Table): Markup {
  if (rows.length === 0) return markup`<section><h2>${title}</h2><p class="quiet">None.</p></section>`;
  const body = rows.map(
    ({ cells, count, detail }) => markup`<tr><td class="count">${formatCount(count)}</td>
      ${cells.map((cell) => markup`<td class="${cell.length > 24 ? 'logged long' : 'logged'}">${cell}</td>`)}</tr>
      ${detail && markup`<tr class="detail"><td></td><td class="logged long" colspan="${cells.length}">${detail}</td></tr>`}`,
  );
  return markup`<section><h2>${title}</h2><div class="scroll" tabindex="0"><table>
    <thead><tr><th class="count">${unit}</th>${columns.map((name) => markup`<th>${name}</th>`)}</tr></thead>
    <tbody>${body}</tbody></table></div>${note && markup`<p class="quiet">${note}</p>`}</section>`;
}

/** `scale` maps a count to a height. */
function chart({ title, bars }: Chart, scale: (count: number) => number, scaleNote = ''): Markup {
  const most = Math.max(...bars.map(({ count }) => count));
  const rectangles = bars.map(({ label, count }, at) => {
    const height = count > 0 ? Math.max(1.5, (scale(count) / scale(most)) * 100) : 0;
    return markup`<g><title>${label}: ${formatCount(count)}</title>
      <rect class="slot" x="${at}" width="1" height="100"/>
      <rect class="bar" x="${at + 0.1}" y="${(100 - height).toFixed(1)}" width="0.8" height="${height.toFixed(1)}"/></g>`;
  });
  const labelled = bars.length <= 30 && bars[0]!.label.length < 12;
  const labels = labelled ? bars : [bars[0]!, ...bars.slice(1).slice(-1)];
  return markup`<section><h2>${title}</h2><p class="quiet">Tallest bar: ${formatCount(most)}.${scaleNote}</p>
    <svg role="img" aria-label="${title}" viewBox="0 0 ${bars.length} 100" preserveAspectRatio="none">${rectangles}</svg>
    <div class="${labelled ? 'axis each' : 'axis'}">${labels.map(({ label }) => markup`<span>${label}</span>`)}</div>
  </section>`;
}

function suggestion({ title, setting, reasons }: Suggestion): Markup {
  return markup`<section><h2>${title}</h2>${setting && markup`<pre>${setting}</pre>`}
    ${reasons.map((reason) => markup`<p>${reason}</p>`)}</section>`;
}

function grantMap(grants: Grant[]): Markup {
  const held = new Set(grants.map(({ permission }) => permission));
  const known: readonly string[] = PERMISSIONS;
  const columns = known.filter((name) => held.has(name));
  // A permission from a later version shares one column, so that a strange log cannot make the table huge.
  if (columns.length < held.size) columns.push('other');
  const columnOf = ({ permission }: Grant): string => (known.includes(permission) ? permission : 'other');
  const chip = (grant: Grant): Markup => {
    const entry = `${columnOf(grant) === 'other' ? `${grant.permission}: ` : ''}${grant.entry === true ? 'everything' : grant.entry}`;
    return markup`<div class="logged grant ${grant.used ? 'used' : 'unused'}">${entry}${!grant.used && markup` <b>unused</b>`}</div>`;
  };
  const cell = (alike: Grant[]): Markup => {
    if (alike.length <= ENTRIES_IN_CELL) return markup`<td>${alike.map(chip)}</td>`;
    const unused = alike.filter(({ used }) => !used).length;
    const label = `${formatCount(alike.length)} entries${unused > 0 ? `, ${formatCount(unused)} unused` : ''}`;
    return markup`<td><details><summary>${label}</summary>${alike.map(chip)}</details></td>`;
  };
  const rows = groupGrants(grants, (grant) => grant.package).map((own) => {
    const cells = columns.map((column) => cell(own.filter((grant) => columnOf(grant) === column)));
    return markup`<tr><th scope="row" class="logged">${own[0]!.package}</th>${cells}</tr>`;
  });
  return markup`<div class="scroll" tabindex="0"><table class="grants">
    <thead><tr><th>Package</th>${columns.map((name) => markup`<th>${name}</th>`)}</tr></thead>
    <tbody>${rows}</tbody></table></div>`;
}

/** Of a long list, the packages that used all their grants are folded away. */
function grantMaps(grants: Grant[]): Content {
  if (grants.length <= LONG_LIST) return grants.length > 0 && grantMap(grants);
  const withUnused = new Set(grants.filter(({ used }) => !used).map((grant) => grant.package));
  const open = grants.filter((grant) => withUnused.has(grant.package));
  const folded = grants.filter((grant) => !withUnused.has(grant.package));
  const label = `Packages that used all their grants: ${formatCount(new Set(folded.map((grant) => grant.package)).size)}`;
  return [
    open.length > 0 && grantMap(open),
    folded.length > 0 && markup`<details><summary>${label}</summary>${grantMap(folded)}</details>`,
  ];
}

function stepList(steps: Step[]): Markup {
  if (steps.length === 0) return markup`<p>${NOTHING_TO_DO}</p>`;
  const items = steps.map(({ text, command, setting }) => {
    const toCopy = command ?? setting;
    return markup`<li><p>${text}</p>${toCopy && markup`<pre>${toCopy}</pre>`}</li>`;
  });
  return markup`<ol>${items}</ol>`;
}

/** One page with no script. Its policy allows its own style sheet and nothing else, should the escaping ever fail. */
export function renderHtml(report: Outline): string {
  const style = fs.readFileSync(path.join(__dirname, 'report.css'), 'utf8').replaceAll('\r', '');
  const styleHash = createHash('sha256').update(style).digest('base64');
  const policy = `default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'`;
  const { timeouts, grants, durations, loopTime } = report;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stanchion report</title><style>${new Markup(style)}</style></head>
<body><main><h1>Stanchion report</h1><p class="quiet">${report.period}</p>
<section><h2>What to do next</h2>${stepList(report.nextSteps)}</section>
<dl>${report.totals.map(([name, value]) => markup`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
${report.notes.map((note) => markup`<p class="note">${note}</p>`)}
${report.faultTables.map(table)}
${timeouts && chart(timeouts, Number)}
${report.timeoutTables.map(table)}
${table(report.denials)}
<section><h2>Permissions</h2><p class="quiet">${report.grantsNote}</p>${grantMaps(grants ?? [])}</section>
${loopTime && table(loopTime)}
${durations && chart(durations, Math.log1p, ' The scale is logarithmic.')}
${report.suggestions.map(suggestion)}
${report.otherTables.map(table)}
</main></body></html>
`.source;
}
