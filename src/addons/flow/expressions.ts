import { addonApiIndex, convertImplicitly } from '../api/addon-api.js';
import { noteStore } from '../rules/buffer-escape.js';
import { checkNumber } from '../rules/numeric-range.js';
import { noteSizeCompared, textJoinedBy } from '../rules/oversized-result.js';
import { checkWorkAfterThrow } from '../rules/throw-without-return.js';
import { use } from '../rules/use.js';
import { checkDivisor } from '../rules/zero-divisor.js';
import { integerIn } from '../syntax/tokens.js';
import { type Expression, ungrouped } from '../syntax/tree.js';
import { evaluateCall } from './calls.js';
import { ANY } from './js-types.js';
import { arithmetic, asType, compare, numeral } from './numbers.js';
import type { Run } from './run.js';
import { joinPaths, type Path, type State } from './state.js';
import { asCondition, FALSE, negation, newValue, TRUE, type Value } from './value.js';

const COMPARISON = /^([<>]=?|[=!]=)$/;
/** Names that are, by every convention, constants. */
const CONSTANT = /^napi_|(^|::)(k[A-Z]\w*|[A-Z][A-Z\d_]{2,})$|[a-z]::[A-Z]\w*$/;
const WORDS = new Map(Object.entries({ true: TRUE, false: FALSE, NULL: FALSE, nullptr: FALSE, napi_ok: FALSE }));

export function evaluate(run: Run, node: Expression): Value {
  if (!run.state) return newValue();
  run.spend(1);
  switch (node.kind) {
    case 'literal': {
      const number = integerIn(node.text);
      if (number !== undefined) return numeral(run, number);
      const literal = node.text.startsWith('"') ? node.text.slice(1, -1) : undefined;
      return WORDS.get(node.text) ?? run.remember(`literal ${node.text}`, () => newValue({ literal }));
    }
    case 'name':
      if (!run.frame.locals.has(node.name) && CONSTANT.test(node.name) && !run.state.variables.has(`:${node.name}`)) {
        return WORDS.get(node.name) ?? run.remember(node.name, () => newValue({ symbol: node.name }));
      }
      return WORDS.get(node.name) ?? run.read(run.keyOf(node.name));
    case 'group':
      return evaluate(run, node.operand);
    case 'cast':
      return stored(run, evaluate(run, node.operand), node.type, node);
    case 'member':
      return run.read(locate(run, node)!);
    case 'index':
      return element(run, node);
    case 'call':
      return evaluateCall(run, node);
    case 'unary':
      return unary(run, node);
    case 'assign':
      return assign(run, node);
    case 'binary':
      return binary(run, node);
    case 'choice': {
      const [yes, no] = branch(run, node.test);
      return resume(run, [along(run, yes, node.yes), along(run, no, node.no)]);
    }
    case 'list': {
      const items = node.items.map((item) => evaluate(run, item));
      return items.length === 1 ? items[0]! : newValue({ origin: items.find((item) => item.kind === 'js')?.origin });
    }
    case 'lambda':
      return newValue();
  }
}

function along(run: Run, state: State | undefined, node: Expression): Path | undefined {
  run.state = state;
  const value = evaluate(run, node);
  return run.state && { state: run.state, value };
}

/** Carries on from where the paths meet. */
export function resume(run: Run, paths: (Path | undefined)[]): Value {
  const joined = joinPaths(paths.filter((path) => path !== undefined));
  run.state = joined?.state;
  return joined?.value ?? newValue();
}

export function split(run: Run, condition: Value): [yes: State | undefined, no: State | undefined] {
  asCondition(condition);
  if (condition.whenFalse === null) return [run.state?.assume(condition.whenTrue), undefined];
  if (condition.whenTrue === null) return [undefined, run.state?.assume(condition.whenFalse)];
  run.frame.branches++;
  return [run.fork()?.assume(condition.whenTrue), run.state?.assume(condition.whenFalse)];
}

const branch = (run: Run, test: Expression): ReturnType<typeof split> => split(run, evaluate(run, test));

function binary(run: Run, node: Expression & { kind: 'binary' | 'assign' }): Value {
  const left = evaluate(run, node.left);
  if (node.operator === '&&' || node.operator === '||') {
    const [yes, no] = split(run, left);
    const [onward, settled, answer] = node.operator === '&&' ? [yes, no, FALSE] : [no, yes, TRUE];
    const rest = along(run, onward, node.right);
    const { whenTrue, whenFalse, origin, repeated, isStatus } = resume(run, [
      settled && { state: settled, value: answer },
      rest,
    ]);
    return newValue({
      whenTrue,
      whenFalse,
      origin: left.origin ?? origin,
      repeated: repeated || left.repeated,
      isStatus,
    });
  }
  const right = evaluate(run, node.right);
  if (COMPARISON.test(node.operator)) {
    for (const side of [left, right]) if (side.kind === 'number') use(run, side, node, 'compared');
    noteSizeCompared(run, node, left, right);
    return compare(run, node.operator, left, right);
  }
  const operator = node.operator.replace('=', '');
  for (const side of [left, right]) if (side.kind !== 'pointer') use(run, side, node);
  if ((operator === '+' || operator === '-') && isMemory(run, node.left, left))
    checkNumber(run, right, node, 'an offset', [left]);
  if (operator === '/' || operator === '%') checkDivisor(run, node, right);
  return textJoinedBy(run, node, left, right) ?? arithmetic(run, operator, left, right);
}

