import type { Run } from '../flow/run.js';
import { type Risk, type Site } from '../flow/value.js';
import type { Call, Expression } from '../syntax/tree.js';
import type { Repair } from './defect.js';
import type { Usage } from './use.js';

const READS_TEXT = /^(string|str[a-z]+|memcpy|append|assign|atoi)$/;

/** Whether the call can have failed on this path. From here on it has not, so that one bug gives one finding. */
export function settle(run: Run, risk: Risk): boolean {
  const canHaveFailed = run.state?.canAssume(risk.succeeded.whenFalse) === true;
  if (canHaveFailed)
    run.state = run.state!.canAssume(risk.succeeded.whenTrue) ? run.state!.assume(risk.succeeded.whenTrue) : run.state;
  return canHaveFailed;
}

function report(
  run: Run,
  risk: Risk,
  site: Site,
  certain: boolean,
  consequence: string,
  fix: string,
  repair?: Repair,
): void {
  run.report({
    rule: 'unchecked-conversion',
    severity: certain && risk.fatal ? 'error' : 'warning',
    site,
    origin: risk.origin,
    fromJson: risk.fromJson,
    message: `${risk.site.node.scope === 'Nan' ? 'Nan::' : ''}${risk.site.node.name} throws if ${risk.origin.label} is ${risk.example}, and ${consequence}.`,
    fix,
    repair,
  });
}

/** `ToLocalChecked`, `FromJust` and their like abort on an empty result. */
export function checkResult(run: Run, risk: Risk, node: Call): void {
  if (!settle(run, risk)) return;
  const fix = `Return early if the result ${risk.style === 'Maybe' ? 'IsNothing()' : 'IsEmpty()'}; the exception is already pending.`;
  const repair: Repair = { kind: 'result', at: node.receiver!, risk, unwrappedBy: node };
  report(run, risk, run.site(node), true, `${node.name} then aborts the process`, fix, repair);
}

/** The empty handle or null pointer that a failed call leaves is used like a real one. */
export function checkHandle(run: Run, risk: Risk, node: Expression, usage: Usage): void {
  const isPointer = risk.style === 'null pointer';
  const isSure = usage !== 'passed' || (isPointer && node.kind === 'call' && READS_TEXT.test(node.name));
  // Node-API fails cleanly when it is passed an empty value.
  if ((!isSure && run.frame.unit.dialect === 'node-addon-api') || !settle(run, risk)) return;
  const consequence = isPointer
    ? 'its text is then a null pointer'
    : 'its empty result is then used, which ends the process';
  const fix = isPointer
    ? 'Return early if the text is null, or check IsString() first.'
    : 'Return early if the result IsEmpty(); the exception is already pending.';
  report(run, risk, risk.site, isSure, consequence, fix, { kind: 'result', at: risk.site.node, risk });
}
