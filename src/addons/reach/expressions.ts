// JavaScript's expressions. Every test is answered at once, by the trail taking one of its sides.
import type * as Syntax from 'acorn';
import { NULLISH, OBJECTS, Type } from '../flow/js-types.js';
import { areEqual, globalNamed, typesOfClass } from './built-ins.js';
import type { Machine } from './machine.js';
import { assign, defineClass, defineFunction } from './statements.js';
import { itemsOf, known, list, opaque, type Scope, type ScriptValue, thing, UNDEFINED } from './values.js';

type Expression = Syntax.Expression | Syntax.Super | Syntax.PrivateIdentifier;

export function scopeOf(scope: Scope | undefined, name: string): Scope | undefined {
  while (scope && !scope.variables.has(name)) scope = scope.outer;
  return scope;
}

export const lookUp = (scope: Scope, name: string): ScriptValue =>
  scopeOf(scope, name)?.variables.get(name) ?? globalNamed(name);

/** A property's name, if it is known. A symbol that a variable holds goes by the variable's name. */
export function keyOf(machine: Machine, scope: Scope, key: Expression, computed: boolean): string | undefined {
  if (key.type === 'PrivateIdentifier') return `#${key.name}`;
  if (key.type === 'Identifier' && !computed) return key.name;
  const value = evaluate(machine, scope, key);
  if (value.kind === 'known') return String(value.value);
  return key.type === 'Identifier' && value.kind === 'opaque' && value.types === Type.symbol
    ? `#${key.name}`
    : undefined;
}

function evaluateAll(
  machine: Machine,
  scope: Scope,
  nodes: (Syntax.Expression | Syntax.SpreadElement | null)[],
): ScriptValue[] {
  return nodes.flatMap((node) => {
    if (node?.type === 'SpreadElement') return itemsOf(evaluate(machine, scope, node.argument));
    return node ? evaluate(machine, scope, node) : UNDEFINED;
  });
}

export function evaluate(machine: Machine, scope: Scope, node: Expression): ScriptValue {
  machine.spend();
  const valueOf = (inner: Expression): ScriptValue => evaluate(machine, scope, inner);
  switch (node.type) {
    case 'Literal':
      return node.regex ? opaque(Type.regExp) : node.bigint ? opaque(Type.bigint) : known(node.value as string);
    case 'TemplateLiteral':
      return node.expressions
        .map(valueOf)
        .reduce(
          (text, part, at) => add(add(text, part), known(node.quasis[at + 1]!.value.cooked)),
          known(node.quasis[0]!.value.cooked),
        );
    case 'Identifier':
      return lookUp(scope, node.name);
    case 'ThisExpression':
      return lookUp(scope, 'this');
    case 'MetaProperty':
      return lookUp(scope, `${node.meta.name}.${node.property.name}`);
    case 'ArrayExpression':
      return list(evaluateAll(machine, scope, node.elements));
    case 'ObjectExpression':
      return objectFrom(machine, scope, node);
    case 'FunctionExpression':
    case 'ArrowFunctionExpression':
      return defineFunction(machine, scope, node);
    case 'ClassExpression':
      return defineClass(machine, scope, node);
    case 'MemberExpression': {
      const object = valueOf(node.object);
      return node.optional && machine.trail.isOfType(object, NULLISH)
        ? UNDEFINED
        : machine.get(object, keyOf(machine, scope, node.property, node.computed));
    }
    case 'CallExpression':
      return call(machine, scope, node);
    case 'NewExpression':
      return machine.construct(valueOf(node.callee), evaluateAll(machine, scope, node.arguments));
    case 'Super':
      return machine.get(lookUp(scope, 'super'), 'prototype');
    case 'ChainExpression':
      return valueOf(node.expression);
    case 'AwaitExpression':
      return valueOf(node.argument);
    case 'SequenceExpression':
      return node.expressions.map(valueOf).at(-1)!;
    case 'ConditionalExpression':
      return valueOf(machine.trail.isTruthy(valueOf(node.test)) ? node.consequent : node.alternate);
    case 'LogicalExpression':
      return operate(machine, node.operator, valueOf(node.left), () => valueOf(node.right));
    case 'BinaryExpression':
      return operate(machine, node.operator, valueOf(node.left), () => valueOf(node.right));
    case 'UnaryExpression':
      return unary(machine, node.operator, valueOf(node.argument));
    case 'UpdateExpression': {
      const before = valueOf(node.argument);
      const after = operate(machine, node.operator[0]!, before, () => known(1));
      assign(machine, scope, node.argument as Syntax.Pattern, after);
      return node.prefix ? after : before;
    }
    case 'AssignmentExpression': {
      const right = (): ScriptValue => valueOf(node.right);
      const value =
        node.operator === '='
          ? right()
          : operate(machine, node.operator.slice(0, -1), valueOf(node.left as Expression), right);
      assign(machine, scope, node.left, value);
      return value;
    }
    default:
      return opaque();
  }
}

function objectFrom(machine: Machine, scope: Scope, { properties }: Syntax.ObjectExpression): ScriptValue {
  const object = thing();
  for (const property of properties) {
    if (property.type === 'SpreadElement') {
      machine.copyProperties(object, evaluate(machine, scope, property.argument));
      continue;
    }
    const key = keyOf(machine, scope, property.key, property.computed);
    const value = evaluate(machine, scope, property.value);
    if (property.kind === 'init') machine.set(object, key, value);
    else if (property.kind === 'get' && key) (object.getters ??= new Map()).set(key, value);
  }
  return object;
}

