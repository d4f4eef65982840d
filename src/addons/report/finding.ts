import { createHash } from 'node:crypto';
import type { Dialect } from '../project/program.js';
import type { Kind, RuleName, Severity } from '../rules/catalog.js';

/** One entry of `findings` in the JSON report. Paths are relative to the folder that was checked, with forward slashes. */
export interface Finding {
  rule: RuleName;
  kind: Kind;
  severity: Severity;
  file: string;
  line: number;
  column: number;
  function: string;
  message: string;
  fix: string;
  package: string;
  /** Whether plain JSON, such as a request body, is enough to trigger it. */
  fromJson: boolean;
  /** A call of the package's public JavaScript that gets there with plain data. */
  call?: string;
  /** The same after lines move. */
  fingerprint: string;
}

export interface FramedFinding extends Finding {
  /** The lines around it, by number, and the number of characters to underline. */
  frame: { lines: [number, string][]; width: number };
}

export interface AddonSummary {
  name: string;
  version?: string;
  folder: string;
  apis: Dialect[];
  files: number;
  lines: number;
  bindingFunctions: number;
}

export interface Report {
  findings: FramedFinding[];
  addons: AddonSummary[];
  /** Packages with a native binary or a binding.gyp, and no binding code to read. */
  withoutSource: { name: string; version?: string; folder: string }[];
  skipped: { file: string; line: number; reason: string }[];
  suppressed: number;
  inBaseline: number;
}

/** Errors first. Among them, what the package's public JavaScript reaches, and then what JSON can trigger. */
export function byUrgency(a: Finding, b: Finding): number {
  const rank = ({ severity, call, fromJson }: Finding): number =>
    (severity === 'error' ? 0 : 3) + (call ? 0 : fromJson ? 1 : 2);
  return (
    rank(a) - rank(b) || (a.file < b.file ? -1 : a.file > b.file ? 1 : 0) || a.line - b.line || a.column - b.column
  );
}

/** Gives fingerprints that leave out line numbers and spacing, and count identical lines in order. */
export function fingerprinter(): (parts: string[]) => string {
  const seen = new Map<string, number>();
  return (parts) => {
    const key = parts.join('\n').replace(/[ \t]+/g, '');
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return createHash('sha256')
      .update(`${key}\n${seen.get(key)}`)
      .digest('hex')
      .slice(0, 20);
  };
}
