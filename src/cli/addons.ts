import { parseArgs } from 'node:util';
import { check } from '../addons/check.js';
import { fix } from '../addons/fix.js';
import { discover } from '../addons/project/discover.js';
import { readBaseline, withoutBaseline, writeBaseline } from '../addons/report/baseline.js';
import { formatJson } from '../addons/report/json.js';
import { Progress } from '../addons/report/progress.js';
import { formatSarif } from '../addons/report/sarif.js';
import { counted, formatText } from '../addons/report/text.js';
import { describeFixes } from '../addons/rewrite/describe.js';
import { patchRoot, unifiedDiff, writeChanges } from '../addons/rewrite/patch.js';
import { suggest } from '../config/suggest.js';
import { printable } from '../kernel/printable.js';
import { usageError } from '../kernel/user-error.js';

export const usage = `Usage: stanchion addons check [DIR] [flags]
       stanchion addons fix [DIR] [flags]

DIR is one addon, or a project whose node_modules holds some. The default is the current folder.

check finds the places where JavaScript can crash an addon. Exit 0: clean. 1: findings. 2: could not run.
  --format text|json|sarif   How to print the report (text)
  --fail-on warning|error    The lowest severity that gives exit 1 (warning)
  --baseline FILE            Leave out the findings that FILE lists
  --write-baseline FILE      Record today's findings in FILE

fix prints a patch that turns those crashes into JavaScript errors.
  --write                    Change the files instead
  --all                      Also check Get and Set on the addon's own objects
  --safe-api                 Use <stanchion/v8.h> or <stanchion/node-api.h> in C++ files`;

function oneOf<T extends string>(what: string, word: string | undefined, known: readonly T[]): T {
  if (known.includes(word as T)) return word as T;
  const problem = word === undefined ? `Missing ${what}.` : `Unknown ${what} "${word}".`;
  throw usageError(`${problem} ${suggest(word ?? '', known)}`);
}

function folderIn(positionals: string[]): string {
  if (positionals.length <= 1) return positionals[0] ?? '.';
  throw usageError('More than one folder was given. Name one, or the project that holds them.');
}

async function runCheck(args: string[], progress: Progress): Promise<number> {
  const text = { type: 'string' } as const;
  const options = { format: text, 'fail-on': text, baseline: text, 'write-baseline': text };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const format = oneOf('format', values.format ?? 'text', ['text', 'json', 'sarif']);
  const failOn = oneOf('severity', values['fail-on'] ?? 'warning', ['warning', 'error']);
  const known = values.baseline === undefined ? new Set<string>() : readBaseline(values.baseline);
  const discovery = discover(folderIn(positionals));
  const everything = await check(discovery, (line) => progress.show(line));
  progress.clear();

  const report = withoutBaseline(everything, known);
  const checkedNothing = report.skipped.length > 0 && report.addons.every((addon) => addon.bindingFunctions === 0);
  if (values['write-baseline'] !== undefined && !checkedNothing) {
    writeBaseline(values['write-baseline'], everything);
    console.error(
      `Recorded ${counted(everything.findings.length, 'finding')} in ${printable(values['write-baseline'])}.`,
    );
    return 0;
  }
  const colors = process.stdout.isTTY && process.stdout.hasColors();
  process.stdout.write(
    format === 'json'
      ? formatJson(report)
      : format === 'sarif'
        ? formatSarif(report, discovery.root)
        : formatText(report, colors),
  );
  if (report.findings.some(({ severity }) => failOn === 'warning' || severity === 'error')) return 1;
  if (!checkedNothing) return 0;
  const { file, reason } = report.skipped[0]!;
  console.error(
    printable(
      `stanchion: No binding function could be checked (${file}: ${reason}). Review the listed files by hand. [ERR_STANCHION_ADDONS_UNCHECKED]`,
    ),
  );
  return 2;
}

async function runFix(args: string[], progress: Progress): Promise<number> {
  const options = { write: { type: 'boolean' }, 'safe-api': { type: 'boolean' }, all: { type: 'boolean' } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const discovery = discover(folderIn(positionals));
  const outcome = await fix(discovery, { safeApi: values['safe-api'], all: values.all }, (line) => progress.show(line));
  progress.clear();
  if (values.write) writeChanges(outcome.changes);
  else for (const change of outcome.changes) process.stdout.write(unifiedDiff(change, patchRoot(discovery.root)));
  process.stderr.write(describeFixes(outcome, values.write === true));
  return outcome.bindings === 0 && outcome.skipped.length > 0 ? 2 : 0;
}

export async function main([action, ...args]: string[]): Promise<number> {
  if (args.includes('--help') || args.includes('-h')) return (console.log(usage), 0);
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  const run = { check: runCheck, fix: runFix }[oneOf('action', action, ['check', 'fix'])];
  return run(args, new Progress(process.stderr));
}