function call(machine: Machine, scope: Scope, node: Syntax.CallExpression): ScriptValue {
  const { callee } = node;
  const args = (): ScriptValue[] => evaluateAll(machine, scope, node.arguments);
  if (callee.type === 'Super')
    return machine.initialize(lookUp(scope, 'super'), lookUp(scope, 'this'), args(), lookUp(scope, 'new.target'));
  // The helpers that compilers write for `export *` and `import *` are long, and amount to this.
  const helper = callee.type === 'Identifier' ? callee.name : '';
  if (helper === '__importStar') return args()[0] ?? UNDEFINED;
  if (helper === '__exportStar') {
    const [from = UNDEFINED, to = UNDEFINED] = args();
    machine.copyProperties(to, from);
    return from;
  }
  if (callee.type !== 'MemberExpression') return machine.call(evaluate(machine, scope, callee), UNDEFINED, args());
  const object = evaluate(machine, scope, callee.object);
  if (callee.optional && machine.trail.isOfType(object, NULLISH)) return UNDEFINED;
  const [name, given] = [keyOf(machine, scope, callee.property, callee.computed), args()];
  machine.visited.add(node);
  if (callee.object.type === 'Super') return machine.call(machine.get(object, name), lookUp(scope, 'this'), given);
  return machine.callMethod(object, name, given);
}

function unary({ trail }: Machine, operator: string, operand: ScriptValue): ScriptValue {
  if (operator === '!') return known(!trail.isTruthy(operand));
  if (operator === 'void') return UNDEFINED;
  if (operator === 'typeof') return opaque(Type.string, { typeOf: operand });
  if (operator === '-' && operand.kind === 'known') return known(-Number(operand.value));
  return opaque(operator === 'delete' ? Type.boolean : Type.number);
}

/** Texts longer than this are of no use, and a loop could double one until memory runs out. */
const LONGEST_TEXT = 1000;

function add(left: ScriptValue, right: ScriptValue): ScriptValue {
  if (left.kind === 'known' && right.kind === 'known') {
    const sum = (left.value as string) + (right.value as string);
    return String(sum).length > LONGEST_TEXT ? opaque(Type.string) : known(sum);
  }
  const isText = (value: ScriptValue): boolean =>
    value.kind === 'known' ? typeof value.value === 'string' : value.kind === 'opaque' && value.types === Type.string;
  return opaque(isText(left) || isText(right) ? Type.string : Type.string | Type.number);
}

function operate(machine: Machine, operator: string, left: ScriptValue, evaluateRight: () => ScriptValue): ScriptValue {
  const { trail } = machine;
  if (operator === '&&') return trail.isTruthy(left) ? evaluateRight() : left;
  if (operator === '||') return trail.isTruthy(left) ? left : evaluateRight();
  if (operator === '??') return trail.isOfType(left, NULLISH) ? evaluateRight() : left;
  const right = evaluateRight();
  if (/^[=!]=/.test(operator)) {
    const isLooseNull = operator.length === 2 && right.kind === 'known' && (right.value ?? null) === null;
    return known(
      (isLooseNull ? trail.isOfType(left, NULLISH) : areEqual(machine, left, right)) === operator.startsWith('='),
    );
  }
  if (operator === '<' || operator === '>=') return known(isLess(machine, left, right) === (operator === '<'));
  if (operator === '>' || operator === '<=') return known(isLess(machine, right, left) === (operator === '>'));
  if (operator === 'instanceof') return known(isInstance(machine, left, right));
  if (operator === 'in') {
    const isListed = right.kind === 'thing' && left.kind === 'known' && !right.isOpen;
    return known(isListed ? machine.get(right, String(left.value)) !== UNDEFINED : trail.guess());
  }
  if (operator === '+') return add(left, right);
  const arithmetic = ARITHMETIC.get(operator);
  if (arithmetic && left.kind === 'known' && right.kind === 'known')
    return known(arithmetic(Number(left.value), Number(right.value)));
  return opaque(Type.number);
}

const ARITHMETIC = new Map<string, (a: number, b: number) => number>([
  ['-', (a, b) => a - b],
  ['*', (a, b) => a * b],
  ['**', (a, b) => a ** b],
  ['<<', (a, b) => a << b],
]);

function isLess({ trail }: Machine, left: ScriptValue, right: ScriptValue): boolean {
  if (left.kind === 'known' && right.kind === 'known') return Number(left.value) < Number(right.value);
  if (right.kind === 'known') return trail.compare(left, { operator: '<', constant: Number(right.value) });
  if (left.kind === 'known') return trail.compare(right, { operator: '>', constant: Number(left.value) });
  trail.compared.add(left).add(right);
  return trail.guess();
}

function isInstance(machine: Machine, value: ScriptValue, type: ScriptValue): boolean {
  if (type.kind === 'thing' && value.kind === 'thing')
    return machine
      .chainOf(value)
      .slice(1)
      .includes(type.properties.get('prototype') as never);
  const builtIn = type.kind === 'opaque' && type.name ? typesOfClass(type.name) : undefined;
  return machine.trail.isOfType(value, (builtIn ?? Type.instance) & OBJECTS);
}
