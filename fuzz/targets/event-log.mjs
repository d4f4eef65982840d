// Any file gives a report: no exception, no control character in the terminal, and no markup of its own in the page.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { sampleLog } from '../../test/operations/support/sample-log.mjs';
import { project } from '../../test/support/project.mjs';
import { assertPrintable, product } from '../support.mjs';

const { Summary } = product('operations/report/summary');
const { outline } = product('operations/report/outline');
const { renderHtml } = product('operations/report/html');
const { renderText } = product('operations/report/text');
const file = path.join(project(), 'events.jsonl');

const lines = sampleLog.split(/(?<=\n)/);
export const seeds = [sampleLog, ...lines.map((line) => line + lines.at(-1))];
export const words = [
  ...'null true [] {} "" , : <x-mark> \\u001b \\n \\" 1e14 0.5 9999 {"v":1, file:// eval\\u0020at ( )'.split(' '),
  '"count":1e14,',
  '"repeat":true,',
  '"enforced":false,',
  '"time":"0000-01-01T00:00:00Z",',
];

export async function check(text) {
  fs.writeFileSync(file, text);
  const summary = new Summary();
  await summary.read(file);
  const report = outline(summary, 15);
  const [terminal, page] = [renderText(report), renderHtml(report)];
  assertPrintable(terminal);
  assert.doesNotMatch(page, /<x-/);
  for (const word of ['NaN', 'undefined', 'Infinity', '[object']) {
    assert.ok(text.includes(word) || !(terminal + page).includes(word), `the report says ${word}`);
  }
  return summary.events > 0;
}
