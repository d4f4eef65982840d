import { Expander, type MacroLookup } from './macros.js';
import { integerIn, type Token } from './tokens.js';

type Operator = [precedence: number, apply: (a: number, b: number) => number | boolean];

const operators = (table: Record<string, Operator>): [string, Operator][] => Object.entries(table);

/** Those that mean the same for every type of number. */
export const OPERATORS: ReadonlyMap<string, Operator> = new Map(
  operators({
    '||': [1, (a, b) => a !== 0 || b !== 0],
    '&&': [2, (a, b) => a !== 0 && b !== 0],
    '==': [6, (a, b) => a === b],
    '!=': [6, (a, b) => a !== b],
    '<': [7, (a, b) => a < b],
    '<=': [7, (a, b) => a <= b],
    '>': [7, (a, b) => a > b],
    '>=': [7, (a, b) => a >= b],
    '+': [9, (a, b) => a + b],
    '-': [9, (a, b) => a - b],
    '*': [10, (a, b) => a * b],
  }),
);

const INTEGER_OPERATORS: ReadonlyMap<string, Operator> = new Map([
  ...OPERATORS,
  ...operators({
    '|': [3, (a, b) => a | b],
    '^': [4, (a, b) => a ^ b],
    '&': [5, (a, b) => a & b],
    '<<': [8, (a, b) => a * 2 ** b],
    '>>': [8, (a, b) => Math.floor(a / 2 ** b)],
    '/': [10, (a, b) => Math.trunc(a / b)],
    '%': [10, (a, b) => a % b],
  }),
]);

/** Evaluates what follows `#if`. A name that is not a macro counts as 0, as it does for a compiler. */
export function holds(line: Token[], lookup: MacroLookup): boolean {
  const resolved: Token[] = [];
  for (let index = 0; index < line.length; index++) {
    const token = line[index]!;
    if (token.text !== 'defined') resolved.push(token);
    else {
      const parenthesized = line[index + 1]?.text === '(';
      resolved.push({ ...token, text: lookup(line[index + (parenthesized ? 2 : 1)]?.text ?? '') ? '1' : '0' });
      index += parenthesized ? 3 : 1;
    }
  }
  const words: string[] = [];
  for (const { text, gap } of new Expander(lookup, 2000 + 4 * line.length).expand(resolved)) {
    // The tokenizer leaves a shift in two, for the sake of templates.
    const endsShift = !gap && (text === '<' || text === '>') && words.at(-1) === text;
    words.push(endsShift ? words.pop() + text : text);
  }
  let next = 0;

  function operand(): number {
    const word = words[next++] ?? '0';
    if (word === '!') return Number(!operand());
    if (word === '+') return operand();
    if (word === '-') return -operand();
    if (word === '~') return -operand() - 1;
    if (word !== '(') return integerIn(word) ?? Number(word === 'true');
    const value = conditional();
    next++;
    return value;
  }

  function expression(floor: number): number {
    let left = operand();
    for (let operator; (operator = INTEGER_OPERATORS.get(words[next] ?? '')) && operator[0] > floor;) {
      next++;
      left = Number(operator[1](left, expression(operator[0])));
    }
    return left;
  }

  function conditional(): number {
    const test = expression(0);
    if (words[next] !== '?') return test;
    next++;
    const whenTrue = conditional();
    next++;
    const whenFalse = conditional();
    return test === 0 ? whenFalse : whenTrue;
  }
  return conditional() !== 0;
}
