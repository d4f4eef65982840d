import { isLibraryCall } from '../flow/calls.js';
import { type Trigger, triggerOf } from '../flow/call-shape.js';
import type { Run } from '../flow/run.js';
import { newValue, type Risk, type Site, type Value } from '../flow/value.js';
import type { Call, Expression } from '../syntax/tree.js';
import type { Defect, Repair } from './defect.js';
import { reportFailureAfterThrow } from './throw-without-return.js';
import type { Usage } from './use.js';

const READS_TEXT = /^(string|str[a-z]+|memcpy|append|assign|atoi)$/;

/** What makes the call fail, if it can have failed on this path. From here on it has not, so that one bug gives one finding. */
export function settle(run: Run, { succeeded, origin, twist }: Risk): Trigger | undefined {
  if (!run.state?.canAssume(succeeded.whenFalse)) return undefined;
  const trigger = triggerOf(run, origin, succeeded.whenFalse, twist);
  if (run.state.canAssume(succeeded.whenTrue)) run.state = run.state.assume(succeeded.whenTrue);
  return trigger;
}

function report(
  run: Run,
  risk: Risk,
  site: Site,
  certain: boolean,
  consequence: string,
  rest: Pick<Defect, 'fix' | 'repair' | 'trigger'>,
): void {
  if (risk.cause === 'an earlier throw') return reportFailureAfterThrow(run, risk, certain, consequence);
  run.report({
    rule: 'unchecked-conversion',
    severity: certain && risk.fatal ? 'error' : 'warning',
    site,
    origin: risk.origin,
    fromJson: risk.fromJson,
    message: `${risk.site.node.scope === 'Nan' ? 'Nan::' : ''}${risk.site.node.name} throws if ${risk.origin.label} is ${risk.example}, and ${consequence}.`,
    ...rest,
  });
}

const earlyReturn = (risk: Risk, { node }: Site<Call>): Pick<Defect, 'fix' | 'repair'> => ({
  fix: `Return early if the result ${risk.style === 'Maybe' ? 'IsNothing()' : 'IsEmpty()'}; the exception is already pending.`,
  repair: { kind: 'result', at: node.receiver!, risk, unwrappedBy: node } satisfies Repair,
});

/** Where each zero that stands for a failed conversion was unwrapped. */
const unwrappedAt = new WeakMap<Risk, Site<Call>>();

/** `ToLocalChecked`, `FromJust` and their like abort on an empty result, except on NAN's own Maybe. Gives the content. */
export function checkResult(run: Run, risk: Risk, node: Call, content: Value): Value {
  const site = run.site(node);
  if (risk.givesZero) {
    unwrappedAt.set(risk, site);
    return newValue({ ...content, risk });
  }
  const trigger = settle(run, risk);
  if (trigger && risk.cause === 'a long result') {
    run.report({
      ...earlyReturn(risk, site),
      rule: 'oversized-result',
      severity: risk.fatal ? 'error' : 'warning',
      site,
      origin: risk.origin,
      fromJson: true,
      message: `This text grows with ${risk.origin.label}. Past V8's limit of 512 MB there is no string, and ${node.name} aborts the process.`,
      fix: 'Throw a RangeError and return if the result IsEmpty().',
    });
  } else if (trigger)
    report(run, risk, site, true, `${node.name} then aborts the process`, { ...earlyReturn(risk, site), trigger });
  return content;
}

/** The zero that NAN gives for a failed conversion does harm only where a library acts on it. */
export function checkMadeUp(run: Run, risk: Risk, node: Expression, usage: Usage): void {
  const site = unwrappedAt.get(risk);
  if (!site || usage !== 'passed' || node.kind !== 'call' || !isLibraryCall(run, node) || !settle(run, risk)) return;
  report(run, risk, site, false, `${node.name} then runs with 0 in its place`, earlyReturn(risk, site));
}

export function reportUncheckedSet(run: Run, risk: Risk, unwrappedBy: Call): void {
  const site = run.site(unwrappedBy);
  if (settle(run, risk)) report(run, risk, site, false, 'the function then carries on', earlyReturn(risk, site));
}

/** The empty handle or null pointer that a failed call leaves is used like a real one. */
export function checkHandle(run: Run, risk: Risk, node: Expression, usage: Usage): void {
  const isPointer = risk.style === 'null pointer';
  const isSure = usage !== 'passed' || (isPointer && node.kind === 'call' && READS_TEXT.test(node.name));
  // Node-API fails cleanly when it is passed an empty value.
  const trigger = (isSure || run.frame.unit.dialect !== 'node-addon-api') && settle(run, risk);
  if (!trigger) return;
  const consequence = isPointer
    ? 'its text is then a null pointer'
    : 'its empty result is then used, which ends the process';
  const fix = isPointer
    ? 'Return early if the text is null, or check IsString() first.'
    : 'Return early if the result IsEmpty(); the exception is already pending.';
  report(run, risk, risk.site, isSure, consequence, {
    fix,
    trigger,
    repair: { kind: 'result', at: risk.site.node, risk },
  });
}
