import type { Unit } from '../project/program.js';
import type { Call, Expression, Node, Routine } from '../syntax/tree.js';

export interface Site<N extends Node = Node> {
  unit: Unit;
  routine: Routine;
  node: N;
}

/** What is known on a path: for each value, a mask of the cases that are still possible. */
export type Facts = ReadonlyMap<Value, number>;

/** The cases of a yes-or-no value: a comparison, whether a call succeeded, whether something has happened. */
export const [NO, YES] = [1, 2];
/** The cases of a number. */
export const [FITS, TOO_LOW, TOO_HIGH] = [1, 2, 4];

/** Where a JavaScript value came from, in words for the report. */
export interface Origin {
  label: string;
  /** The position of the argument, when the value is the argument itself. */
  argument?: number;
  /** The receiver, whose class V8 usually checks, or the result of a function that the addon may own. */
  trust?: 'receiver' | 'doubtful';
}

/** A call that can fail. `succeeded` is YES on the paths that have checked it. */
export interface Risk {
  succeeded: Value;
  site: Site<Call>;
  origin: Origin;
  /** How the failure shows. */
  style: 'MaybeLocal' | 'Maybe' | 'empty handle' | 'null pointer' | 'status' | 'unwrap';
  /** What JavaScript has to pass. */
  example: string;
  /** Whether JSON alone can bring it about. */
  fromJson: boolean;
  /** Whether using the result after a failure is sure to crash. */
  fatal: boolean;
}

export interface Cast {
  site: Site<Call>;
  operand: Expression;
  type: string;
  /** The frame that made it and how often that frame had branched by then. */
  frame: { branches: number; at?: Node };
  branches: number;
  /** The variable it was stored in. */
  holder?: string;
}

/** A C++ value as the checker sees it. Two reads of the same thing give the same object. */
export interface Value {
  readonly id: number;
  kind: 'other' | 'js' | 'maybe' | 'number' | 'pointer' | 'arguments' | 'address' | 'typeOf' | 'event';
  /** Its cases where no fact narrows them. */
  possible: number;
  /** Set if JavaScript chooses it. */
  origin?: Origin;
  constant?: number;
  /** The name of a constant that is not defined in the addon, such as `napi_string`. */
  symbol?: string;
  /** What follows from its being true or false. Null where it cannot be. */
  whenTrue?: Facts | null;
  whenFalse?: Facts | null;
  /** For a value that differs by path: what it is on each. */
  cases?: { value: Value; facts: Facts }[];
  /** js, typeOf: whose type it has. maybe: its content. pointer: the event of its memory being exposed to JavaScript. */
  inner?: Value;
  cast?: Cast;
  risk?: Risk;
  /** number: the numbers whose bounds it depends on, and the reads from JavaScript that it derives from. */
  roots?: Value[];
  reads?: Value[];
  unsigned?: boolean;
  /** A difference of two numbers from JavaScript that were never compared. */
  unordered?: boolean;
  /** A comparison of numbers that an earlier one may already have settled. */
  repeated?: boolean;
  /** Memory that was allocated with these numbers as its size. */
  sizedBy?: Value[];
  /** address: the variable that it points to. */
  variable?: string;
  /** The status of a Node-API call. */
  isStatus?: boolean;
  /** A variable that has been declared and not yet set. */
  unset?: boolean;
}

let nextId = 0;

export const newValue = (fields: Partial<Omit<Value, 'id'>> = {}): Value => ({
  kind: 'other',
  possible: NO | YES,
  ...fields,
  id: nextId++,
});

export const NOTHING: Facts = new Map();
export const fact = (value: Value, cases: number): Facts => new Map([[value, cases]]);

export const constant = (number: number): Value =>
  newValue({ constant: number, whenTrue: number ? NOTHING : null, whenFalse: number ? null : NOTHING });

export const [FALSE, TRUE] = [constant(0), constant(1)];

/** A condition that later tests of the same object will remember. */
export function newFlag(fields: Partial<Value> = {}): Value {
  const flag = newValue(fields);
  return Object.assign(flag, { whenTrue: fact(flag, YES), whenFalse: fact(flag, NO) });
}

export const negation = ({ whenTrue, whenFalse, origin, repeated, isStatus, constant: known }: Value): Value =>
  known === undefined
    ? newValue({ whenTrue: whenFalse, whenFalse: whenTrue, origin, repeated, isStatus })
    : known
      ? FALSE
      : TRUE;

/** The value whose type facts apply: a cast or a conversion to the same handle shares them. */
export const subjectOf = (value: Value): Value => value.inner ?? value;

export function both(a: Facts | null | undefined, b: Facts | null | undefined): Facts | null {
  if (a === null || b === null) return null;
  const merged = new Map(a);
  for (const [value, cases] of b ?? NOTHING) {
    const left = cases & (merged.get(value) ?? cases);
    if (left === 0 && value.kind !== 'event') return null;
    merged.set(value, left || cases);
  }
  return merged;
}

/** What holds whichever of the alternatives is the case. */
export function either(alternatives: (Facts | null)[]): Facts | null {
  const [first, ...rest] = alternatives.filter((facts) => facts !== null);
  if (!first || rest.length === 0) return first ?? null;
  const common = new Map<Value, number>();
  for (const [value, cases] of first) {
    if (!rest.every((facts) => facts.has(value))) continue;
    common.set(
      value,
      rest.reduce((all, facts) => all | facts.get(value)!, cases),
    );
  }
  return common;
}
