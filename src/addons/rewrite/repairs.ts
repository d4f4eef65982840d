import { expectedBy } from '../api/node-api.js';
import { described } from '../flow/js-types.js';
import type { Risk, Site } from '../flow/value.js';
import { capitalized, type Repair } from '../rules/defect.js';
import { type Call, descendants, type Expression, namesIn, ungrouped } from '../syntax/tree.js';
import { skippedCleanup } from './cleanup.js';
import { Speech } from './dialect.js';
import { Draft } from './draft.js';
import { canLeave, isRepeatable, LeftAlone, place, type Placement } from './placement.js';
import { checkedCast, checkedResult, checkedSet } from './safe-api.js';

type Of<Kind> = Repair & { kind: Kind };

/** Within this many characters of a syntax error, the tree may not be what was meant. */
const NEAR_DAMAGE = 200;

const statusMessage = (label: string, expected: string | undefined): string =>
  expected ? `${capitalized(label)} must be ${expected}` : `${capitalized(label)} is not valid`;

/** Writes the smallest early return for one defect. */
export class Repairer {
  readonly speech: Speech;
  readonly draft: Draft;
  usesSafeApi = false;
  private taken = new Set<string>();

  constructor(
    private readonly site: Site,
    private readonly repair: Repair,
    private readonly safeApi: boolean,
  ) {
    const { unit, routine } = site;
    if (routine.damage.some((at) => at > repair.at.start - NEAR_DAMAGE && at < repair.at.end + NEAR_DAMAGE))
      throw new LeftAlone('the code around it did not parse');
    this.speech = new Speech(unit, routine);
    this.draft = new Draft(unit, this.clearOfCleanup(place(unit, routine, repair.at)));
  }

  /** A test of an argument can move up, past the allocation that it would otherwise leak. */
  private clearOfCleanup(placement: Placement): Placement {
    const { repair, site } = this;
    const reason = skippedCleanup(site.routine, placement.ancestors, placement.anchor);
    if (!reason) return placement;
    const parent = placement.ancestors.at(-1)!;
    const subject =
      repair.kind === 'type' && typeof repair.subject !== 'string' ? ungrouped(repair.subject) : undefined;
    if (
      subject?.kind === 'index' &&
      subject.index.kind === 'literal' &&
      parent.kind === 'block' &&
      placement.conditions.length === 0
    ) {
      for (const anchor of parent.body.slice(0, parent.body.indexOf(placement.anchor)).reverse()) {
        if (canLeave(anchor) || site.unit.expanded.tokenAt(anchor.start).invocation) break;
        if (!skippedCleanup(site.routine, placement.ancestors, anchor)) return { ...placement, anchor };
      }
    }
    throw new LeftAlone(reason);
  }

  /** `taken` holds the names given out in this function during this pass. */
  write(taken: Set<string>): void {
    this.taken = taken;
    const { repair, draft, speech } = this;
    if (repair.kind === 'type') this.guardType(repair);
    else if (repair.kind === 'assertion') this.softenAssertion(repair);
    else if (repair.kind === 'result') this.checkResult(repair);
    else if (repair.kind === 'discarded') this.checkDiscarded(repair);
    else if (repair.kind === 'contextless') this.addContext(repair);
    else if (repair.kind === 'wrapped') {
      const subject = this.repeat(repair.subject);
      const test = `${subject}->InternalFieldCount() > 0`;
      draft.before(
        this.guard(test, test.replace('> 0', '< 1'), `${capitalized(repair.label)} must be a native object`),
      );
    } else if (this.isWholeStatement(repair.at)) draft.after([speech.leave]);
    else throw new LeftAlone('the throw is part of a larger statement or of a macro');
  }

  private isWholeStatement(node: unknown): boolean {
    const { anchor } = this.draft.placement;
    if (anchor.kind !== 'evaluate' || !this.draft.isWritten(anchor)) return false;
    return ungrouped(anchor.value.kind === 'cast' ? anchor.value.operand : anchor.value) === node;
  }

  /** The code of an expression that is about to be evaluated ahead of its statement. */
  early(node: Expression): string {
    const changed = namesIn(node).find((name) => this.draft.placement.changed.has(name));
    const macro = this.site.unit.expanded.tokenAt(node.start).invocation?.name;
    if (changed)
      throw new LeftAlone(
        `it depends on "${changed}", which ${macro ? `the macro ${macro}` : 'the same statement'} sets`,
      );
    return this.draft.operand(node);
  }

