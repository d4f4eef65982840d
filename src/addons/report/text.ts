import { printable } from '../../kernel/printable.js';
import type { FramedFinding, Report } from './finding.js';

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

const WIDEST_LINE = 160;
const COLORS = { error: '31;1', warning: '33;1', dim: '2' };
type Paint = (style: keyof typeof COLORS, text: string) => string;

const shown = (code: string): string => printable(code.replaceAll('\t', '  '));

function frame({ frame: { lines, width }, line, column, severity }: FramedFinding, paint: Paint): string[] {
  const gutter = String(line + 1).length + 2;
  const from = column > WIDEST_LINE - 20 ? column - 40 : 0;
  return lines.flatMap(([number, code]) => {
    const row =
      `${paint('dim', `${String(number).padStart(gutter)} |`)} ${shown(code.slice(from, from + WIDEST_LINE))}`.trimEnd();
    if (number !== line) return [row];
    const indent = ' '.repeat(shown(code.slice(from, column - 1)).length);
    const marks = '^'.repeat(Math.max(1, Math.min(width, WIDEST_LINE - indent.length)));
    return [row, `${paint('dim', `${' '.repeat(gutter)} |`)} ${indent}${paint(severity, marks)}`];
  });
}

function summary({ findings, addons, suppressed, inBaseline, skipped, withoutSource }: Report): string {
  if (addons.length === 0)
    return skipped.length + withoutSource.length > 0 ? 'Nothing was checked.' : 'No native addons found.';
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const bindings = addons.reduce((sum, addon) => sum + addon.bindingFunctions, 0);
  const hidden = [suppressed && `${suppressed} suppressed`, inBaseline && `${inBaseline} in the baseline`].filter(
    Boolean,
  );
  const totals = `${counted(errors, 'error')} and ${counted(findings.length - errors, 'warning')}`;
  const reached = findings.filter(({ call }) => call).length;
  const first =
    reached > 0
      ? `\nPlain data reaches ${reached} of the errors through public JavaScript. Those are listed first.`
      : '';
  return `${totals} in ${counted(bindings, 'binding function')} of ${counted(addons.length, 'addon')}${hidden.length > 0 ? ` (${hidden.join(', ')})` : ''}.${first}`;
}

export function formatText(report: Report, colors: boolean): string {
  const paint: Paint = (style, text) => (colors ? `\x1b[${COLORS[style]}m${text}\x1b[0m` : text);
  const list = (title: string, rows: string[]): string[][] =>
    rows.length > 0 ? [[title, ...rows.map((row) => `  ${printable(row)}`)]] : [];
  const blocks = [
    ...report.findings.map((finding) => [
      `${printable(finding.file)}:${finding.line}:${finding.column}: ${paint(finding.severity, finding.severity)} ${finding.rule} in ${printable(finding.function)}`,
      `  ${printable(finding.message)}`,
      ...frame(finding, paint),
      ...(finding.call ? [`  Reached by: ${printable(finding.call)}`] : []),
      `  Fix: ${printable(finding.fix)}`,
    ]),
    ...list(
      'Not checked:',
      report.skipped.map(({ file, line, reason }) => `${file}:${line}: ${reason}`),
    ),
    ...list(
      'Native, with no C or C++ binding source to check:',
      report.withoutSource.map(({ name, version, folder }) => `${name}${version ? `@${version}` : ''} (${folder})`),
    ),
    [summary(report)],
  ];
  return `${blocks.map((block) => block.join('\n')).join('\n\n')}\n`;
}
