// JavaScript's statements, functions and classes.
import type * as Syntax from 'acorn';
import { Type } from '../flow/js-types.js';
import { areEqual } from './built-ins.js';
import { evaluate, keyOf, scopeOf } from './expressions.js';
import type { Machine } from './machine.js';
import {
  itemsOf,
  known,
  list,
  opaque,
  partOf,
  type Scope,
  type ScriptValue,
  thing,
  type Thing,
  THROWN,
  UNDEFINED,
} from './values.js';

/** How a statement ended, if it did not run to its end. */
type Exit = 'break' | 'continue' | { returned: ScriptValue } | undefined;

/** A loop with a known end is followed this far, which is enough for one that copies an addon's exports. */
const MOST_ROUNDS = 256;

const inside = (outer: Scope, isFunction = false): Scope => ({ variables: new Map(), outer, isFunction });

/** Stores `value` in a variable, a property or each part of a pattern. With `declaring` it makes new variables there. */
export function assign(
  machine: Machine,
  scope: Scope,
  target: Syntax.Pattern,
  value: ScriptValue,
  declaring?: Scope,
): void {
  const store = (inner: Syntax.Pattern, part: ScriptValue): void => assign(machine, scope, inner, part, declaring);
  switch (target.type) {
    case 'Identifier':
      return machine.write((declaring ?? scopeOf(scope, target.name) ?? scope).variables, target.name, value);
    case 'MemberExpression':
      return machine.set(
        evaluate(machine, scope, target.object),
        keyOf(machine, scope, target.property, target.computed),
        value,
      );
    case 'AssignmentPattern':
      return store(
        target.left,
        machine.trail.isOfType(value, Type.undefined) ? evaluate(machine, scope, target.right) : value,
      );
    case 'ObjectPattern':
      for (const property of target.properties) {
        if (property.type === 'RestElement') store(property.argument, thing(Type.otherObject, { isOpen: true }));
        else store(property.value, machine.get(value, keyOf(machine, scope, property.key, property.computed)));
      }
      return;
    case 'ArrayPattern':
      for (const [index, element] of target.elements.entries())
        if (element) store(element, machine.get(value, String(index)));
      return;
    case 'RestElement':
      return store(target.argument, opaque(Type.array));
  }
}

export function defineFunction(machine: Machine, outer: Scope, node: Syntax.Function): Thing {
  const scope = node.id ? inside(outer) : outer;
  const made = thing(Type.function, { closure: { node, scope } });
  if (node.id) scope.variables.set(node.id.name, made);
  if (node.type !== 'ArrowFunctionExpression') made.properties.set('prototype', thing());
  if (machine.running.length === 0 || machine.step < 0) machine.functions.set(node, made);
  return made;
}

export function defineClass(machine: Machine, outer: Scope, node: Syntax.Class): Thing {
  const scope = inside(outer);
  const parent = node.superClass ? evaluate(machine, outer, node.superClass) : undefined;
  const prototype = thing(Type.otherObject, { prototype: parent && machine.get(parent, 'prototype') });
  const made = thing(Type.function, { prototype: parent, isClass: true });
  made.properties.set('prototype', prototype);
  scope.variables.set('super', parent ?? opaque());
  if (node.id) scope.variables.set(node.id.name, made);
  const fields: Syntax.PropertyDefinition[] = [];
  const initialize = (self: ScriptValue, { key, computed, value }: Syntax.PropertyDefinition): void => {
    const own = inside(scope);
    own.variables.set('this', self);
    machine.set(self, keyOf(machine, scope, key, computed), value ? evaluate(machine, own, value) : UNDEFINED);
  };
  for (const member of node.body.body) {
    if (member.type === 'PropertyDefinition' && member.static) initialize(made, member);
    else if (member.type === 'PropertyDefinition') fields.push(member);
    if (member.type !== 'MethodDefinition') continue;
    const [holder, key] = [member.static ? made : prototype, keyOf(machine, scope, member.key, member.computed)];
    const method = defineFunction(machine, scope, member.value);
    if (member.kind === 'constructor') made.closure = method.closure;
    else if (member.kind === 'method') machine.set(holder, key, method);
    else if (member.kind === 'get' && key) (holder.getters ??= new Map()).set(key, method);
  }
  made.initialize = (self) => fields.forEach((field) => initialize(self, field));
  return made;
}

export function runFunction(
  machine: Machine,
  callee: Thing,
  self: ScriptValue,
  args: ScriptValue[],
  target: ScriptValue,
): ScriptValue {
  const { node, scope: outer } = callee.closure!;
  const scope = inside(outer, true);
  // The user may leave out trailing arguments, so their number is not known.
  const last = args.at(-1);
  const count = last?.kind === 'input' && last.path.length === 2 ? opaque(Type.number) : undefined;
  if (node.type !== 'ArrowFunctionExpression')
    scope.variables.set('this', self).set('new.target', target).set('arguments', list(args, count));
  for (const [index, parameter] of node.params.entries()) {
    if (parameter.type === 'RestElement')
      assign(machine, scope, parameter.argument, list(args.slice(index), count), scope);
    else assign(machine, scope, parameter, args[index] ?? UNDEFINED, scope);
  }
  if (node.body.type !== 'BlockStatement') return evaluate(machine, scope, node.body);
  const exit = executeAll(machine, scope, node.body.body);
  return typeof exit === 'object' ? exit.returned : UNDEFINED;
}

export function hoistFunctions(
  machine: Machine,
  scope: Scope,
  statements: (Syntax.AnyNode | null | undefined)[],
): void {
  for (const node of statements) {
    if (node?.type === 'FunctionDeclaration' && node.id)
      machine.write(scope.variables, node.id.name, defineFunction(machine, scope, node));
  }
}

