import { printable } from '../../kernel/printable.js';
import { formatCount } from './budget-advice.js';
import type { Grant } from './grants.js';
import type { Chart, Outline, Table } from './outline.js';

const BAR_WIDTH = 40;
/** One long cell must not push every row off the screen. */
const MAX_PADDING = 60;

/** Numbers go to the right of their column, and text to the left. */
function aligned(rows: (string | number)[][]): string[] {
  const texts = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? formatCount(cell) : printable(cell))));
  const widths = texts[0]?.map((_, column) =>
    texts.reduce((widest, row) => Math.max(widest, Math.min(MAX_PADDING, row[column]!.length)), 0),
  );
  return texts.map((row, at) =>
    row
      .map((text, column) => text[typeof rows[at]![column] === 'number' ? 'padStart' : 'padEnd'](widths![column]!))
      .join('  '),
  );
}

const section = (title: string, lines: string[]): string =>
  [title, ...lines.map((line) => `  ${line}`.trimEnd())].join('\n');

function table({ title, rows, note }: Table): string {
  const lines = aligned(rows.map(({ cells, count }) => [count, ...cells]));
  return section(title, rows.length > 0 ? [...lines, ...(note ? [note] : [])] : ['None.']);
}

function chart({ title, bars }: Chart): string {
  const filled = bars.filter(({ count }) => count > 0);
  const most = Math.max(...filled.map(({ count }) => count));
  const bar = (count: number): string => '█'.repeat(Math.ceil((count / most) * BAR_WIDTH));
  return section(title, aligned(filled.map(({ label, count }) => [label, count, bar(count)])));
}

function grantLines(grants: Grant[]): string[] {
  return aligned(
    grants.map(({ package: name, permission, entry, used }) => [
      used ? 'used' : 'UNUSED',
      name,
      permission,
      entry === true ? '(everything)' : entry,
    ]),
  );
}

export function renderText(report: Outline): string {
  const { timeouts, durations, loopTime } = report;
  const parts = [
    section(report.period, [...aligned(report.totals), ...report.notes.map(printable)]),
    ...report.faultTables.map(table),
    timeouts && chart(timeouts),
    ...report.timeoutTables.map(table),
    table(report.denials),
    section('Permissions', [...grantLines(report.grants ?? []), report.grantsNote]),
    loopTime && table(loopTime),
    durations && chart(durations),
    ...report.suggestions.map(({ title, setting, reasons }) =>
      section(title, [...(setting ? [setting] : []), ...reasons.map(printable)]),
    ),
    ...report.otherTables.map(table),
  ];
  return parts.filter(Boolean).join('\n\n');
}
