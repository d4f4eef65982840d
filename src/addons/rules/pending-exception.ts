import type { Run } from '../flow/run.js';
import { NO, type Risk, type Value } from '../flow/value.js';
import { type Expression, ungrouped } from '../syntax/tree.js';
import type { Defect } from './defect.js';
import { reportUncheckedSet } from './unchecked-conversion.js';

function warnOf(run: Run, { site, origin }: Risk, rest: Pick<Defect, 'message' | 'fix' | 'fromJson' | 'repair'>): void {
  run.report({ rule: 'pending-exception', severity: 'warning', site, origin, ...rest });
}

/** A write whose result is dropped: a setter may have thrown, and the function would not know. */
export function checkDiscarded(run: Run, { risk }: Value, statement: Expression): void {
  const node = ungrouped(statement.kind === 'cast' ? statement.operand : statement);
  // NAN's own Maybe does not abort when it is unwrapped, so `Nan::Set(...).Check()` checks nothing either.
  const isUnwrapped = risk?.givesZero && node.kind === 'call' && node.receiver === risk.site.node;
  if (!risk || (risk.site.node !== node && !isUnwrapped) || node.kind !== 'call' || risk.site.node.name !== 'Set')
    return;
  if (run.frame.unit.dialect === 'node-addon-api') return;
  if (isUnwrapped) return reportUncheckedSet(run, risk, node);
  warnOf(run, risk, {
    message: `Set throws if ${risk.origin.label} is ${risk.example}, and the function then carries on.`,
    fix: 'Check the result and return early; the exception is already pending.',
    repair: { kind: 'discarded', at: node, risk },
  });
}

/** V8's older `Int32Value()` and its like give 0 after a throw, with no way to tell. */
export function reportSwallowed(run: Run, risk: Risk): void {
  warnOf(run, risk, {
    fromJson: risk.fromJson,
    message: `${risk.site.node.name} throws if ${risk.origin.label} is ${risk.example}, and the function then carries on with a made-up number.`,
    fix: 'Pass the context, and return early if the result IsNothing().',
    repair: { kind: 'contextless', at: risk.site.node, risk },
  });
}

/** A helper that has seen a call fail returns with the exception still pending. */
export function noteFailedReturn(run: Run): void {
  const { risks, unit } = run.frame;
  if (run.frames.length === 1 || unit.dialect !== 'node-addon-api' || run.context.cppExceptions) return;
  const known = risks.find(({ succeeded, style }) => style === 'empty handle' && run.state?.cases(succeeded) === NO);
  if (!known) return;
  run.pending.risk = known;
  run.happen(run.pending.event);
}

/** Without C++ exceptions, node-addon-api fails every call into JavaScript while one is pending, and aborts on the results. */
export function checkPending(run: Run): void {
  const { risk, event } = run.pending;
  if (!risk || !run.mayHave(event)) return;
  run.state!.facts.delete(event);
  warnOf(run, risk, {
    fromJson: risk.fromJson,
    message: `${risk.site.node.name} runs JavaScript and throws if ${risk.origin.label} is ${risk.example}; the caller then goes on calling into JavaScript with the exception pending.`,
    fix: 'Have the caller return as soon as Env().IsExceptionPending().',
  });
}
