import { infoParameter } from '../flow/analysis.js';
import type { Site } from '../flow/value.js';
import type { Program, Unit } from '../project/program.js';
import { isSuppressed } from '../report/suppression.js';
import type { RuleName } from '../rules/catalog.js';
import type { ReachedDefect } from '../rules/defect.js';
import { childrenOf, descendants, type Node, type Routine } from '../syntax/tree.js';
import type { Edit } from './change.js';
import { editMacroBody } from './macro-body.js';
import { LeftAlone } from './placement.js';
import { Repairer } from './repairs.js';
import { includeEdit } from './safe-api.js';

const BY_HAND: Partial<Record<RuleName, string>> = {
  'numeric-range': 'only the author knows the bounds',
  'zero-divisor': 'only the author knows what 0 should mean',
  'throw-at-termination': 'it takes a definition in the build file',
  'stale-pointer': 'the statements have to be reordered',
  'buffer-escapes-to-worker': 'the worker has to own the buffer or a copy',
  'unchecked-unwrap': 'the test of the class needs its template or type tag',
  'hard-check': 'the abort is a branch of its own, which may guard more than the arguments',
};

/** Whether each call of `name` is the last thing that `caller` does. */
function endsWithCall(caller: Routine, name: string): boolean {
  const isCall = (node: Node | undefined): boolean => node?.kind === 'call' && node.name === name;
  const last = childrenOf(caller.body).at(-1);
  const nodes = descendants(caller.body);
  const tails = nodes.filter(
    (node) => (node.kind === 'return' || (node.kind === 'evaluate' && node === last)) && isCall(node.value),
  );
  return tails.length > 0 && tails.length === nodes.filter(isCall).length;
}

/** Whether the very guard that is about to be inserted is already next to that place. */
function repeats(text: string, { start, end, text: inserted }: Edit): boolean {
  if (start !== end || !inserted.includes('if (')) return false;
  const squeezed = (code: string): string => code.replace(/\s+/g, '');
  const [guard, reach] = [squeezed(inserted), 4 * inserted.length];
  return (
    squeezed(text.slice(Math.max(0, start - reach), start)).endsWith(guard) ||
    squeezed(text.slice(end, end + reach)).startsWith(guard)
  );
}

/** The edits of one pass: at most one repair for each statement. */
export class Plan {
  readonly edits = new Map<Unit, Edit[]>();
  readonly leftAlone: { site: Site; line: number; rule: RuleName; reason: string }[] = [];
  /** For each repair, the places that it protects. */
  readonly repairs: Site[][] = [];
  readonly usingSafeApi = new Set<Unit>();
  editsMacros = false;
  private readonly names = new Map<Routine, Set<string>>();
  private readonly anchors = new Set<string>();

  constructor(
    private readonly program: Program,
    private readonly safeApi: boolean,
  ) {}

  add(defect: ReachedDefect): void {
    const { site, rule } = defect;
    const line = site.unit.source.lineAt(site.unit.expanded.placeOf(site.node).start);
    if (isSuppressed(site.unit.source, line, rule)) return;
    try {
      this.repair(defect);
    } catch (error) {
      if (!(error instanceof LeftAlone)) throw error;
      this.leftAlone.push({ site, line, rule, reason: error.message });
    }
  }

  private repair(defect: ReachedDefect): void {
    const { site, rule, repair, routes } = defect;
    if (!repair) throw new LeftAlone(BY_HAND[rule] ?? 'no early return is known to be right here');
    const caller = routes.find(({ binding }) => binding !== site.routine && !endsWithCall(binding, site.routine.name));
    if (caller || !infoParameter(site.routine)) {
      throw new LeftAlone(
        `it is in a helper, and ${caller ? caller.binding.fullName : 'its caller'} would carry on after an early return`,
      );
    }
    try {
      this.repairInPlace(site, new Repairer(site, repair, this.safeApi && !site.unit.source.path.endsWith('.c')));
    } catch (error) {
      const inMacro =
        error instanceof LeftAlone &&
        repair.kind === 'assertion' &&
        editMacroBody(this.program, site, repair.at, repair.isStatus);
      if (!inMacro) throw error;
      this.editsMacros = this.accept(inMacro.unit, [inMacro.edit], inMacro.uses) || this.editsMacros;
    }
  }

  private repairInPlace(site: Site, repairer: Repairer): void {
    const { unit, routine } = site;
    const anchor = `${unit.source.path} ${unit.expanded.tokenAt(repairer.draft.placement.anchor.start).at}`;
    if (this.anchors.has(anchor)) return;
    if (!this.names.has(routine)) this.names.set(routine, new Set());
    repairer.write(this.names.get(routine)!);
    const { edits } = repairer.draft;
    if (edits.some((edit) => repeats(unit.source.text, edit))) throw new LeftAlone('a guard does not settle it');
    if (!this.accept(unit, edits, [site])) return;
    this.anchors.add(anchor);
    if (!repairer.usesSafeApi || this.usingSafeApi.has(unit)) return;
    this.usingSafeApi.add(unit);
    this.edits.get(unit)!.push(...includeEdit(unit, repairer.speech.isV8));
  }

  /** Edits that overlap earlier ones wait for the next pass. */
  private accept(unit: Unit, edits: Edit[], sites: Site[]): boolean {
    const planned = this.edits.get(unit) ?? [];
    if (edits.some((a) => planned.some((b) => a.start < b.end && b.start < a.end))) return false;
    planned.push(...edits);
    this.edits.set(unit, planned);
    this.repairs.push(sites);
    return true;
  }
}