  private repeat(node: Expression): string {
    if (isRepeatable(node)) return this.early(node);
    throw new LeftAlone('the value comes from a call that cannot be made twice; store it in a variable first');
  }

  private get conditions(): string[] {
    return this.draft.placement.conditions.map(({ test, holds }) =>
      holds ? this.repeat(test) : `!${this.repeat(test)}`,
    );
  }

  private guard(good: string, bad: string, message: string, conditions = this.conditions): string[] {
    const { speech } = this;
    this.usesSafeApi ||= this.safeApi;
    const test = this.safeApi ? `!stanchion::require(${speech.env}, ${good}, ${JSON.stringify(message)})` : bad;
    const body = this.safeApi ? [speech.leave] : speech.refuse(message);
    return [`if (${[...conditions, test].join(' && ')}) {`, ...body.map((line) => `\t${line}`), '}'];
  }

  /** A name that the function does not use yet. */
  freshName(stem: string): string {
    const { taken } = this;
    const { unit, routine } = this.site;
    if (descendants(routine.body).some(({ kind }) => kind === 'goto'))
      throw new LeftAlone('a goto could cross the variable that the fix needs');
    const words = new Set(unit.expanded.text.slice(routine.start, routine.end).match(/\w+/g));
    for (let count = 1; ; count++) {
      const name = count === 1 ? stem : `${stem}${count}`;
      if (!words.has(name) && !taken.has(name)) return (taken.add(name), name);
    }
  }

  get canDeclare(): boolean {
    const { conditions, anchor } = this.draft.placement;
    return conditions.length === 0 && anchor.start <= this.repair.at.start && this.draft.isWritten(this.repair.at);
  }

  private guardType({ subject, type, label, replaces, at }: Of<'type'>): void {
    const value = typeof subject === 'string' ? subject : this.repeat(subject);
    const { unit, routine } = this.site;
    const rest = unit.expanded.text.slice(at.end, routine.end).replace(/\s+/g, '');
    const holder = this.holderOf(replaces) ?? value;
    const isTestedLater = [value, holder].some((each) =>
      ['->', '.'].some((dot) =>
        new RegExp(
          `(?<![\\w.>])${(each + dot).replace(/\W/g, '\\$&')}Is(Undefined|Null|NullOrUndefined|${type})\\(`,
        ).test(rest),
      ),
    );
    if (isTestedLater) throw new LeftAlone('the function tests the value later, so other types may be valid');
    if (this.safeApi && replaces && checkedCast(this, replaces, value, type)) return;
    const test = this.speech.typeTest(value, type);
    this.draft.before(
      this.guard(
        test,
        `!${test}`,
        `${capitalized(label)} must be ${described(/Int(eger|32)$|Uint32$/.test(type) ? 'Number' : type)}`,
      ),
    );
  }

  /** The variable that the statement stores the expression in, if that is all it does. */
  private holderOf(node: Expression | undefined): string | undefined {
    const { anchor } = this.draft.placement;
    if (!this.draft.isWritten(anchor)) return undefined;
    if (anchor.kind === 'declare' && anchor.variables.length === 1 && anchor.variables[0]!.value === node)
      return anchor.variables[0]!.name;
    const assignment = anchor.kind === 'evaluate' && anchor.value.kind === 'assign' ? anchor.value : undefined;
    return assignment?.operator === '=' && assignment.right === node && assignment.left.kind === 'name'
      ? assignment.left.name
      : undefined;
  }

  private softenAssertion({ at, isStatus, label, expected }: Of<'assertion'>): void {
    const { draft } = this;
    const test = at.args[0]!;
    const message = isStatus
      ? statusMessage(label, expected)
      : `Expected ${draft
          .code(test)
          .replace(/\s+/g, ' ')
          .replace(/[^ -~]|\?/g, '.')}`;
    if (this.isWholeStatement(at)) return draft.instead(this.guard(draft.code(test), draft.negated(test), message));
    this.repeat(test);
    draft.before(this.guard(draft.code(test), draft.negated(test), message));
  }

