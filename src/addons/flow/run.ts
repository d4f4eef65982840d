import type { Program, Unit } from '../project/program.js';
import type { Defect } from '../rules/defect.js';
import { Refusal } from '../syntax/refusal.js';
import type { Call, Node, Routine, Span, Variable } from '../syntax/tree.js';
import type { CallShape, Comparison } from './call-shape.js';
import { newEvent, type Path, State } from './state.js';
import type { StoredNumbers } from './stored-numbers.js';
import {
  type ArgumentPath,
  type Facts,
  type JsValue,
  newValue,
  type Risk,
  type Site,
  type Value,
  YES,
} from './value.js';

export interface Located {
  unit: Unit;
  routine: Routine;
}

/** What all runs over one addon share. */
export interface Context {
  program: Program;
  resolve(call: Call, from: Located): Located | undefined;
  /** Every function of the addon that has this name. */
  namesakes(name: string): Located[];
  report(defect: Defect, binding: Routine): void;
  /** For each binding, the arguments with which it gets to its end. */
  accepted: Map<Routine, CallShape>;
  storedNumbers: StoredNumbers;
  entered: Set<Routine>;
  /** Whether Object.prototype is taken to have accessors that throw. */
  distrustsPrototypes: boolean;
  /** Whether node-addon-api turns a failed call into a C++ exception, which it catches and hands to JavaScript. */
  cppExceptions: boolean;
  /** Whether node-addon-api's calls that can throw return a Napi::Maybe. */
  returnsMaybe: boolean;
}

/** A local's type, and where it lives: a reference lives in its caller's variable. */
export interface Local extends Pick<Variable, 'type' | 'length'> {
  key: string;
}

export interface Throw {
  site: Site<Call>;
  /** The event that a path has been through this throw. */
  happened: Value;
  /** What held there, if JavaScript's arguments were the reason. */
  facts?: Facts;
  /** The later calls that fail because of it. */
  failures: Risk[];
}

/** One activation of a function. */
export interface Frame extends Located {
  id: number;
  locals: Map<string, Local>;
  /** The names that the open blocks have declared, each with what it meant before. */
  shadowed: [string, Local | undefined][];
  returns: Path[];
  labels: Map<string, State[]>;
  /** The innermost loop or switch last. */
  exits: { breaks: State[]; continues?: State[] }[];
  /** The conditions of the enclosing branches, innermost last. */
  conditions: Value[];
  risks: Risk[];
  branches: number;
  /** The call or operator being evaluated. */
  at?: Node;
}

/** Helpers are followed while a run is below the first number, and a run is given up at the second. */
const [EFFORT_FOR_HELPERS, MOST_EFFORT] = [400_000, 2_000_000];

/** Follows every path through one function, and into the helpers that it hands JavaScript's values to. */
export class Run {
  /** Absent where the code cannot be reached. */
  state: State | undefined = new State();
  readonly frames: Frame[] = [];
  /** Values that went through a test that the checker cannot see into. */
  readonly vouched = new Set<Value>();
  /** Numbers that were handed to code that the checker cannot see, which may have refused them. */
  readonly handedOver = new Set<Value>();
  /** Numbers that something was made with, which may be memory of that size. */
  readonly sizes = new Set<Value>();
  /** The buffers, by label, whose length was first read after JavaScript could have shrunk them. */
  readonly measuredLate = new Set<string>();
  /** The values that were read from the arguments, and the comparisons of numbers among them with constants. */
  readonly inputs: JsValue[] = [];
  readonly comparisons: Comparison[] = [];
  /** The arguments whose text has been compared with some other text. */
  readonly spelled: ArgumentPath[] = [];
  /** The places in the arguments whose type has been tested, on any path. */
  readonly tested = new Set<string>();
  /** Numbers, and pairs of numbers, that have been compared. */
  readonly compared = new Set<string>();
  /** For the memory of each buffer: the event of JavaScript having run since its address was taken, and where. */
  readonly borrowed = new Map<Value, Site | undefined>();
  /** The explicit throws so far, and the event that the error of one of them is pending. */
  readonly thrown = { all: [] as Throw[], event: newEvent() };
  /** The event of a call into a library, which can take long. */
  readonly worked = newEvent();
  /** The loops that are being run, in any frame. `count` is the number from JavaScript that alone ends one. */
  readonly loops: { count?: Value; isFixed: boolean }[] = [];
  /** How many calls that free something are having their arguments evaluated. */
  releasing = 0;
  /** Whether the size of some text has been compared with a limit. */
  limitsText = false;
  readonly pending = { event: newEvent(), risk: undefined as Risk | undefined };
  readonly handoffs = { stores: [] as { site: Site; pointer: Value }[], queued: false, kept: [] as JsValue[] };
  readonly risks: Risk[] = [];
  private readonly memory = new Map<string, Value>();
  private effort = 0;
  private framesMade = 0;

  constructor(readonly context: Context) {}

  get frame(): Frame {
    return this.frames.at(-1)!;
  }

  get canFollowHelpers(): boolean {
    return this.effort < EFFORT_FOR_HELPERS && this.frames.length <= 4;
  }

  spend(effort: number): void {
    if ((this.effort += effort) > MOST_EFFORT) throw new Refusal('has too many branches to follow to its end');
  }

  enter({ unit, routine }: Located): Frame {
    const empty = {
      locals: new Map(),
      shadowed: [],
      returns: [],
      labels: new Map(),
      exits: [],
      conditions: [],
      risks: [],
      branches: 0,
    };
    this.frames.push({ unit, routine, id: ++this.framesMade, ...empty });
    this.context.entered.add(routine);
    return this.frame;
  }

  fork(): State | undefined {
    this.spend(this.state?.size ?? 0);
    return this.state?.copy();
  }

  /** The one value for `key`, so that a check of an expression counts for its next evaluation. */
  remember(key: string, make: () => Value = newValue): Value {
    let value = this.memory.get(key);
    if (!value) this.memory.set(key, (value = make()));
    return value;
  }

  /** Like `remember`, for a value that is read from the arguments. */
  input(key: string, fields: Pick<JsValue, 'possible' | 'origin'>): Value {
    return this.remember(key, () => {
      const value = newValue({ kind: 'js', ...fields }) as JsValue;
      if (value.origin.path) this.inputs.push(value);
      return value;
    });
  }

  keyOf(name: string): string {
    return this.frame.locals.get(name)?.key ?? `:${name}`;
  }

  read(key: string): Value {
    return (
      this.state?.variables.get(key) ??
      this.memory.get(key) ??
      this.remember(key, () => this.context.storedNumbers.firstValue(this, key))
    );
  }

  write(key: string, value: Value): void {
    this.state?.variables.set(key, value);
  }

  mayHave(event: Value): boolean {
    return ((this.state?.cases(event) ?? 0) & YES) !== 0;
  }

  happen(event: Value): void {
    this.state?.facts.set(event, YES);
  }

  site<N extends Node>(node: N): Site<N> {
    return { unit: this.frame.unit, routine: this.frame.routine, node };
  }

  textOf({ start, end }: Span, unit = this.frame.unit): string {
    return unit.expanded.text.slice(start, Math.min(end, start + 300)).replace(/\s+/g, ' ');
  }

  lineOf({ unit, node }: Site): number {
    return unit.source.lineAt(unit.expanded.tokenAt(node.start).at);
  }

  report(defect: Defect): void {
    if (!this.state) return;
    const severity = defect.origin?.trust ? 'warning' : defect.severity;
    this.context.report({ ...defect, severity }, this.frames[0]!.routine);
  }
}
