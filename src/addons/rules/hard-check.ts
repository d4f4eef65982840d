import { expectedBy } from '../api/node-api.js';
import { triggerOf } from '../flow/call-shape.js';
import { evaluate } from '../flow/expressions.js';
import type { Run } from '../flow/run.js';
import { newValue, NO, type Value } from '../flow/value.js';
import { ASSERTION } from '../syntax/macros.js';
import type { Call } from '../syntax/tree.js';
import { capitalized } from './defect.js';
import { reportFailureAfterThrow } from './throw-without-return.js';

export const isAssertion = ({ name, receiver, args }: Call): boolean =>
  (name === ASSERTION || name === 'assert') && !receiver && args.length > 0;

export function checkAssertion(run: Run, node: Call): Value {
  if (node.name === 'assert' && run.context.program.defines('NDEBUG')) return newValue();
  const condition = evaluate(run, node.args[0]!);
  if (condition.constant === 0) return checkAbort(run, node);
  if (condition.origin && condition.kind !== 'pointer' && run.state?.canAssume(condition.whenFalse)) {
    const risk = run.risks.findLast((each) => condition.whenFalse?.get(each.succeeded) === NO);
    const { label } = condition.origin;
    const isStatus = condition.isStatus === true;
    if (risk?.cause === 'an earlier throw')
      reportFailureAfterThrow(run, risk, true, 'an assertion then aborts the process');
    else
      run.report({
        rule: isStatus ? 'assert-on-status' : 'hard-check',
        severity: condition.repeated ? 'warning' : 'error',
        site: run.site(node),
        origin: condition.origin,
        fromJson: risk?.fromJson ?? true,
        trigger: triggerOf(run, condition.origin, condition.whenFalse, risk?.twist),
        message: risk
          ? `${risk.site.node.name} fails if ${label} is ${risk.example}, and this check then aborts the process.`
          : `${capitalized(label)} can fail this check, which aborts the process.`,
        fix: 'Test the same condition with an if, throw a TypeError and return.',
        repair: { kind: 'assertion', at: node, isStatus, label, expected: risk && expectedBy.get(risk) },
      });
  }
  run.state = run.state?.assume(condition.whenTrue);
  return newValue();
}

/** An abort, or an assert that always fails, is a hard check of the branch that it is in. */
export function checkAbort(run: Run, node: Call): Value {
  const condition = run.frame.conditions.at(-1);
  if (condition?.origin && condition.kind !== 'js') {
    run.report({
      rule: condition.isStatus ? 'assert-on-status' : 'hard-check',
      severity: condition.repeated || condition.kind === 'number' ? 'warning' : 'error',
      site: run.site(node),
      origin: condition.origin,
      fromJson: true,
      trigger: triggerOf(run, condition.origin),
      message: `${capitalized(condition.origin.label)} can lead into this branch, which aborts the process.`,
      fix: 'Throw a TypeError here and return.',
    });
  }
  run.state = undefined;
  return newValue();
}
