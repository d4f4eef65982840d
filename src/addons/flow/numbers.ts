import { OPERATORS } from '../syntax/conditions.js';
import { TYPE_OF, Type } from './js-types.js';
import type { Run } from './run.js';
import { MOST_ROOTS, truthOf } from './state.js';
import {
  both,
  constant,
  fact,
  type Facts,
  FALSE,
  FITS,
  negation,
  newFlag,
  newValue,
  type Origin,
  subjectOf,
  TOO_HIGH,
  TOO_LOW,
  TRUE,
  type Value,
  YES,
} from './value.js';

const UNSIGNED = /\b(unsigned|size_t|u_?int\d+_t|Uint\w*)/;
const ARITHMETIC =
  /^(const |unsigned |signed |std::)*(unsigned|int|long|long long|short|double|float|s?size_t|off_t|u_?int\d+_t|int\d+_t)( const)?$/;

export const isArithmetic = (type: string): boolean => ARITHMETIC.test(type);

function newNumber(origin: Origin, possible: number, unsigned: boolean): Value {
  const nonzero = newValue();
  const whenTrue = fact(nonzero, YES);
  const number = newValue({ kind: 'number', origin, possible, unsigned, nonzero, whenTrue, exact: true });
  return Object.assign(number, { roots: [number], reads: [number] });
}

/** A number that JavaScript chose, read as the C type or by the call that `how` names. */
export function numberFrom(run: Run, source: Value, how: string): Value {
  const unsigned = UNSIGNED.test(how);
  const possible = FITS | TOO_HIGH | (unsigned ? 0 : TOO_LOW);
  return run.remember(`number ${subjectOf(source).id} ${unsigned}`, () =>
    newNumber(source.origin!, possible, unsigned),
  );
}

/** A length: JavaScript chooses it, but it is true of the thing that it measures. */
export const lengthOf = (run: Run, source: Value, label = `the length of ${source.origin!.label}`): Value =>
  run.remember(`length ${subjectOf(source).id}`, () => {
    const { trust, path } = source.origin!;
    if ([...run.borrowed.keys()].some((exposed) => run.mayHave(exposed))) run.measuredLate.add(source.origin!.label);
    return Object.assign(newNumber({ label, trust, path: path && [...path, 'length'] }, FITS, true), { roots: [] });
  });

const MOST_ARGUMENTS = 20;

/** Its exact cases let `Length() > 1` in a guard count for `Length() == 2` further down. */
export function argumentCount(run: Run, info: Value): Value {
  const length = lengthOf(run, info, 'the number of arguments');
  length.count ??= newValue({ possible: (1 << (MOST_ARGUMENTS + 1)) - 1 });
  return length;
}

/** What each answer to `<` or `==` says about the number of arguments. */
function countsFor(operator: string, left: Value, right: Value): [whenTrue?: Facts, whenFalse?: Facts] {
  const [count, bound] = [left.count ?? right.count, left.constant ?? right.constant];
  if (!count || bound === undefined || bound >= MOST_ARGUMENTS) return [];
  let cases = 0;
  for (let each = 0; each <= MOST_ARGUMENTS; each++)
    if (gives(operator, left.constant ?? each, right.constant ?? each)) cases |= 1 << each;
  return [fact(count, cases), fact(count, ~cases & count.possible)];
}

const gives = (operator: string, a: number, b: number): boolean => (operator === '<' ? a < b : a === b);

/** A number after it is stored in, or cast to, a C type. */
export function asType(run: Run, value: Value, type: string): Value {
  if (value.kind !== 'number') return value;
  if (/\b(char|bool|u?int8_t)$/.test(type)) return newValue();
  if (value.unsigned || !UNSIGNED.test(type)) return value;
  return run.remember(`unsigned ${value.id}`, () => newValue({ ...value, unsigned: true }));
}

const union = (a: Value[] = [], b: Value[] = []): Value[] => [...new Set([...a, ...b])].slice(0, MOST_ROOTS);
const pairKey = (a: Value, b: Value): string => `${Math.min(a.id, b.id)} ${Math.max(a.id, b.id)}`;
const pairsOf = (a: Value, b: Value): string[] =>
  (a.reads ?? []).flatMap((x) => (b.reads ?? []).map((y) => pairKey(x, y)));

export function arithmetic(run: Run, operator: string, left: Value, right: Value): Value {
  const apply = OPERATORS.get(operator)?.[1];
  if (apply && left.constant !== undefined && right.constant !== undefined) {
    return numeral(run, Number(apply(left.constant, right.constant)));
  }
  if (left.kind === 'pointer' && right.kind !== 'pointer') return newValue({ ...left, risk: undefined });
  return run.remember(`${left.id} ${operator} ${right.id}`, () => {
    const number =
      [left, right].find((value) => value.kind === 'number' && value.roots!.length > 0) ??
      [left, right].find((value) => value.kind === 'number');
    if (!number || operator === '%' || operator === '&') return newValue({ origin: number?.origin });
    const isChosen = (value: Value): boolean => value.roots !== undefined && value.roots.length > 0;
    const isDifference = operator === '-' && isChosen(left) && isChosen(right);
    const related =
      pairsOf(left, right).some((pair) => run.compared.has(pair)) ||
      left.reads?.some((read) => right.reads?.includes(read));
    return newValue({
      kind: 'number',
      origin: number.origin,
      roots: union(left.roots, operator === '/' ? [] : right.roots),
      reads: union(left.reads, right.reads),
      unsigned: number.unsigned && operator !== '-',
      nonzero: operator === '*' ? number.nonzero : undefined,
      unordered: left.unordered || right.unordered || (isDifference && !related),
    });
  });
}

