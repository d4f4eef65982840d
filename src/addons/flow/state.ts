// What is known at one point of a function: the value of each variable, and what the branches taken so far have ruled
// out. Paths that meet are merged, which loses some detail and keeps their number from doubling at each branch.
import { OBJECTS, Type } from './js-types.js';
import {
  both,
  either,
  fact,
  type Facts,
  FITS,
  newValue,
  NO,
  noteImplication,
  NOTHING,
  subjectOf,
  type Value,
  YES,
} from './value.js';

const MOST_CASES = 12;
export const MOST_ROOTS = 8;

/** The variables and facts of one path, or of several that have met. */
export class State {
  constructor(
    readonly variables = new Map<string, Value>(),
    readonly facts = new Map<Value, number>(),
  ) {}

  get size(): number {
    return this.variables.size + this.facts.size;
  }

  copy(): State {
    return new State(new Map(this.variables), new Map(this.facts));
  }

  cases(value: Value): number {
    return this.facts.get(value) ?? value.possible;
  }

  typesOf(value: Value): number {
    const subject = subjectOf(value);
    const own = this.cases(subject);
    if (!subject.twin) return own;
    // A primitive converts to an ordinary object, so only the other kinds carry over.
    const other = this.cases(subject.twin);
    return other & (~OBJECTS | Type.otherObject) ? own : own & other || own;
  }

  /** The ways in which a number can still be out of bounds. */
  boundsOf({ roots = [] }: Value): number {
    return roots.reduce((all, root) => all | this.cases(root), FITS);
  }

  canAssume(facts: Facts | null | undefined): boolean {
    if (facts === null) return false;
    return [...(facts ?? NOTHING)].every(
      ([value, cases]) => value.kind === 'event' || (this.cases(value) & cases) !== 0,
    );
  }

  /** Narrows this state in place. Gives nothing if the facts cannot hold here. */
  assume(facts: Facts | null | undefined): State | undefined {
    if (facts === null) return undefined;
    for (const [value, cases] of facts ?? NOTHING) {
      const before = this.cases(value);
      const left = before & cases;
      // An event can happen after the facts were noted, so it never rules a path out.
      if (left !== 0) this.facts.set(value, left);
      else if (value.kind !== 'event') return undefined;
      if (left === before || !value.implies) continue;
      for (const { holds, answer, facts: implied } of value.implies) {
        if ((left & ~answer) === 0 && this.cases(holds) === YES && !this.assume(implied)) return undefined;
      }
    }
    return this;
  }
}

export interface Path {
  state: State;
  value: Value;
}

/** Joins paths, and gives the value that each of them carries as one. */
export function joinPaths(paths: Path[]): Path | undefined {
  if (paths.length <= 1) return paths[0];
  const joined = new State();
  for (const { state } of paths) {
    for (const value of state.facts.keys()) {
      if (joined.facts.has(value)) continue;
      joined.facts.set(
        value,
        paths.reduce((all, path) => all | path.state.cases(value), 0),
      );
    }
  }
  // What sets each path apart is kept with the values that differ, so that testing one of them later restores it.
  let differences: Facts[] | undefined;
  const merge = (values: (Value | undefined)[]): Value => {
    const first = values.find((value) => value !== undefined)!;
    if (values.every((value) => value === first || value === undefined)) return first;
    differences ??= paths.map(({ state }) => differenceOf(state, joined));
    return blend(
      values.flatMap((value, at) => (value ? [{ value, state: paths[at]!.state, facts: differences![at]! }] : [])),
    );
  };
  for (const { state } of paths) {
    for (const name of state.variables.keys()) {
      if (state !== paths[0]!.state && joined.variables.has(name)) continue;
      const own = state.variables.get(name)!;
      if (paths.length === 2 && state === paths[0]!.state && paths[1]!.state.variables.get(name) === own) {
        joined.variables.set(name, own);
        continue;
      }
      // A member or global that only some paths set has an unknown value on the others.
      const missing = name.startsWith(':') ? newValue() : undefined;
      joined.variables.set(name, merge(paths.map((path) => path.state.variables.get(name) ?? missing)));
    }
  }
  const value = merge(paths.map((path) => path.value));
  if (paths.length === 2) keepTypeTests(paths[0]!.state, paths[1]!.state, joined);
  for (const [each, cases] of joined.facts) if (cases === each.possible) joined.facts.delete(each);
  return { state: joined, value };
}