  private checkResult({ at, risk, unwrappedBy }: Of<'result'>): void {
    const { draft, speech } = this;
    const isEmpty = risk.style === 'Maybe' ? 'IsNothing()' : 'IsEmpty()';
    const holder = unwrappedBy ? undefined : this.holderOf(at);
    if (risk.style === 'null pointer') {
      if (!holder) throw new LeftAlone('the Utf8Value is a temporary; give it a name first');
      return draft.after(
        this.guard(
          `*${holder} != nullptr`,
          `*${holder} == nullptr`,
          `${capitalized(risk.origin.label)} cannot be converted to a string`,
        ),
      );
    }
    if (risk.cause === 'a long result') return this.checkLongResult(at);
    if (at.kind === 'name')
      return draft.before([
        `if (${[...this.conditions, `${this.early(at)}.${isEmpty}`].join(' && ')}) ${speech.leave}`,
      ]);
    const call = this.hoisted(at);
    if (this.safeApi && this.isWholeStatement(unwrappedBy) && checkedSet(this, risk.site.node)) return;
    if (unwrappedBy && this.isWholeStatement(unwrappedBy))
      return draft.instead([`if (${call}.${isEmpty}) ${speech.leave}`]);
    if (this.safeApi && unwrappedBy && at === risk.site.node && checkedResult(this, unwrappedBy, risk.site.node))
      return;
    if (holder) return draft.after([`if (${holder}.IsEmpty()) ${speech.leave}`]);
    draft.replace(at, this.declareChecked(stemFor(risk, unwrappedBy), call, isEmpty));
  }

  /** V8 throws nothing when a string is too long, so a bare return would look like success. */
  private checkLongResult(at: Expression): void {
    const call = this.hoisted(at);
    const name = at.kind === 'name' ? call : this.freshName('maybeString');
    const refusal = this.speech.refuse('The result is too long for a string', 'RangeError');
    const guard = [`if (${name}.IsEmpty()) {`, ...refusal.map((line) => `\t${line}`), '}'];
    if (at.kind === 'name') return this.draft.before(guard);
    this.draft.before([`auto ${name} = ${call};`, ...guard], { declares: true });
    this.draft.replace(at, name);
  }

  private hoisted(node: Expression): string {
    if (this.draft.placement.conditions.length === 0) return this.early(node);
    throw new LeftAlone('it runs only under a condition inside its statement; split the statement first');
  }

  private declareChecked(stem: string, call: string, isEmpty: string): string {
    const name = this.freshName(stem);
    this.draft.before([`auto ${name} = ${call};`, `if (${name}.${isEmpty}) ${this.speech.leave}`], { declares: true });
    return name;
  }

  private addContext({ at, risk }: Of<'contextless'>): void {
    const written = this.hoisted(at);
    const call = written.replace(/\(\s*\)$/, `(${this.speech.env}->GetCurrentContext())`);
    if (call === written) throw new LeftAlone('its parentheses hold something other than a context');
    this.draft.replace(at, `${this.declareChecked(stemFor(risk, at), call, 'IsNothing()')}.FromJust()`);
  }

  private checkDiscarded({ at, risk }: Of<'discarded'>): void {
    const { draft, speech } = this;
    const holder = risk.style === 'status' ? this.holderOf(at) : undefined;
    if (!holder && !this.isWholeStatement(at))
      throw new LeftAlone('the call is part of a larger statement or of a macro');
    const call = holder ?? draft.code(at);
    if (risk.style === 'status') {
      const lines = this.guard(
        `${call} == napi_ok`,
        `${call} != napi_ok`,
        statusMessage(risk.origin.label, expectedBy.get(risk)),
      );
      return holder ? draft.after(lines) : draft.instead(lines);
    }
    if (this.safeApi && checkedSet(this, at)) return;
    draft.instead([`if (${risk.style === 'Maybe' ? `${call}.IsNothing()` : `!${call}`}) ${speech.leave}`]);
  }
}

function stemFor({ site: { node } }: Risk, unwrappedBy: Call | undefined): string {
  const target =
    /(\w+?)(_t)?$/.exec(node.typeArgument)?.[1] ?? /^To(\w+)|^(\w+)Value$/.exec(node.name)?.slice(1).join('');
  const noun = target ?? (node.name === 'Get' ? 'Property' : 'Result');
  return `${unwrappedBy ? 'maybe' : 'checked'}${capitalized(noun)}`;
}
