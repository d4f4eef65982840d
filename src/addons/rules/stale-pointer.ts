import type { Run } from '../flow/run.js';
import type { Value } from '../flow/value.js';
import type { Expression } from '../syntax/tree.js';

/** A third case of the event, beside NO and YES: the address was taken on this path, and is still good. */
export const TAKEN = 4;

/** JavaScript can resize or detach any buffer whose address has been taken. */
export function noteJavaScriptRan(run: Run, node: Expression): void {
  run.spend(run.borrowed.size);
  for (const exposed of run.borrowed.keys()) {
    if (!(run.state!.cases(exposed) & TAKEN)) continue;
    if (!run.mayHave(exposed)) run.borrowed.set(exposed, run.site(node));
    run.happen(exposed);
  }
}

export function checkPointer(run: Run, pointer: Value, node: Expression): void {
  const exposed = pointer.inner!;
  const cause = run.borrowed.get(exposed);
  if (!cause || !run.mayHave(exposed)) return;
  run.borrowed.delete(exposed);
  run.report({
    rule: 'stale-pointer',
    // A length that is read afterwards is the new one, and may keep the code within the buffer.
    severity: run.measuredLate.has(pointer.origin!.label) ? 'warning' : 'error',
    site: run.site(node),
    origin: pointer.origin,
    message: `The address of ${pointer.origin!.label} is used after line ${run.lineOf(cause)} ran JavaScript, which can shrink or detach the buffer.`,
    fix: 'Convert and read every other value first, and take the address and the length last.',
  });
}
