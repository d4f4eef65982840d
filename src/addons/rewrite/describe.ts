import { printable } from '../../kernel/printable.js';
import type { FixOutcome } from '../fix.js';
import { counted } from '../report/text.js';

/** What goes to stderr beside the patch. */
export function describeFixes(
  { changes, repairs, rewritten, leftAlone, skipped, notes }: FixOutcome,
  written: boolean,
): string {
  const totals = `${counted(repairs, 'place')} in ${counted(rewritten.length, 'function')} of ${counted(changes.length, 'file')}`;
  return [
    ...leftAlone.map(
      ({ file, line, name, rule, reason }) => `${file}:${line}: ${rule} in ${name} is left alone: ${reason}.`,
    ),
    ...skipped.map(({ file, line, reason }) => `${file}:${line}: not checked: ${reason}.`),
    ...notes.map((note) => `Note: ${note}`),
    `${changes.length === 0 ? 'Nothing to rewrite' : `${written ? 'Fixed' : 'The patch fixes'} ${totals}`}${leftAlone.length > 0 ? `; ${leftAlone.length} left to fix by hand` : ''}.`,
  ]
    .map((line) => `${printable(line)}\n`)
    .join('');
}
