// A loop that steps through memory for as many rounds as JavaScript asks, whatever the size of that memory.
import { triggerOf } from '../flow/call-shape.js';
import { locate } from '../flow/expressions.js';
import type { Run } from '../flow/run.js';
import { TOO_HIGH, type Value } from '../flow/value.js';
import {
  descendants,
  type Expression,
  type Loop,
  namesChangedIn,
  namesIn,
  type Node,
  ungrouped,
} from '../syntax/tree.js';
import { capitalized } from './defect.js';
import { HUGE, isUntested } from './numeric-range.js';

/** The numbers from JavaScript in the variables and plain members that an expression reads. */
const numbersIn = (run: Run, expression: Expression): Value[] =>
  descendants(expression)
    .flatMap((node) =>
      node.kind === 'name' || (node.kind === 'member' && node.object.kind === 'name')
        ? run.read(locate(run, node)!)
        : [],
    )
    .filter((value) => value.kind === 'number');

/** The number from JavaScript, with no upper bound, that is all the loop's test looks at. */
export function countIn(run: Run, { test }: Loop): Value | undefined {
  if (!test || !run.state) return undefined;
  if (descendants(test).some((node) => node.kind === 'binary' && node.operator === '&&')) return undefined;
  const numbers = numbersIn(run, test);
  // With two numbers, as in `at < length`, the other may be the true bound.
  const [count] = numbers;
  const isUnbounded = numbers.length === 1 && (run.state.boundsOf(count!) & TOO_HIGH) !== 0;
  if (!isUnbounded || count!.roots!.some((root) => run.vouched.has(root))) return undefined;
  const compared = ungrouped(test);
  if (compared.kind !== 'binary') return count;
  // A number on the lesser side is where the loop starts, and a greater one makes it shorter.
  const lesser =
    compared.operator[0] === '<' ? compared.left : compared.operator[0] === '>' ? compared.right : undefined;
  return lesser && numbersIn(run, lesser).includes(count!) ? undefined : count;
}

/** The variable whose memory the node reads or writes, at a place that moves with each round. */
function walkedBy(node: Node, moving: Set<string>): string | undefined {
  const moves = (part: Expression): boolean =>
    namesIn(part).some((name) => moving.has(name)) &&
    !descendants(part).some(
      (each) => each.kind === 'index' || (each.kind === 'binary' && /^[%&]$/.test(each.operator)),
    );
  if (node.kind === 'index' && (node.object.kind === 'name' || node.object.kind === 'member'))
    return moving.has(node.object.name) || moves(node.index) ? node.object.name : undefined;
  return node.kind === 'unary' && node.operator === '*' && moves(node.operand) ? namesIn(node.operand)[0] : undefined;
}

/** Whether the size of the memory has nothing to do with the count: a buffer or text from JavaScript, or a fixed array. */
function hasOwnSize(run: Run, name: string): boolean {
  const { kind, text } = run.read(run.keyOf(name));
  return kind === 'pointer' || text !== undefined || run.frame.locals.get(name)?.length?.kind === 'literal';
}

export function checkWalk(run: Run, loop: Loop, count: Value): void {
  const moving = namesChangedIn(loop);
  const parts = descendants(loop.body);
  const watchesPlace = parts.some(
    (node) =>
      (node.kind === 'if' || node.kind === 'choice') && descendants(node.test).some((test) => isBound(test, moving)),
  );
  if (watchesPlace) return;
  const sized = parts.find((node) => hasOwnSize(run, walkedBy(node, moving) ?? ''));
  // Where the data decides the length of each step, no count is right for every content.
  const steps = parts.flatMap((node) =>
    node.kind === 'assign' && node.operator === '+=' && node.left.kind === 'name' ? [node] : [],
  );
  const access =
    sized ??
    steps.flatMap(({ left, right }) => descendants(right).filter((node) => walkedBy(node, new Set(namesIn(left)))))[0];
  if (!access) return;
  const canStopEarly = parts.some(
    ({ kind }) => kind === 'break' || kind === 'return' || kind === 'goto' || kind === 'throw',
  );
  run.report({
    rule: 'numeric-range',
    severity: sized && isUntested(run, count) && !canStopEarly ? 'error' : 'warning',
    site: run.site(access),
    origin: count.origin,
    fromJson: true,
    trigger: triggerOf(run, count.origin, undefined, HUGE),
    message: `${capitalized(count.origin!.label)} counts the steps of a walk through "${walkedBy(access, moving)}", and nothing stops the walk at its end.`,
    fix: 'Compare the position with the size of the memory in each round, or bound the count before the loop.',
  });
  for (const root of count.roots!) run.vouched.add(root);
}

/** Whether the node compares a position, and not the data that is found there. */
function isBound(node: Node, moving: Set<string>): boolean {
  if (node.kind !== 'binary' || !/^([<>]=?|[=!]=)$/.test(node.operator)) return false;
  return [node.left, node.right].some(
    (side) =>
      namesIn(side).some((name) => moving.has(name)) &&
      !descendants(side).some((each) => each.kind === 'index' || (each.kind === 'unary' && each.operator === '*')),
  );
}
