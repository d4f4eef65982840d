import { nameOf, placeOf, programsOf, relativeTo } from './check.js';
import { Analysis, infoParameter } from './flow/analysis.js';
import type { Addon, Discovery } from './project/discover.js';
import type { Program, Unit } from './project/program.js';
import { SourceFile } from './project/source-file.js';
import type { Report } from './report/finding.js';
import { isSuppressed } from './report/suppression.js';
import type { Edit } from './rewrite/draft.js';
import { Change } from './rewrite/patch.js';
import { LeftAlone } from './rewrite/placement.js';
import { Repairer } from './rewrite/repairs.js';
import { includeEdit } from './rewrite/safe-api.js';
import type { RuleName } from './rules/catalog.js';
import type { ReachedDefect } from './rules/defect.js';
import { childrenOf, descendants, type Node, type Routine } from './syntax/tree.js';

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

const BY_HAND: Partial<Record<RuleName, string>> = {
  'numeric-range': 'only the author knows the bounds',
  'stale-pointer': 'the statements have to be reordered',
  'buffer-escapes-to-worker': 'the worker has to own the buffer or a copy',
  'unchecked-unwrap': 'the test of the class needs its template or type tag',
  'hard-check': 'the abort is a branch of its own, which may guard more than the arguments',
};

/** Whether each call of `name` is the last thing that `caller` does. */
function endsWithCall(caller: Routine, name: string): boolean {
  const isCall = (node: Node | undefined): boolean => node?.kind === 'call' && node.name === name;
  const nodes = descendants(caller.body);
  const tails = nodes.filter(
    (node) =>
      (node.kind === 'return' || (node.kind === 'evaluate' && node === childrenOf(caller.body).at(-1))) &&
      isCall(node.value),
  );
  return tails.length > 0 && tails.length === nodes.filter(isCall).length;
}

function draftFor({ site, rule, repair, routes }: ReachedDefect, safeApi: boolean): Repairer {
  if (!repair) throw new LeftAlone(BY_HAND[rule] ?? 'no early return is known to be right here');
  const caller = routes.find(({ binding }) => binding !== site.routine && !endsWithCall(binding, site.routine.name));
  if (caller || !infoParameter(site.routine)) {
    throw new LeftAlone(
      `it is not a binding, and ${caller ? nameOf(caller.binding) : 'its caller'} would carry on after an early return`,
    );
  }
  return new Repairer(site, repair, safeApi && !site.unit.source.path.endsWith('.c'));
}

class AddonRewrite {
  readonly changes = new Map<string, Change>();
  usesSafeApi = false;

  constructor(
    private readonly program: Program,
    private readonly root: string,
    private readonly safeApi: boolean,
    private readonly outcome: FixOutcome,
  ) {}

  /** Repeats until the checker finds nothing more to repair, which is also why a second run changes nothing. */
  run(): void {
    const rewritten = new Map<string, FixOutcome['rewritten'][number]>();
    for (let pass = 0; ; pass++) {
      const analysis = new Analysis(this.program);
      if (pass === 0) {
        this.outcome.bindings += analysis.bindings.length;
        for (const { path, line, reason } of this.program.skipped)
          this.outcome.skipped.push({ file: relativeTo(this.root, path), line, reason });
      }
      const { edits, leftAlone, repaired } = this.plan(analysis.defects, pass === MOST_PASSES);
      if (edits.size === 0) {
        this.outcome.leftAlone.push(...leftAlone.sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line));
        this.outcome.rewritten.push(...rewritten.values());
        return;
      }
      for (const { unit, routine } of repaired) {
        const file = relativeTo(this.root, unit.source.path);
        rewritten.set(`${file} ${unit.routines.indexOf(routine)}`, { file, routine });
      }
      this.outcome.repairs += repaired.length;
      for (const [{ source }, inFile] of edits) {
        const change = this.changes.get(source.path) ?? new Change(source.path, source.text);
        this.changes.set(source.path, change);
        change.apply(inFile);
        this.program.load(new SourceFile(source.path, change.text));
      }
    }
  }

  private plan(
    defects: ReachedDefect[],
    isLastPass: boolean,
  ): { edits: Map<Unit, Edit[]>; leftAlone: FixOutcome['leftAlone']; repaired: ReachedDefect['site'][] } {
    const edits = new Map<Unit, Edit[]>();
    const leftAlone: FixOutcome['leftAlone'] = [];
    const repaired: ReachedDefect['site'][] = [];
    const names = new Map<Routine, Set<string>>();
    const [anchors, included] = [new Set<string>(), new Set<Unit>()];
    for (const defect of defects) {
      const { site, rule } = defect;
      const { unit, routine } = site;
      const line = unit.source.lineAt(placeOf(site).start);
      if (isSuppressed(unit.source, line, rule)) continue;
      try {
        const repairer = draftFor(defect, this.safeApi);
        const anchor = `${unit.source.path} ${unit.expanded.tokenAt(repairer.draft.placement.anchor.start).at}`;
        if (anchors.has(anchor)) continue;
        names.set(routine, (repairer.taken = names.get(routine) ?? new Set()));
        repairer.write();
        const [planned, { edits: fresh }] = [edits.get(unit) ?? [], repairer.draft];
        if (isLastPass || fresh.some((edit) => repeats(unit.source.text, edit)))
          throw new LeftAlone('a guard does not settle it');
        if (fresh.some((a) => planned.some((b) => a.start < b.end && b.start < a.end))) continue;
        anchors.add(anchor);
        edits.set(
          unit,
          planned.concat(
            fresh,
            repairer.usesSafeApi && !included.has(unit) ? includeEdit(unit, repairer.speech.isV8) : [],
          ),
        );
        if (repairer.usesSafeApi) included.add(unit);
        this.usesSafeApi ||= repairer.usesSafeApi;
        repaired.push(site);
      } catch (error) {
        if (!(error instanceof LeftAlone)) throw error;
        const original = this.changes.get(unit.source.path)?.originalLine(line) ?? line;
        leftAlone.push({
          file: relativeTo(this.root, unit.source.path),
          line: original,
          name: nameOf(routine),
          rule,
          reason: error.message,
        });
      }
    }
    return { edits, leftAlone, repaired };
  }
}

/** Whether the very guard that is about to be inserted is already next to that place. */
function repeats(text: string, { start, end, text: inserted }: Edit): boolean {
  const squeezed = (code: string): string => code.replace(/\s+/g, '');
  if (start !== end || !inserted.includes('if (')) return false;
  const reach = 4 * inserted.length;
  return (
    squeezed(text.slice(Math.max(0, start - reach), start)).endsWith(squeezed(inserted)) ||
    squeezed(text.slice(end, end + reach)).startsWith(squeezed(inserted))
  );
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
  { safeApi = false } = {},
  onProgress?: (text: string) => void,
): Promise<FixOutcome> {
  const outcome: FixOutcome = {
    changes: [],
    bindings: 0,
    repairs: 0,
    rewritten: [],
    leftAlone: [],
    skipped: [],
    notes: [],
  };
  for await (const program of programsOf(discovery, onProgress)) {
    const rewrite = new AddonRewrite(program, discovery.root, safeApi, outcome);
    rewrite.run();
    outcome.changes.push(...rewrite.changes.values());
    if (rewrite.changes.size > 0) outcome.notes.push(...notesFor(program.addon, rewrite.usesSafeApi));
  }
  return outcome;
}
