import { triggerOf } from '../flow/call-shape.js';
import type { Run } from '../flow/run.js';
import { TOO_HIGH, TOO_LOW, type Value } from '../flow/value.js';
import type { Expression } from '../syntax/tree.js';
import { capitalized } from './defect.js';

type Role = 'an index' | 'an offset' | 'a length' | 'the size of a stack array' | 'the size of an allocation';

/** Far past the end of any buffer, and still a 32-bit integer. */
export const HUGE = 2e9;

/** Whether no code has had the chance to refuse the number. */
export const isUntested = (run: Run, { reads = [] }: Value): boolean =>
  reads.length > 0 && !reads.some((read) => run.compared.has(String(read.id)) || run.handedOver.has(read));

/** `memory` is what the number measures or indexes. */
export function checkNumber(run: Run, number: Value, node: Expression, role: Role, memory: Value[]): void {
  if (number.kind !== 'number' || !run.state || !number.origin) return;
  // A size that an object stores is nearly always that of memory that it also stores.
  if (number.origin.trust === 'stored') return;
  const { roots = [], reads = [] } = number;
  if (roots.some((root) => run.vouched.has(root))) return;
  const isOwnSize = memory.some(({ sizedBy }) => sizedBy?.some((read) => reads.includes(read)));
  if (isOwnSize && !memory.some(({ kind }) => kind === 'pointer')) return;

  const bounds = run.state.boundsOf(number);
  const isBackwards = number.unordered === true && role !== 'an offset' && role !== 'an index';
  if (!isBackwards && !(bounds & (TOO_LOW | TOO_HIGH))) return;
  const problem = bounds & TOO_HIGH ? 'has no upper bound' : 'can be negative';
  const mayBeOwnSize = reads.some((read) => run.sizes.has(read)) && !memory.some(({ kind }) => kind === 'pointer');
  const corrupts = role !== 'the size of an allocation' && (isBackwards || (isUntested(run, number) && !mayBeOwnSize));
  run.report({
    rule: 'numeric-range',
    severity: corrupts ? 'error' : 'warning',
    site: run.site(node),
    origin: number.origin,
    fromJson: true,
    trigger: isBackwards ? undefined : triggerOf(run, number.origin, undefined, bounds & TOO_HIGH ? HUGE : -HUGE),
    message: isBackwards
      ? `The difference of two numbers from JavaScript is ${role}, and nothing checks which is the larger.`
      : `${capitalized(number.origin.label)} is used as ${role} and ${problem}.`,
    fix: 'Throw a RangeError and return unless the number lies within the memory that it refers to.',
  });
  for (const root of roots) run.vouched.add(root);
}