export const numeral = (run: Run, number: number): Value =>
  number === 0 ? FALSE : number === 1 ? TRUE : run.remember(`numeral ${number}`, () => constant(number));

const without = (value: Value, excess: number): Facts =>
  new Map(
    value.kind === 'number'
      ? value.roots!.map((root) => [root, ~(value.unsigned && excess & TOO_HIGH ? excess | TOO_LOW : excess)])
      : [],
  );

/** The value of `left operator right`, with what each answer says about both sides. */
export function compare(run: Run, operator: string, left: Value, right: Value): Value {
  if (operator === '!=') return negation(compare(run, '==', left, right));
  if (operator === '>=') return negation(compare(run, '<', left, right));
  if (operator === '<=') return negation(compare(run, '<', right, left));
  if (operator === '>') return compare(run, '<', right, left);
  if (left.constant !== undefined && right.constant !== undefined) return arithmetic(run, operator, left, right);

  const isFixed = (value: Value): boolean => value.constant !== undefined || value.symbol !== undefined;
  if (left === right && left.kind === 'number') return operator === '==' ? TRUE : FALSE;
  if (operator === '==' && left.symbol && right.symbol) return left.symbol === right.symbol ? TRUE : FALSE;
  const [varying, fixed] = isFixed(left) ? [right, left] : [left, right];
  if (operator === '==' && isFixed(fixed)) {
    const types = fixed.constant === 0 ? Type.undefined : TYPE_OF.get(fixed.symbol ?? '');
    if (varying.kind === 'typeOf' && types) return typeTest(varying.inner!, types, true);
    // A test for one particular failure is taken as the handling of all of them.
    if (varying.isStatus && fixed.symbol) return varying;
    if (varying.kind === 'pointer' && !varying.whenTrue) return newValue();
    if (varying.kind !== 'number' && fixed === FALSE) return negation(varying);
  }
  if (
    varying.cases &&
    varying.kind === 'other' &&
    isFixed(fixed) &&
    varying.cases.some(({ value }) => isFixed(value))
  ) {
    const cases = varying.cases.map(({ value, facts }) => {
      const plain = value.cases ? newValue({ ...value, cases: undefined }) : value;
      return {
        facts,
        value: varying === left ? compare(run, operator, plain, right) : compare(run, operator, left, plain),
      };
    });
    return newValue({ ...truthOf(cases), origin: varying.origin });
  }
  if (operator === '==' && fixed === TRUE && varying.kind === 'other' && varying.whenTrue) return varying;

  return run.remember(`${left.id} ${operator} ${right.id}`, () => {
    const reads = union(left.reads, right.reads).map((read) => String(read.id));
    const origin = [left, right].find((value) => value.kind === 'number')?.origin;
    const flag = newFlag({ origin, repeated: reads.some((key) => run.compared.has(key)) });
    for (const key of [...reads, ...pairsOf(left, right)]) run.compared.add(key);
    if (!origin) return flag;
    if (varying.exact && varying.origin!.path && fixed.constant !== undefined) {
      const seenFromNumber = operator === '==' ? '==' : varying === left ? '<' : '>';
      run.comparisons.push({ path: varying.origin!.path, flag, operator: seenFromNumber, constant: fixed.constant });
    }
    const below = both(without(left, TOO_HIGH), without(right, TOO_LOW));
    const above = both(without(left, TOO_LOW), without(right, TOO_HIGH));
    const [whenTrue, whenFalse] = operator === '<' ? [below, above] : [both(below, above), undefined];
    const counts = countsFor(operator, left, right);
    return newValue({
      ...flag,
      whenTrue: both(both(flag.whenTrue, whenTrue), both(zerosRuledOut(operator, left, right, true), counts[0])),
      whenFalse: both(both(flag.whenFalse, whenFalse), both(zerosRuledOut(operator, left, right, false), counts[1])),
    });
  });
}

/**
 * The sides that cannot be zero if `<` or `==` gives `answer`, with the numbers that they derive from.
 * A bound that is not known is taken to be positive.
 */
function zerosRuledOut(operator: string, left: Value, right: Value, answer: boolean): Facts {
  const facts = new Map<Value, number>();
  const ruleOut = (side: Value): void => {
    for (const { nonzero } of [side, ...(side.reads ?? [])]) if (nonzero) facts.set(nonzero, YES);
  };
  if (gives(operator, 0, right.constant ?? 1) !== answer) ruleOut(left);
  if (gives(operator, left.constant ?? 1, 0) !== answer) ruleOut(right);
  return facts;
}

/** The answer to "is this value one of these types?". An empty handle counts as undefined. */
export function typeTest(value: Value, types: number, whole: boolean): Value {
  const subject = subjectOf(value);
  const present = value.risk?.style === 'empty handle' ? value.risk.succeeded.whenTrue : undefined;
  const [yes, no] = [fact(subject, types), whole ? fact(subject, ~types) : undefined];
  if (!present) return newValue({ origin: value.origin, whenTrue: yes, whenFalse: no });
  const absent = value.risk!.succeeded.whenFalse;
  // The side that undefined takes is also open to the empty handle, and may be open to nothing else.
  const orAbsent = (side: number): Facts | null | undefined => (subject.possible & side ? undefined : absent);
  return types & Type.undefined
    ? newValue({ origin: value.origin, whenTrue: orAbsent(types), whenFalse: both(no, present) })
    : newValue({
        origin: value.origin,
        whenTrue: both(yes, present),
        whenFalse: whole ? (orAbsent(~types) ?? no) : undefined,
      });
}
