// One way through the package's JavaScript: the branches it took, and what they say about the user's arguments.
import type { Demand, Limit } from '../flow/call-shape.js';
import { ANY, NULLISH, OBJECTS, Type } from '../flow/js-types.js';
import { type Known, type Primitive, type ScriptValue, typeOfPrimitive } from './values.js';

/** What an argument has to be for a call to take this trail. */
export interface Wish extends Demand {
  equals?: Known;
  isTruthy?: boolean;
}

export class Trail {
  /** The answer at each fork so far: false for the likely side. */
  readonly turns: boolean[] = [];
  readonly wishes: Wish[];
  /** How often the trail relied on something that no choice of arguments is known to bring about. */
  guesses: number;
  private readonly types: Map<ScriptValue, number>;
  private readonly truths: Map<ScriptValue, boolean>;
  /** The numbers that the package has compared with something. */
  readonly compared: Set<ScriptValue>;

  /** It takes the turns of `plan`, and from there on the likely side. It knows what `earlier` does. */
  constructor(
    private readonly plan: boolean[] = [],
    earlier?: Trail,
  ) {
    this.wishes = [...(earlier?.wishes ?? [])];
    this.guesses = earlier?.guesses ?? 0;
    this.types = new Map(earlier?.types);
    this.truths = new Map(earlier?.truths);
    this.compared = new Set(earlier?.compared);
  }

  private turn(likely: boolean): boolean {
    const isOtherSide = this.plan[this.turns.length] ?? false;
    this.turns.push(isOtherSide);
    return likely !== isOtherSide;
  }

  /** Takes one side of a test of `value`. `answerFor` gives the answer for a value that is known. */
  private decide(value: ScriptValue, answerFor: (value: Primitive) => boolean, likely = false): boolean {
    const usual = value.kind === 'opaque' && value.usual ? answerFor(value.usual.value) : undefined;
    const answer = this.turn(usual ?? likely);
    if (value.kind !== 'input' && answer !== usual) this.guesses++;
    return answer;
  }

  guess(): boolean {
    this.guesses++;
    return this.turn(false);
  }

  wish(value: ScriptValue, wish: Omit<Wish, 'path'>): void {
    if (value.kind === 'input') this.wishes.push({ path: value.path, ...wish });
  }

  typesOf(value: ScriptValue): number {
    if (value.kind === 'known') return typeOfPrimitive(value.value);
    return this.types.get(value) ?? (value.kind === 'input' ? ANY : value.types);
  }

  narrow(value: ScriptValue, types: number): void {
    const before = this.typesOf(value);
    if (!(before & types) || !(before & ~types)) return;
    this.types.set(value, before & types);
    this.wish(value, { types });
  }

  isOfType(value: ScriptValue, types: number): boolean {
    const possible = this.typesOf(value);
    if (!(possible & types) || !(possible & ~types)) return (possible & types) !== 0;
    const answer = this.decide(value, (usual) => (typeOfPrimitive(usual) & types) !== 0, (types & NULLISH) === 0);
    this.narrow(value, answer ? types : ~types);
    return answer;
  }

  isTruthy(value: ScriptValue): boolean {
    if (value.kind === 'known') return Boolean(value.value);
    const possible = this.typesOf(value);
    if (!(possible & ~OBJECTS) || !(possible & ~NULLISH)) return (possible & OBJECTS) !== 0;
    if (this.truths.has(value)) return this.truths.get(value)!;
    const answer = this.decide(value, Boolean, value.kind === 'input');
    this.truths.set(value, answer);
    this.narrow(value, answer ? ~NULLISH : ~(OBJECTS | Type.symbol));
    this.wish(value, { isTruthy: answer });
    return answer;
  }

  equals(value: ScriptValue, other: Known): boolean {
    const type = typeOfPrimitive(other.value);
    if (value.kind === 'known') return value.value === other.value;
    if (type & NULLISH) return this.isOfType(value, type);
    if (!(this.typesOf(value) & type)) return false;
    if (typeof other.value === 'number') return this.compare(value, { operator: '==', constant: other.value });
    const answer = this.decide(value, (usual) => usual === other.value);
    if (answer) this.narrow(value, type);
    if (answer) this.wish(value, { equals: other });
    return answer;
  }

  compare(value: ScriptValue, test: Omit<Limit, 'holds'>): boolean {
    const holds = this.decide(value, (usual) => isWithin(Number(usual), { ...test, holds: true }));
    if (holds && test.operator === '==') this.narrow(value, Type.number);
    this.compared.add(value);
    this.wish(value, { limit: { ...test, holds } });
    return holds;
  }
}

export const isWithin = (number: number, { operator, constant, holds }: Limit): boolean =>
  holds === (operator === '<' ? number < constant : operator === '>' ? number > constant : number === constant);
