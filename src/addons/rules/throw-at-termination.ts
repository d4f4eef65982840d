// Nothing can be thrown in a Worker that is being terminated, and node-addon-api aborts the process when a throw fails.
// One definition cures a whole addon, so an addon gets one finding, at a place where a call can last long enough.
import type { Run } from '../flow/run.js';
import type { Node } from '../syntax/tree.js';
import type { Defect } from './defect.js';

const CURE = 'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS';

function report(run: Run, node: Node, when: string): void {
  if (run.frame.unit.dialect !== 'node-addon-api' || run.context.program.defines(CURE)) return;
  run.report({
    rule: 'throw-at-termination',
    severity: 'warning',
    site: run.site(node),
    message: `If this runs in a Worker that is terminated ${when}, the error cannot be thrown and node-addon-api aborts the whole process.`,
    fix: `Add ${CURE} to the defines in binding.gyp, which covers every throw in the addon.`,
  });
}

export const noteCallIntoJavaScript = (run: Run, node: Node): void => report(run, node, 'before this call returns');

export function noteThrowAfterWork(run: Run, node: Node): void {
  if (run.mayHave(run.worked)) report(run, node, 'during the work before this throw');
}

/** Keeps the first of these findings, by file and place, and all others. */
export function withOneTermination<T extends Defect>(defects: T[]): T[] {
  const [first] = defects
    .filter(({ rule }) => rule === 'throw-at-termination')
    .sort(
      ({ site: a }, { site: b }) =>
        a.unit.source.path.localeCompare(b.unit.source.path, 'en') || a.node.start - b.node.start,
    );
  return defects.filter((defect) => defect.rule !== 'throw-at-termination' || defect === first);
}
