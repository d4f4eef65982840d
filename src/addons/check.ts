import path from 'node:path';
import { Analysis } from './flow/analysis.js';
import type { Site } from './flow/value.js';
import { type Addon, type Discovery, hasBindingGyp } from './project/discover.js';
import { Program } from './project/program.js';
import { decoded, type SourceFile } from './project/source-file.js';
import { byUrgency, fingerprinter, type FramedFinding, type Report } from './report/finding.js';
import { isSuppressed } from './report/suppression.js';
import { RULES } from './rules/catalog.js';
import type { Defect } from './rules/defect.js';
import { riskyFlags } from './rules/risky-build-flag.js';
import { WrapperGuards } from './rules/wrapper-guards.js';
import { loadParser } from './syntax/parser.js';
import type { Routine } from './syntax/tree.js';

/** A defect at its place in the file as it was written. */
interface Placed extends Omit<Defect, 'site'> {
  source: SourceFile;
  start: number;
  end: number;
  name: string;
}

export const relativeTo = (root: string, file: string): string =>
  path.relative(root, file).split(path.sep).join('/') || '.';

export const nameOf = ({ owner, name }: Routine): string => (owner ? `${owner}::${name}` : name);

/** Code from a macro's body is placed at the call of the macro. */
export function placeOf({ unit: { expanded }, node }: Site): { start: number; end: number } {
  const [first, last] = [expanded.tokenAt(node.start), expanded.tokenAt(node.end - 1)];
  return { start: first.at, end: Math.max(last.invocation?.end ?? last.at + last.text.length, first.at + 1) };
}

/** Each addon's parsed code in turn, so that only one is in memory. */
export async function* programsOf(
  { root, addons }: Discovery,
  onProgress?: (text: string) => void,
): AsyncGenerator<Program> {
  for (const [index, addon] of addons.entries()) {
    const onFile = (file: string): void =>
      onProgress?.(`Checking ${index + 1} of ${addons.length}: ${relativeTo(root, file)}`);
    yield new Program(addon, await loadParser(), onFile);
  }
}

function placedDefects(program: Program, { defects }: Analysis): Placed[] {
  let wrappers: WrapperGuards | undefined;
  const inCode = defects.map(({ site, routes, ...defect }): Placed => {
    const isGuarded =
      defect.severity === 'error' &&
      routes.every(({ binding, argument }) => (wrappers ??= new WrapperGuards(program)).guards(binding, argument));
    const lowered = isGuarded && {
      severity: 'warning' as const,
      message: `${defect.message} The package's JavaScript checks this argument first, so it takes a direct call of the binding.`,
    };
    return { ...defect, ...lowered, ...placeOf(site), source: site.unit.source, name: nameOf(site.routine) };
  });
  const inBuild = riskyFlags(program.settings).map(({ setting: { file, at, text }, message, fix }): Placed => {
    return {
      rule: 'risky-build-flag',
      severity: 'warning',
      message,
      fix,
      source: file,
      start: at,
      end: at + text.length + 2,
      name: '',
    };
  });
  return [...inCode, ...inBuild].sort((a, b) => a.start - b.start);
}

function findingsOf(root: string, addon: Addon, defects: Placed[], report: Report): FramedFinding[] {
  const fingerprint = fingerprinter();
  const seen = new Set<string>();
  return defects.flatMap(({ rule, severity, message, fix, fromJson = false, source, start, end, name }) => {
    // One call of a macro can hold the same defect several times.
    const key = [source.path, start, rule, message].join();
    if (seen.has(key)) return [];
    seen.add(key);
    const line = source.lineAt(start);
    if (isSuppressed(source, line, rule)) return (report.suppressed++, []);
    const column = decoded(source.text.slice(source.lineStart(line), start)).length + 1;
    const width = decoded(source.text.slice(start, Math.min(end, source.lineStart(line + 1), start + 200))).trimEnd()
      .length;
    const around = [line - 1, line, line + 1].filter(
      (each) => each >= 1 && source.lineStart(each) < source.text.length,
    );
    return {
      rule,
      kind: RULES[rule].kind,
      severity,
      file: relativeTo(root, source.path),
      line,
      column,
      function: name,
      message,
      fix,
      package: addon.name,
      fromJson,
      fingerprint: fingerprint([
        addon.version ? addon.name : '',
        relativeTo(addon.folder, source.path),
        name,
        rule,
        source.line(line),
      ]),
      frame: { lines: around.map((each): [number, string] => [each, source.line(each)]), width },
    };
  });
}

export async function check(discovery: Discovery, onProgress?: (text: string) => void): Promise<Report> {
  const { root, unreadable } = discovery;
  const skipped = unreadable.map(({ folder, code }) => ({
    file: relativeTo(root, folder),
    line: 1,
    reason: `it cannot be read (${code})`,
  }));
  const report: Report = { findings: [], addons: [], withoutSource: [], skipped, suppressed: 0, inBaseline: 0 };
  for await (const program of programsOf(discovery, onProgress)) {
    const { addon } = program;
    const analysis = new Analysis(program);
    const identity = { name: addon.name, version: addon.version, folder: relativeTo(root, addon.folder) };
    const units = [...program.units.values()];
    report.findings = report.findings.concat(findingsOf(root, addon, placedDefects(program, analysis), report));
    for (const { path: file, line, reason } of program.skipped)
      skipped.push({ file: relativeTo(root, file), line, reason });
    if (units.length > 0) {
      report.addons.push({
        ...identity,
        apis: [...new Set(analysis.bindings.map(({ unit }) => unit.dialect))],
        files: units.length,
        lines: units.reduce((sum, { source }) => sum + source.lineAt(source.text.length - 1), 0),
        bindingFunctions: analysis.bindings.length,
      });
    } else if (program.skipped.length === 0 && (addon.binaries.length > 0 || hasBindingGyp(addon)))
      report.withoutSource.push(identity);
  }
  report.findings.sort(byUrgency);
  return report;
}