function executeAll(machine: Machine, scope: Scope, statements: Syntax.Statement[]): Exit {
  hoistFunctions(machine, scope, statements);
  for (const statement of statements) {
    const exit = execute(machine, scope, statement);
    if (exit) return exit;
  }
  return undefined;
}

export function execute(machine: Machine, scope: Scope, node: Syntax.Statement): Exit {
  machine.spend();
  switch (node.type) {
    case 'ExpressionStatement':
      evaluate(machine, scope, node.expression);
      return undefined;
    case 'VariableDeclaration':
      return declareAll(machine, scope, node);
    case 'ClassDeclaration':
      machine.write(scope.variables, node.id.name, defineClass(machine, scope, node));
      return undefined;
    case 'BlockStatement':
      return executeAll(machine, inside(scope), node.body);
    case 'IfStatement': {
      const side = machine.trail.isTruthy(evaluate(machine, scope, node.test)) ? node.consequent : node.alternate;
      return side ? execute(machine, scope, side) : undefined;
    }
    case 'ReturnStatement':
      return { returned: node.argument ? evaluate(machine, scope, node.argument) : UNDEFINED };
    case 'ThrowStatement':
      throw THROWN;
    case 'BreakStatement':
      return 'break';
    case 'ContinueStatement':
      return 'continue';
    case 'LabeledStatement':
      return execute(machine, scope, node.body);
    case 'TryStatement':
      return attempt(machine, scope, node);
    case 'SwitchStatement':
      return choose(machine, inside(scope), node);
    case 'ForStatement':
    case 'WhileStatement':
    case 'DoWhileStatement':
      return repeat(machine, inside(scope), node);
    case 'ForInStatement':
    case 'ForOfStatement':
      return iterate(machine, scope, node);
    default:
      return undefined;
  }
}

function declareAll(machine: Machine, scope: Scope, { kind, declarations }: Syntax.VariableDeclaration): undefined {
  let home = scope;
  while (kind === 'var' && !home.isFunction && home.outer) home = home.outer;
  for (const { id, init } of declarations) {
    const isRedeclared = !init && id.type === 'Identifier' && home.variables.has(id.name);
    if (!isRedeclared) assign(machine, scope, id, init ? evaluate(machine, scope, init) : UNDEFINED, home);
  }
}

function attempt(machine: Machine, scope: Scope, { block, handler, finalizer }: Syntax.TryStatement): Exit {
  let outcome = machine.attempt(() => execute(machine, scope, block));
  if (!outcome && handler) {
    const own = inside(scope);
    if (handler.param) assign(machine, own, handler.param, opaque(Type.otherObject), own);
    outcome = machine.attempt(() => execute(machine, own, handler.body));
  }
  const exit = finalizer ? execute(machine, scope, finalizer) : undefined;
  if (!exit && !outcome) throw THROWN;
  return exit ?? outcome!.result;
}

function choose(machine: Machine, scope: Scope, { discriminant, cases }: Syntax.SwitchStatement): Exit {
  const subject = evaluate(machine, scope, discriminant);
  const matched = cases.findIndex(({ test }) => test && areEqual(machine, subject, evaluate(machine, scope, test)));
  const first = matched >= 0 ? matched : cases.findIndex(({ test }) => !test);
  if (first < 0) return undefined;
  const exit = executeAll(
    machine,
    scope,
    cases.slice(first).flatMap(({ consequent }) => consequent),
  );
  return exit === 'break' ? undefined : exit;
}

/** A loop whose end depends on something unknown gets one round. */
function repeat(
  machine: Machine,
  scope: Scope,
  node: Syntax.ForStatement | Syntax.WhileStatement | Syntax.DoWhileStatement,
): Exit {
  const { init, update } = node.type === 'ForStatement' ? node : ({} as Partial<Syntax.ForStatement>);
  if (init?.type === 'VariableDeclaration') declareAll(machine, scope, init);
  else if (init) evaluate(machine, scope, init);
  const forks = machine.trail.turns.length;
  for (let round = 0; round < MOST_ROUNDS && (round === 0 || machine.trail.turns.length === forks); round++) {
    const isTested = node.test && (round > 0 || node.type !== 'DoWhileStatement');
    if (isTested && !machine.trail.isTruthy(evaluate(machine, scope, node.test!))) break;
    const exit = execute(machine, scope, node.body);
    if (exit && exit !== 'continue') return exit === 'break' ? undefined : exit;
    if (update) evaluate(machine, scope, update);
  }
  return undefined;
}

function iterate(machine: Machine, outer: Scope, node: Syntax.ForInStatement | Syntax.ForOfStatement): Exit {
  const source = evaluate(machine, outer, node.right);
  const keys =
    source.kind === 'thing'
      ? machine
          .chainOf(source)
          .flatMap((each) => machine.keysOf(each))
          .map(known)
      : [opaque(Type.string)];
  const values = source.kind === 'input' ? [partOf(source, 0)] : itemsOf(source);
  if (node.type === 'ForOfStatement') machine.trail.wish(source, { types: Type.array });
  for (const item of (node.type === 'ForInStatement' ? keys : values).slice(0, MOST_ROUNDS)) {
    const scope = inside(outer);
    if (node.left.type === 'VariableDeclaration') assign(machine, scope, node.left.declarations[0]!.id, item, scope);
    else assign(machine, scope, node.left, item);
    const exit = execute(machine, scope, node.body);
    if (exit && exit !== 'continue') return exit === 'break' ? undefined : exit;
  }
  return undefined;
}
