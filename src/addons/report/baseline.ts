import fs from 'node:fs';
import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { encodingOf } from '../../config/file.js';
import { StanchionError } from '../../kernel/errors.js';
import type { Finding, Report } from './finding.js';

const problem = (file: string, cause: string, remedy = 'Write it again with --write-baseline.'): StanchionError =>
  new StanchionError('ERR_STANCHION_ADDONS_BASELINE', `The baseline ${JSON.stringify(file)} ${cause}. ${remedy}`);

function parseText(file: string, text: string): { version?: unknown; findings?: unknown } | undefined {
  const errors: ParseError[] = [];
  let content;
  try {
    content = parse(text, errors, { allowTrailingComma: true });
  } catch {
    // The parser recurses, and throws nothing else.
    throw problem(file, 'nests too deeply');
  }
  if (!errors[0]) return content;
  const line = text.slice(0, errors[0].offset).split('\n').length;
  throw problem(file, `is not JSON (${printParseErrorCode(errors[0].error)} on line ${line})`);
}

/** The fingerprints in a baseline. A JSON report has the same fields, so it serves as one too. */
export function readBaseline(file: string): Set<string> {
  let bytes: Buffer;
  try {
    bytes = fs.readFileSync(file);
  } catch (error) {
    throw problem(
      file,
      `cannot be read (${(error as NodeJS.ErrnoException).code})`,
      'Create it with --write-baseline.',
    );
  }
  const content = parseText(file, new TextDecoder(encodingOf(bytes)).decode(bytes));
  const findings = content?.findings;
  if (
    content?.version !== 1 ||
    !Array.isArray(findings) ||
    !findings.every((each) => typeof each?.fingerprint === 'string')
  ) {
    throw problem(file, 'needs "version": 1 and a list of "findings", each with a "fingerprint"');
  }
  return new Set(findings.map((each: Finding) => each.fingerprint));
}

export function writeBaseline(file: string, { findings }: Report): void {
  const entries = findings
    .map(({ file: source, function: name, rule, fingerprint }) =>
      JSON.stringify({ file: source, function: name, rule, fingerprint }),
    )
    .sort();
  const draft = `${file}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(
      draft,
      `{\n  "version": 1,\n  "findings": [${entries.map((entry) => `\n    ${entry}`).join(',')}\n  ]\n}\n`,
    );
    fs.renameSync(draft, file);
  } catch (error) {
    if (fs.existsSync(draft)) fs.rmSync(draft);
    throw problem(
      file,
      `cannot be written (${(error as NodeJS.ErrnoException).code})`,
      'Name a file in a folder that you can write to.',
    );
  }
}

export function withoutBaseline(report: Report, known: Set<string>): Report {
  const findings = report.findings.filter(({ fingerprint }) => !known.has(fingerprint));
  return { ...report, findings, inBaseline: report.findings.length - findings.length };
}