function differenceOf(state: State, joined: State): Facts {
  const own = new Map<Value, number>();
  for (const [value, cases] of joined.facts) if (state.cases(value) !== cases) own.set(value, state.cases(value));
  return own;
}

/** After `if (given) { if (!isArray) return; }` the value is an array wherever `given` is tested again and is true. */
function keepTypeTests(a: State, b: State, joined: State): void {
  let losesType = false;
  for (const value of joined.facts.keys()) losesType ||= value.kind === 'js' && a.cases(value) !== b.cases(value);
  if (!losesType) return;
  const [first, second] = [differenceOf(a, joined), differenceOf(b, joined)];
  noteImplication(joined.facts, first, second);
  noteImplication(joined.facts, second, first);
}

const NO_VALUE = newValue();

export const join = (states: (State | undefined)[]): State | undefined =>
  joinPaths(states.flatMap((state) => (state ? [{ state, value: NO_VALUE }] : [])))?.state;

export function truthOf(cases: { value: Value; facts: Facts }[]): Pick<Value, 'whenTrue' | 'whenFalse'> {
  return {
    whenTrue: either(cases.map(({ value, facts }) => both(facts, value.whenTrue))),
    whenFalse: either(cases.map(({ value, facts }) => both(facts, value.whenFalse))),
  };
}

/** One value that stands for several, each judged by the facts of its own path. */
function blend(options: (Path & { facts: Facts })[]): Value {
  const cases = options.map(({ value, facts }) => ({ value, facts }));
  const isOpen = ({ value, state }: Path): boolean =>
    value.risk !== undefined && state.cases(value.risk.succeeded) !== YES;
  const decidedByType = options.every(({ value }) => value.constant !== undefined)
    ? [...options[0]!.facts.keys()].find((value) => value.kind === 'js')?.origin
    : undefined;
  const blended = newValue(truthOf(cases));
  if (cases.length <= MOST_CASES) blended.cases = cases;
  for (const option of options) {
    blended.origin ??= option.value.origin;
    if (isOpen(option)) blended.risk ??= option.value.risk;
    if (option.value.text && !blended.text?.outgrows) blended.text = option.value.text;
    blended.isStatus ||= option.value.isStatus;
    blended.repeated ||= option.value.repeated;
  }
  blended.origin ??= decidedByType;

  const kind = options.find(({ value }) => value.kind !== 'other')?.value.kind;
  const alike = options.filter(({ value }) => value.kind === kind);
  if (kind === 'js') {
    const possible = alike.reduce((all, { value, state }) => all | state.typesOf(value), 0);
    // A cast is settled on its own path; only the ones that stay in doubt carry over.
    const casts = alike.map(({ value }) => value.cast);
    const cast = casts.every((each) => each?.type === casts[0]?.type) && alike.length === 1 ? casts[0] : undefined;
    return Object.assign(blended, { kind, possible, cast });
  }
  if (kind === 'number') {
    const possible = alike.reduce((all, { value, state }) => all | state.boundsOf(value), 0);
    const reads = [...new Set(alike.flatMap(({ value }) => value.reads ?? []))].slice(0, MOST_ROOTS);
    const unsigned = alike.every(({ value }) => value.unsigned);
    const canBeZero = alike.some(({ value, state }) => value.nonzero && state.cases(value.nonzero) !== YES);
    const nonzero = canBeZero ? newValue() : undefined;
    const whenTrue = both(blended.whenTrue, nonzero && fact(nonzero, YES));
    return Object.assign(blended, { kind, possible, roots: [blended], reads, unsigned, nonzero, whenTrue });
  }
  if (kind === 'pointer' || kind === 'maybe') return Object.assign(blended, { kind, inner: alike[0]!.value.inner });
  return blended;
}

export const newEvent = (): Value => newValue({ kind: 'event', possible: NO });
