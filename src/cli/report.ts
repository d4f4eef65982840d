import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';
import { usageError } from '../kernel/user-error.js';
import { renderHtml } from '../operations/report/html.js';
import { renderJson } from '../operations/report/json.js';
import { outline, skippedNote } from '../operations/report/outline.js';
import { Summary } from '../operations/report/summary.js';
import { renderText } from '../operations/report/text.js';

export const usage = `Usage: stanchion report EVENTS.jsonl... [--html FILE] [--json]

Summarises the logs that \`stanchion run --log FILE\` wrote, and says what to do next.
A name may end in .gz; - is standard input.

  --html FILE    Also write the report as one self-contained page
  --json         Print the report as JSON, with every row and grant`;

const TERMINAL_ROWS = 15;
const PAGE_ROWS = 200;

function outputError(file: string, problem: string): StanchionError {
  return new StanchionError('ERR_STANCHION_REPORT_OUTPUT', printable(`Cannot write ${file}: ${problem}`));
}

/** `--html *.jsonl`, or the arguments swapped, must not cost anyone a log. */
function refuseToOverwriteLog(page: string): void {
  const start = Buffer.alloc(5);
  try {
    if (!fs.statSync(page).isFile()) return;
    const fd = fs.openSync(page, 'r');
    fs.readSync(fd, start);
    fs.closeSync(fd);
  } catch {
    return;
  }
  if (start.toString() === '{"v":' || /\.(jsonl|gz)$/.test(page)) {
    throw outputError(page, 'it holds an event log. Give --html the name of the page, such as report.html.');
  }
}

export async function main(args: string[]): Promise<void> {
  const options = {
    html: { type: 'string' },
    json: { type: 'boolean' },
    help: { type: 'boolean', short: 'h' },
  } as const;
  const { values, positionals: logs } = parseArgs({ args, options, allowPositionals: true });
  if (values.help) return console.log(usage);
  if (logs.length === 0) throw usageError('Name the log: stanchion report EVENTS.jsonl');
  if (values.html !== undefined) refuseToOverwriteLog(values.html);

  const summary = new Summary();
  for (const log of logs) await summary.read(log);
  if (summary.skipped > 0 && summary.events === 0 && !summary.sawTornEvent) {
    const problem = `${logs.join(', ')} holds no events of version 1.`;
    const remedy = 'Name a file that `stanchion run --log FILE` wrote, with one JSON object on each line.';
    throw new StanchionError('ERR_STANCHION_REPORT_INPUT', printable(`${problem} ${remedy}`));
  }
  if (summary.skipped > 0) console.error(printable(`stanchion: warning: ${skippedNote(summary)}`));
  console.log(values.json ? renderJson(summary) : renderText(outline(summary, TERMINAL_ROWS)));

  if (values.html === undefined) return;
  const page = renderHtml(outline(summary, PAGE_ROWS));
  try {
    fs.writeFileSync(values.html, page);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw outputError(values.html, `${code}. Name a file that you may write, in a folder that exists.`);
  }
  (values.json ? console.error : console.log)(printable(`Wrote ${values.html}`));
}
