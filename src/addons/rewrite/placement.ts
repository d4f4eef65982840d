// Where a guard can stand so that it runs exactly when the code it protects would.
import type { Unit } from '../project/program.js';
import {
  childrenOf,
  descendants,
  type Expression,
  namesIn,
  type Node,
  pathTo,
  type Routine,
  type Statement,
  ungrouped,
} from '../syntax/tree.js';

/** Why a defect is left as it is, as the end of a sentence. */
export class LeftAlone extends Error {}

export interface Placement {
  /** The statement that the guard goes before. */
  anchor: Statement;
  /** From the function's body down to the anchor's parent. */
  ancestors: Node[];
  /** What has to hold inside the anchor for the defect to be reached. */
  conditions: { test: Expression; holds: boolean }[];
  /** What runs after the guard and before the defect: the earlier statements of a macro. */
  before: Node[];
  /** The variables that are declared or set in between. */
  changed: Set<string>;
}

const STATEMENTS = new Set(['declare', 'evaluate', 'if', 'loop', 'switch', 'return', 'throw', 'block']);
const READS_ONLY =
  /^(Is\w+|As|Cast|(Byte)?Length|This|Holder|HasInstance|InternalFieldCount|Value|Type|length|size|empty|ToLocalChecked|FromJust)$/;

/** Whether evaluating it one more time changes nothing. */
export const isRepeatable = (node: Node): boolean =>
  descendants(node).every((each) =>
    each.kind === 'call'
      ? READS_ONLY.test(each.name)
      : each.kind === 'unary'
        ? !/\+\+|--/.test(each.operator)
        : each.kind !== 'assign' && each.kind !== 'lambda',
  );

export const canLeave = (node: Node): boolean =>
  descendants(node).some(({ kind }) => ['return', 'goto', 'break', 'continue', 'throw', 'label'].includes(kind));

/** The variables that a piece of code declares, assigns or passes the address of. */
export function variablesSetIn(node: Node): string[] {
  return descendants(node).flatMap((each) => {
    if (each.kind === 'declare') return each.variables.map(({ name }) => name);
    if (each.kind === 'assign') return namesIn(each.left).slice(0, 1);
    return each.kind === 'unary' && /&|\+\+|--/.test(each.operator) ? namesIn(each.operand).slice(0, 1) : [];
  });
}

export function place({ expanded }: Unit, routine: Routine, at: Node): Placement {
  const path = pathTo(routine.body, at);
  if (!path) throw new LeftAlone('it is not in a statement that a guard can precede');
  const macroOf = (node: Node): unknown => expanded.tokenAt(node.start).invocation;
  const depth = path.findLastIndex(
    (node, index) =>
      index > 0 && STATEMENTS.has(node.kind) && (!macroOf(node) || macroOf(node) !== macroOf(path[index - 1]!)),
  );
  if (depth < 0)
    throw new LeftAlone(`its whole function comes from the macro ${expanded.tokenAt(at.start).invocation?.name}`);
  const [anchor, parent] = [path[depth] as Statement, path[depth - 1]!];
  if (parent === routine.body && anchor.kind === 'evaluate' && expanded.text[parent.start] !== '{') {
    throw new LeftAlone("it is in a constructor's initializer list");
  }
  // The first clause of a for or an if runs once, before the rest: the guard goes before the whole statement.
  if ((parent.kind === 'loop' || parent.kind === 'if') && parent.setup === anchor) {
    return {
      anchor: parent,
      ancestors: path.slice(0, depth - 1),
      conditions: [],
      before: [],
      changed: earlierVariables(anchor, at),
    };
  }

  const siblings = childrenOf(parent);
  const before = macroOf(anchor)
    ? siblings.slice(0, siblings.indexOf(anchor)).filter((each) => macroOf(each) === macroOf(anchor))
    : [];
  const placement: Placement = { anchor, ancestors: path.slice(0, depth), conditions: [], before, changed: new Set() };
  for (let index = depth; index + 1 < path.length; index++) descend(placement, path[index]!, path[index + 1]!);
  for (const name of before.flatMap(variablesSetIn)) placement.changed.add(name);
  if (before.some(canLeave))
    throw new LeftAlone(`it is inside the macro ${expanded.tokenAt(at.start).invocation?.name}, after a way out of it`);
  return placement;
}

function earlierVariables(node: Node, at: Node): Set<string> {
  const earlier = node.kind === 'declare' ? node.variables.filter(({ value }) => value && value.end <= at.start) : [];
  return new Set(earlier.map(({ name }) => name));
}

function descend({ conditions, before, changed }: Placement, node: Node, next: Node): void {
  if (node.kind === 'binary' && next === node.right && (node.operator === '&&' || node.operator === '||')) {
    conditions.push({ test: node.left, holds: node.operator === '&&' });
  } else if (node.kind === 'if' || node.kind === 'choice') {
    if (node.kind === 'if' && node.setup && next !== node.setup) before.push(node.setup);
    if (next === node.yes || next === node.no) conditions.push({ test: node.test, holds: next === node.yes });
  } else if (node.kind === 'block' || node.kind === 'list') {
    before.push(...childrenOf(node).slice(0, childrenOf(node).indexOf(next)));
  } else if (node.kind === 'loop') {
    const runsOnce = node.testsLast && node.test && ungrouped(node.test).kind === 'literal';
    if (!runsOnce) throw new LeftAlone('it is in the head of a loop, or in a loop inside a macro');
  } else if (node.kind === 'case' || node.kind === 'try' || node.kind === 'label') {
    throw new LeftAlone('it is in a branch inside a macro');
  }
  for (const name of earlierVariables(node, next)) changed.add(name);
}