function unary(run: Run, node: Expression & { kind: 'unary' }): Value {
  const place =
    node.operator === '&' || node.operator === '++' || node.operator === '--' ? locate(run, node.operand) : undefined;
  if (place && node.operator === '&') return newValue({ kind: 'address', variable: place, whenFalse: null });
  const operand = evaluate(run, node.operand);
  if (node.operator === '!') return negation(asCondition(operand));
  if (node.operator === '-') return arithmetic(run, '-', FALSE, operand);
  if (place) run.write(place, operand.kind === 'other' ? newValue() : operand);
  if (node.operator === '&') return isElement(node.operand) ? pointerInto(run, node.operand) : newValue();
  if (node.operator !== '*') return place ? operand : newValue();
  if (operand.kind === 'address') return run.read(operand.variable!);
  // The star of a handle or of a Utf8Value only unwraps it.
  if (operand.kind === 'js' || operand.text || operand.risk?.style === 'null pointer') return operand;
  use(run, operand, node);
  checkWorkAfterThrow(run, node);
  return run.remember(`*${operand.id}`);
}

const isElement = (node: Expression): node is Expression & { kind: 'index' } => node.kind === 'index';

function pointerInto(run: Run, { object }: Expression & { kind: 'index' }): Value {
  const base = object.kind === 'name' ? evaluate(run, object) : undefined;
  return base?.kind === 'pointer' ? base : newValue();
}

function isMemory(run: Run, node: Expression, value: Value): boolean {
  const plain = ungrouped(node);
  const type = plain.kind === 'name' ? run.frame.locals.get(plain.name)?.type : plain.kind === 'cast' ? plain.type : '';
  return value.kind === 'pointer' || /(\*|\[\])\s*$|\b(vector|array)</.test(type ?? '');
}

function element(run: Run, node: Expression & { kind: 'index' }): Value {
  const object = evaluate(run, node.object);
  const index = evaluate(run, node.index);
  if (object.kind === 'arguments') {
    const at = index.constant;
    const origin = at === undefined ? { label: 'an argument' } : { label: `argument ${at + 1}`, path: [at] };
    return run.input(`argument ${index.id}`, { possible: ANY, origin });
  }
  if (object.kind === 'js') return addonApiIndex(run, node, object, index);
  use(run, object, node);
  use(run, index, node);
  checkWorkAfterThrow(run, node);
  if (isMemory(run, node.object, object)) checkNumber(run, index, node, 'an index', [object]);
  return run.remember(`${object.id}[${index.id}]`);
}

/** The key of the variable or member that an expression names. */
export function locate(run: Run, expression: Expression): string | undefined {
  const node = ungrouped(expression);
  if (node.kind === 'name') return run.keyOf(node.name);
  if (node.kind === 'unary' && node.operator === '*' && node.operand.kind === 'name')
    return evaluate(run, node.operand).variable;
  if (node.kind !== 'member') return undefined;
  if (node.object.kind === 'name' && node.object.name === 'this') return `:${node.name}`;
  const object = evaluate(run, node.object);
  use(run, object, node);
  if (node.object.kind === 'member') checkWorkAfterThrow(run, node);
  return `:${object.variable ?? object.id}.${node.name}`;
}

/** A value after it is converted to a declared type. */
export function stored(run: Run, value: Value, type: string, node: Expression): Value {
  return value.kind === 'js' ? convertImplicitly(run, value, type, node) : asType(run, value, type);
}

function assign(run: Run, node: Expression & { kind: 'binary' | 'assign' }): Value {
  const local = node.left.kind === 'name' ? run.frame.locals.get(node.left.name) : undefined;
  const value = stored(
    run,
    node.operator === '=' ? evaluate(run, node.right) : binary(run, node),
    local?.type ?? '',
    node,
  );
  const key = locate(run, node.left);
  if (key) run.write(key, value);
  else if (node.operator === '=') evaluate(run, node.left);
  if (key?.startsWith(':')) noteStore(run, value, node, /\w*$/.exec(key)![0]);
  if (local && value.cast) value.cast.holder ??= run.textOf(node.left);
  return value;
}
