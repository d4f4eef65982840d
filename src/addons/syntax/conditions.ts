import { Expander, type MacroLookup } from './macros.js';
import type { Token } from './tokens.js';

type Operator = [precedence: number, apply: (a: number, b: number) => number | boolean];

export const OPERATORS: ReadonlyMap<string, Operator> = new Map<string, Operator>([
  ['||', [1, (a, b) => a || b]],
  ['&&', [2, (a, b) => a && b]],
  ['==', [3, (a, b) => a === b]],
  ['!=', [3, (a, b) => a !== b]],
  ['<', [4, (a, b) => a < b]],
  ['<=', [4, (a, b) => a <= b]],
  ['>', [4, (a, b) => a > b]],
  ['>=', [4, (a, b) => a >= b]],
  ['+', [5, (a, b) => a + b]],
  ['-', [5, (a, b) => a - b]],
  ['*', [6, (a, b) => a * b]],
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
  const words = new Expander(lookup, 2000 + 4 * line.length).expand(resolved).map((token) => token.text);
  let next = 0;

  function operand(): number {
    const word = words[next++] ?? '0';
    if (word === '!') return Number(!operand());
    if (word === '-') return -operand();
    if (word !== '(') return Number.parseInt(word) || Number(word === 'true');
    const value = expression(0);
    next++;
    return value;
  }

  function expression(floor: number): number {
    let left = operand();
    for (let operator; (operator = OPERATORS.get(words[next] ?? '')) && operator[0] > floor;) {
      next++;
      left = Number(operator[1](left, expression(operator[0])));
    }
    return left;
  }
  return expression(0) !== 0;
}
