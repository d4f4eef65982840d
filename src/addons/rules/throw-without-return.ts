import type { Run } from '../flow/run.js';
import { newValue, type Value } from '../flow/value.js';
import type { Call, Expression } from '../syntax/tree.js';

/** Throwing a JavaScript error only records it. The C++ function goes on. */
export function noteThrow(run: Run, node: Call): Value {
  run.thrown.site = run.site(node);
  run.happen(run.thrown.event);
  return newValue();
}

/** Called where a value from JavaScript is put to work. */
export function checkThrown(run: Run, node: Expression): void {
  const { site, event } = run.thrown;
  if (!site || !run.mayHave(event)) return;
  run.state!.facts.delete(event);
  const isOwn = run.frames.some(({ routine }) => routine === site.routine);
  run.report({
    rule: 'throw-without-return',
    severity: 'warning',
    site,
    message: `This does not leave the function: line ${run.lineOf(run.site(node))} still runs, with the input that was refused.`,
    fix: isOwn ? 'Return after the throw.' : 'Tell the caller, and have it return.',
    repair: isOwn ? { kind: 'return', at: site.node } : undefined,
  });
}
