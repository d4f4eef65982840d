import { printable } from '../../kernel/printable.js';
import { formatCount } from './budget-advice.js';
import { type Grant, LONG_LIST, groupGrants } from './grants.js';
import type { Step } from './next-steps.js';
import { type Chart, NOTHING_TO_DO, type Outline, type Table } from './outline.js';

const BAR_WIDTH = 40;
/** One long cell must not push every row off the screen. */
const MAX_PADDING = 60;
const ENTRIES_IN_LINE = 3;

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
  const lines = aligned(rows.map(({ cells, count }) => [count, ...cells])).flatMap((line, at) => {
    const { detail } = rows[at]!;
    return detail ? [line, ' '.repeat(/^ *\S+ +/.exec(line)![0].length + 2) + printable(detail)] : line;
  });
  return section(title, rows.length > 0 ? [...lines, ...(note ? [note] : [])] : ['None.']);
}

function chart({ title, bars }: Chart): string {
  const filled = bars.filter(({ count }) => count > 0);
  const most = Math.max(...filled.map(({ count }) => count));
  const bar = (count: number): string => '█'.repeat(Math.ceil((count / most) * BAR_WIDTH));
  return section(title, aligned(filled.map(({ label, count }) => [label, count, bar(count)])));
}

/** `alike` differ only in their entries. */
function grantRow(alike: Grant[]): string[] {
  const { package: name, permission, used } = alike[0]!;
  const entries = alike.slice(0, ENTRIES_IN_LINE).map(({ entry }) => (entry === true ? '(everything)' : entry));
  const more = alike.length > entries.length ? ` and ${formatCount(alike.length - entries.length)} more` : '';
  return [used ? 'used' : 'UNUSED', name, permission, entries.join(', ') + more];
}

/** Of a long list, only the unused grants are shown, on one line for each package and permission. */
function grantLines(grants: Grant[]): string[] {
  if (grants.length <= LONG_LIST) return aligned(grants.map((grant) => grantRow([grant])));
  const unused = grants.filter(({ used }) => !used);
  const groups = groupGrants(unused, (grant) => JSON.stringify([grant.package, grant.permission]));
  const shown = groups.sort((a, b) => b.length - a.length).slice(0, LONG_LIST);
  const [used, hidden] = [grants.length - unused.length, unused.length - shown.flat().length];
  const folded = [used > 0 && `${formatCount(used)} used`, hidden > 0 && `${formatCount(hidden)} more unused`].filter(
    Boolean,
  );
  const note = `${folded.length > 0 ? `Not shown: ${folded.join(' and ')}. ` : ''}--html and --json list every grant.`;
  return [...aligned(shown.map(grantRow)), note];
}

function stepLines(steps: Step[]): string[] {
  if (steps.length === 0) return [NOTHING_TO_DO];
  return steps.flatMap(({ text, command, setting }, at) => {
    const toCopy = command ?? setting;
    return [`${at + 1}. ${text}`, ...(toCopy ? [`     ${toCopy}`] : [])].map(printable);
  });
}

export function renderText(report: Outline): string {
  const { timeouts, durations, loopTime } = report;
  const parts = [
    report.period,
    section('What to do next', stepLines(report.nextSteps)),
    section('Totals', [...aligned(report.totals), ...report.notes.map(printable)]),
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
