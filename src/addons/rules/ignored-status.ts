import type { Run } from '../flow/run.js';
import type { Risk } from '../flow/value.js';
import { reportFailureAfterThrow } from './throw-without-return.js';
import { settle } from './unchecked-conversion.js';
import type { Usage } from './use.js';

/** What a Node-API call should have written is used, on a path where the call may have failed. */
export function checkOutput(run: Run, risk: Risk, usage: Usage): void {
  // Node-API fails in turn when it is passed such an output, since the error is still pending.
  if (risk.cause === 'an earlier throw' && usage === 'any value') return;
  // Comparing garbage corrupts nothing, so a later use may still turn this warning into an error.
  const isHarmful = usage !== 'compared';
  const trigger = isHarmful ? settle(run, risk) : run.state!.canAssume(risk.succeeded.whenFalse) && { shape: [] };
  if (!trigger) return;
  if (risk.cause === 'an earlier throw')
    return reportFailureAfterThrow(run, risk, risk.fatal && isHarmful, 'its output is then used');
  const { node } = risk.site;
  const left =
    risk.style === 'unwrap' ? 'its result is then a null pointer' : 'its output is then used without having been set';
  run.report({
    rule: 'ignored-status',
    severity: risk.fatal && isHarmful ? 'error' : 'warning',
    site: risk.site,
    origin: risk.origin,
    fromJson: risk.fromJson,
    trigger,
    message: `${node.name} fails if ${risk.origin.label} is ${risk.example}, and ${left}.`,
    fix:
      risk.style === 'unwrap'
        ? 'Return early if the result is null.'
        : 'Throw a TypeError and return unless the status is napi_ok.',
    repair: risk.style === 'status' ? { kind: 'discarded', at: node, risk } : undefined,
  });
}
