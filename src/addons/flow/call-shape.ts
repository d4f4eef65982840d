// Describes the arguments that lead to a place in a binding, so that a call can be written down which gets there.
import { NULLISH } from './js-types.js';
import type { Run } from './run.js';
import { type ArgumentPath, type Facts, NO, type Origin, type Twist, type Value, YES } from './value.js';

/** A bound on a number: it is less than, greater than or equal to `constant`, or with `holds` false it is not. */
export interface Limit {
  operator: '<' | '>' | '==';
  constant: number;
  holds: boolean;
}

/** A comparison in the binding. `flag` is its answer. */
export interface Comparison extends Omit<Limit, 'holds'> {
  path: ArgumentPath;
  flag: Value;
}

/** What one place in the arguments has to be. */
export interface Demand {
  path: ArgumentPath;
  types?: number;
  limit?: Limit;
  twist?: Twist;
}

export type CallShape = Demand[];

/** The arguments that bring a defect about. `culprit` is the one that is at fault. */
export interface Trigger {
  shape: CallShape;
  culprit?: ArgumentPath;
  /** Set if another argument may have to be a certain word, which the shape does not give. */
  needsWord?: boolean;
  twist?: Twist;
}

/** A function that reads more than this is not worth describing in full. */
const MOST_DEMANDS = 64;

export function shapeOf(run: Run, facts?: Facts | null): CallShape {
  const casesOf = (value: Value): number => run.state!.cases(value) & (facts?.get(value) ?? ~0);
  const shape: CallShape = run.inputs
    .slice(-MOST_DEMANDS)
    .filter((value) => casesOf(value) !== value.possible)
    .map((value) => ({ path: value.origin.path!, types: casesOf(value) }));
  for (const { path, flag, operator, constant } of run.comparisons.slice(-MOST_DEMANDS)) {
    const answer = casesOf(flag);
    if (answer === YES || answer === NO) shape.push({ path, limit: { operator, constant, holds: answer === YES } });
  }
  return shape;
}

/** The arguments that get to where the run is now, and that make `facts` true there. */
export function triggerOf(run: Run, origin: Origin | undefined, facts?: Facts | null, twist?: Twist): Trigger {
  const [shape, culprit] = [shapeOf(run, facts), origin?.path];
  const needsWord = culprit && run.spelled.some((path) => !startsWith(culprit, path));
  if (twist !== 'null' || !culprit) return { shape, culprit, twist, needsWord };
  // The run has taken the culprit for an object since it was first used as one.
  const others = shape.filter(({ path }) => !startsWith(path, culprit));
  return { shape: [...others, { path: culprit, types: NULLISH }], culprit, needsWord };
}

export const startsWith = (path: ArgumentPath, start: ArgumentPath): boolean =>
  start.every((key, index) => path[index] === key);
