// What the checker knows of a C++ value in place of its contents: where it came from, and which cases are still
// possible for it, such as the JavaScript types that it may have or whether a call succeeded.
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

/** A place in a call's arguments: `[1, 'size']` is `arguments[1].size`, and `['length']` is their number. */
export type ArgumentPath = readonly (string | number)[];

/** Where a JavaScript value came from, in words for the report. */
export interface Origin {
  label: string;
  path?: ArgumentPath;
  /** The receiver, whose class V8 usually checks, the result of a function that the addon may own, or a member. */
  trust?: 'receiver' | 'doubtful' | 'stored';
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
  /** What the input needs, beyond its type, for the call to fail. */
  twist?: Twist;
  /** Set where the failure is not an exception that the call itself raises. */
  cause?: 'an earlier throw' | 'a long result';
  /** Whether unwrapping the failed result gives zero, as NAN's own Maybe does, where V8's aborts. */
  givesZero?: boolean;
}

/** An object that no conversion accepts, an accessor or function that throws, null, or this very number. */
export type Twist = 'unconvertible' | 'throwing' | 'null' | number;

/** C++ text that JavaScript had a part in. `outgrows` says how sure it is that it can pass V8's limit for a string. */
export interface Text {
  origin: Origin;
  outgrows?: 'perhaps' | 'surely';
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
  /** The name of a constant whose value is not known, such as `napi_string` or a member of an enum. */
  symbol?: string;
  /** The text of a string literal. */
  literal?: string;
  /** For the number of arguments: a value whose case `1 << n` is that there are n. */
  count?: Value;
  /** What follows from its being true or false. Null where it cannot be. */
  whenTrue?: Facts | null;
  whenFalse?: Facts | null;
  /** For a value that differs by path: what it is on each. */
  cases?: { value: Value; facts: Facts }[];
  /** js, typeOf: whose type it has. maybe: its content. pointer: the event of its memory being exposed to JavaScript. */
  inner?: Value;
  /** js: a value and what ToObject made of it. Where either is known to be some kind of object, so is the other. */
  twin?: Value;
  cast?: Cast;
  risk?: Risk;
  /** number: the numbers whose bounds it depends on, and the reads from JavaScript that it derives from. */
  roots?: Value[];
  reads?: Value[];
  unsigned?: boolean;
  /** number: YES on the paths that have ruled out zero. */
  nonzero?: Value;
  /** number: as JavaScript passed it, with no arithmetic since. */
  exact?: boolean;
  text?: Text;
  /** Set for the size of a text. */
  measuresText?: boolean;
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
  /** What follows from one answer to this condition, on the paths where `holds` is YES. */
  implies?: { holds: Value; answer: number; facts: Facts }[];
  /** A variable that has been declared and not yet set. */
  unset?: boolean;
}

/** A handle to a value that JavaScript chose. */
export type JsValue = Value & { origin: Origin };

let nextId = 0;

/** Every field is spelled out, since objects of a single shape are several times faster to read. */
export function newValue(fields: Partial<Value> = {}): Value {
  return {
    id: nextId++,
    kind: fields.kind ?? 'other',
    possible: fields.possible ?? NO | YES,
    origin: fields.origin,
    constant: fields.constant,
    symbol: fields.symbol,
    literal: fields.literal,
    count: fields.count,
    whenTrue: fields.whenTrue,
    whenFalse: fields.whenFalse,
    cases: fields.cases,
    inner: fields.inner,
    cast: fields.cast,
    risk: fields.risk,
    roots: fields.roots,
    reads: fields.reads,
    unsigned: fields.unsigned,
    nonzero: fields.nonzero,
    exact: fields.exact,
    text: fields.text,
    measuresText: fields.measuresText,
    unordered: fields.unordered,
    repeated: fields.repeated,
    sizedBy: fields.sizedBy,
    variable: fields.variable,
    isStatus: fields.isStatus,
    unset: fields.unset,
    twin: undefined,
    implies: undefined,
  };
}

export const NOTHING: Facts = new Map();
export const fact = (value: Value, cases: number): Facts => new Map([[value, cases]]);

export const constant = (number: number): Value =>
  newValue({ constant: number, whenTrue: number ? NOTHING : null, whenFalse: number ? null : NOTHING });

export const [FALSE, TRUE] = [constant(0), constant(1)];

/** A condition that later tests of the same object will remember. */
export const newFlag = (fields?: Partial<Value>): Value => asCondition(newValue(fields));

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
  if (!a?.size || !b?.size) return a?.size ? a : (b ?? NOTHING);
  const merged = new Map(a);
  for (const [value, cases] of b) {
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
  if (rest.length === 1) {
    noteImplication(common, first, rest[0]!);
    noteImplication(common, rest[0]!, first);
  }
  return common;
}

const MOST_IMPLICATIONS = 16;

/** After `if (given && !isArray) return;` the value is an array wherever `given` is tested again and is true. */
export function noteImplication(common: Map<Value, number>, own: Facts, other: Facts): void {
  if (own.size < 2) return;
  for (const [flag, answer] of own) {
    const isOpposed = flag.kind === 'other' && ((other.get(flag) ?? answer) & answer) === 0;
    if (!isOpposed || (flag.implies ??= []).length >= MOST_IMPLICATIONS) continue;
    const holds = newValue();
    flag.implies.push({ holds, answer, facts: own });
    common.set(holds, YES);
  }
}

/** Lets a condition that the checker knows nothing about at least agree with itself. */
export function asCondition(value: Value): Value {
  if (value.kind !== 'other' || value.whenTrue !== undefined || value.whenFalse !== undefined) return value;
  return Object.assign(value, { whenTrue: fact(value, YES), whenFalse: fact(value, NO) });
}
