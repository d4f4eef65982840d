// `stanchion addons check`: finds the places in an addon's C or C++ source where a call from JavaScript can crash the
// process. For each addon, project/ and syntax/ parse the source, and flow/ follows the arguments of each binding (a
// native function that JavaScript calls) while rules/ reports what is used unchecked. Then reach/ reads the package's
// JavaScript, to see which of those defects a public call gets to. This file runs those steps and turns the defects
// into findings.
//
// Nothing is compiled and none of the package's code runs, so it is safe on a package that is not trusted. The price is
// that the checker has no types and sees no library behind the binding, so a clean report is not a proof.
import { Analysis } from './flow/analysis.js';
import { type Addon, type Discovery, hasBindingGyp } from './project/discover.js';
import type { Program } from './project/program.js';
import { decoded, type SourceFile } from './project/source-file.js';
import { programsOf, relativeTo, skippedCode, skippedFolders } from './project/survey.js';
import { PublicCalls } from './reach/public-calls.js';
import { Registrations } from './reach/registrations.js';
import { byUrgency, fingerprinter, type FramedFinding, type Report } from './report/finding.js';
import { isSuppressed } from './report/suppression.js';
import { RULES } from './rules/catalog.js';
import type { Defect, ReachedDefect } from './rules/defect.js';
import { riskyFlags } from './rules/risky-build-flag.js';

/** A defect at its place in the file as it was written. */
interface Placed extends Omit<Defect, 'site'> {
  source: SourceFile;
  start: number;
  end: number;
  name: string;
  call?: string;
}

const LOWERED = {
  unused: 'Nothing registers or calls this function.',
  guarded: "The package's JavaScript checks this argument first, so it takes a direct call of the binding.",
};

/** Weighs each error by how JavaScript gets to it. */
function withReach(
  program: Program,
  { defects, bindings, accepted }: Analysis,
): (ReachedDefect & Pick<Placed, 'call'>)[] {
  const errors = defects.filter(({ severity }) => severity === 'error');
  if (errors.length === 0) return defects;
  const registrations = new Registrations(program, bindings);
  const wrappers = new PublicCalls(
    program.addon,
    registrations,
    accepted,
    errors.flatMap(({ routes }) => routes),
  );
  return defects.map((defect) => {
    if (defect.severity !== 'error') return defect;
    const routes = defect.routes.filter(({ binding }) => !registrations.isUnused(binding));
    if (!routes.every((route) => wrappers.guards(route)))
      return { ...defect, call: routes.map((route) => wrappers.callFor(route)).find((call) => call !== undefined) };
    const reason = routes.length === 0 ? LOWERED.unused : LOWERED.guarded;
    return { ...defect, severity: 'warning', message: `${defect.message} ${reason}` };
  });
}

function placedDefects(program: Program, analysis: Analysis): Placed[] {
  const inCode = withReach(program, analysis).map(({ site: { unit, routine, node }, ...defect }): Placed => {
    return { ...defect, ...unit.expanded.placeOf(node), source: unit.source, name: routine.fullName };
  });
  const inBuild = riskyFlags(program.settings).map(({ setting: { file, at, text }, message, fix }): Placed => {
    return {
      rule: 'risky-build-flag',
      severity: 'warning',
      message,
      fix,
      source: file,
      start: at,
      end: at + text.length + (file.text.startsWith(text, at) ? 0 : '""'.length),
      name: '',
    };
  });
  return [...inCode, ...inBuild].sort((a, b) => a.start - b.start);
}

function findingsOf(root: string, addon: Addon, defects: Placed[], report: Report): FramedFinding[] {
  const fingerprint = fingerprinter();
  const seen = new Set<string>();
  return defects.flatMap(({ rule, severity, message, fix, fromJson = false, call, source, start, end, name }) => {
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
      call,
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
  const { root } = discovery;
  const skipped = skippedFolders(discovery);
  const report: Report = { findings: [], addons: [], withoutSource: [], skipped, suppressed: 0, inBaseline: 0 };
  for await (const program of programsOf(discovery, onProgress)) {
    const { addon } = program;
    const analysis = new Analysis(program);
    const identity = { name: addon.name, version: addon.version, folder: relativeTo(root, addon.folder) };
    const units = [...program.units.values()];
    report.findings = report.findings.concat(findingsOf(root, addon, placedDefects(program, analysis), report));
    report.skipped = report.skipped.concat(skippedCode(root, program));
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
