// `stanchion addons fix`: repairs the defects that the checker finds, each with an early return in the addon's own API.
// It checks the edited source again after each pass. Where a repair would need the author's knowledge, it leaves the
// place alone and gives the reason.
import { Analysis } from './flow/analysis.js';
import type { Addon, Discovery } from './project/discover.js';
import type { Program } from './project/program.js';
import { SourceFile } from './project/source-file.js';
import { programsOf, relativeTo, skippedCode, skippedFolders } from './project/survey.js';
import type { Report } from './report/finding.js';
import { Change } from './rewrite/change.js';
import { Plan } from './rewrite/plan.js';
import type { RuleName } from './rules/catalog.js';
import type { Routine } from './syntax/tree.js';

export interface FixOptions {
  safeApi?: boolean;
  /** Also checks property access on the addon's own objects, which only an accessor on a prototype can make fail. */
  all?: boolean;
}

export interface FixOutcome {
  changes: Change[];
  bindings: number;
  repairs: number;
  rewritten: { file: string; routine: Routine }[];
  leftAlone: { file: string; line: number; name: string; rule: RuleName; reason: string }[];
  skipped: Report['skipped'];
  notes: string[];
}

/** A statement gets one repair a pass, so this is the most that one statement can get. */
const MOST_PASSES = 24;

/** What the last pass could not repair, once each, at the lines of the original files. */
function leftAloneIn(plan: Plan, root: string, changes: Map<string, Change>): FixOutcome['leftAlone'] {
  const entries = plan.leftAlone.map(({ site, line, rule, reason }) => {
    const { path } = site.unit.source;
    const originalLine = changes.get(path)?.originalLine(line) ?? line;
    return { file: relativeTo(root, path), line: originalLine, name: site.routine.fullName, rule, reason };
  });
  const distinct = new Map(entries.map((entry) => [JSON.stringify(entry), entry]));
  return [...distinct.values()].sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
}

/** Repeats until the checker finds nothing more to repair, which is also why a second run changes nothing. */
function rewrite(original: Program, root: string, options: FixOptions, outcome: FixOutcome): void {
  const changes = new Map<string, Change>();
  const rewritten = new Map<string, FixOutcome['rewritten'][number]>();
  let [program, usesSafeApi] = [original, false];
  for (let pass = 0; ; pass++) {
    const analysis = new Analysis(program, options.all);
    if (pass === 0) {
      outcome.bindings += analysis.bindings.length;
      outcome.skipped = outcome.skipped.concat(skippedCode(root, program));
    }
    const plan = new Plan(program, options.safeApi === true);
    for (const defect of analysis.defects) plan.add(defect);
    if (plan.edits.size === 0 || pass === MOST_PASSES) {
      if (plan.edits.size > 0)
        outcome.notes.push(
          `${program.addon.name} has a statement with more to fix. Run this again after applying the patch.`,
        );
      outcome.leftAlone = outcome.leftAlone.concat(leftAloneIn(plan, root, changes));
      break;
    }

    outcome.repairs += plan.repairs.length;
    usesSafeApi ||= plan.usingSafeApi.size > 0;
    for (const { unit, routine } of plan.repairs.flat()) {
      const file = relativeTo(root, unit.source.path);
      const namesakes = unit.routines.filter(({ name }) => name === routine.name);
      rewritten.set(`${file} ${routine.name} ${namesakes.indexOf(routine)}`, { file, routine });
    }
    for (const [{ source }, edits] of plan.edits) {
      const change = changes.get(source.path) ?? new Change(source.path, source.text);
      changes.set(source.path, change);
      change.apply(edits);
      if (!plan.editsMacros) program.load(new SourceFile(source.path, change.text));
    }
    if (plan.editsMacros)
      program = program.with([...changes.values()].map(({ path, text }) => new SourceFile(path, text)));
  }
  outcome.rewritten = outcome.rewritten.concat([...rewritten.values()]);
  outcome.changes.push(...changes.values());
  if (changes.size > 0) outcome.notes.push(...notesFor(program.addon, usesSafeApi));
}

function notesFor({ name, folder, binaries }: Addon, usesSafeApi: boolean): string[] {
  const prebuilt = binaries.map((file) => relativeTo(folder, file)).find((file) => !file.startsWith('build/'));
  return [
    prebuilt
      ? `${name} ships a prebuilt binary (${prebuilt}) that can be loaded in place of the patched source. Remove it, then run: npm rebuild ${name} --build-from-source`
      : `${name} has to be compiled again, and not downloaded: npm rebuild ${name} --build-from-source`,
    ...(usesSafeApi
      ? [
          `${name} now needs C++17 and this in its binding.gyp: "include_dirs": ["<!(node -p \\"require('stanchion/include')\\")"]`,
        ]
      : []),
  ];
}

export async function fix(
  discovery: Discovery,
  options: FixOptions = {},
  onProgress?: (text: string) => void,
): Promise<FixOutcome> {
  const outcome: FixOutcome = {
    changes: [],
    bindings: 0,
    repairs: 0,
    rewritten: [],
    leftAlone: [],
    skipped: skippedFolders(discovery),
    notes: [],
  };
  for await (const program of programsOf(discovery, onProgress)) rewrite(program, discovery.root, options, outcome);
  return outcome;
}
