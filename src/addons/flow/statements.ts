import { checkDiscarded, noteFailedReturn } from '../rules/pending-exception.js';
import { checkNumber } from '../rules/numeric-range.js';
import { descendants, type Statement, type Variable } from '../syntax/tree.js';
import { evaluate, resume, split, stored } from './expressions.js';
import { compare } from './numbers.js';
import type { Frame, Run } from './run.js';
import { join, type State } from './state.js';
import { newValue, TRUE, type Value } from './value.js';

/** Runs the body of the frame that was just entered, leaves the frame, and gives the value it returns. */
export function executeFrame(run: Run): Value {
  const { routine, returns, id } = run.frame;
  execute(run, routine.body);
  if (run.state) returns.push({ state: run.state, value: newValue() });
  run.frames.pop();
  if (run.frames.length === 0) return newValue();
  for (const { state } of returns) {
    run.spend(state.size);
    for (const key of state.variables.keys()) if (key.startsWith(`${id}:`)) state.variables.delete(key);
  }
  return resume(run, returns);
}

export function declare(run: Run, { name, type }: Variable, value: Value): void {
  const key = `${run.frame.id}:${name}`;
  run.frame.locals.set(name, { key, type });
  run.write(key, value);
}

function executeAll(run: Run, statements: Statement[]): void {
  for (const statement of statements) execute(run, statement);
}

function execute(run: Run, node: Statement): void {
  const { frame } = run;
  if (node.kind === 'label') run.state = join([run.state, ...(frame.labels.get(node.label) ?? [])]);
  if (!run.state) return;
  run.spend(1);
  switch (node.kind) {
    case 'block':
    case 'label':
    case 'case':
      return executeAll(run, node.body);
    case 'declare':
      return node.variables.forEach((variable) => initialize(run, variable));
    case 'evaluate':
      return checkDiscarded(run, evaluate(run, node.value), node.value);
    case 'if': {
      if (node.setup) execute(run, node.setup);
      const condition = evaluate(run, node.test);
      const [yes, no] = split(run, condition);
      run.state = join([under(run, condition, yes, node.yes), node.no ? under(run, condition, no, node.no) : no]);
      return;
    }
    case 'loop':
      return loop(run, node);
    case 'switch':
      return choose(run, node);
    case 'try': {
      const before = run.fork();
      execute(run, node.body);
      run.state = join([run.state, ...node.handlers.map((handler) => under(run, TRUE, before?.copy(), handler))]);
      return;
    }
    case 'return': {
      const value = node.value ? stored(run, evaluate(run, node.value), frame.routine.returns, node.value) : newValue();
      noteFailedReturn(run);
      if (run.state && run.frames.length > 1) frame.returns.push({ state: run.state, value });
      break;
    }
    case 'throw':
      if (node.value) evaluate(run, node.value);
      break;
    case 'break':
      frame.exits.at(-1)?.breaks.push(run.state);
      break;
    case 'continue':
      frame.exits.findLast((exit) => exit.continues)?.continues!.push(run.state);
      break;
    case 'goto':
      frame.labels.set(node.label, [...(frame.labels.get(node.label) ?? []), run.state]);
  }
  run.state = undefined;
}

function initialize(run: Run, variable: Variable): void {
  if (variable.length)
    checkNumber(run, evaluate(run, variable.length), variable.length, 'the size of a stack array', []);
  const value = variable.value
    ? stored(run, evaluate(run, variable.value), variable.type, variable.value)
    : newValue({ unset: true });
  if (value.cast) value.cast.holder ??= variable.name;
  declare(run, variable, value);
}

function under(run: Run, condition: Value, state: State | undefined, body: Statement): State | undefined {
  run.state = state;
  run.frame.conditions.push(condition);
  execute(run, body);
  run.frame.conditions.pop();
  return run.state;
}

/** A counter's first value says nothing about its later ones. */
function forgetCounters(run: Run, node: Statement & { kind: 'loop' }): void {
  const parts = [node.body, node.step, node.test].flatMap((part) => (part ? descendants(part) : []));
  run.spend(parts.length);
  for (const part of parts) {
    const target =
      part.kind === 'assign'
        ? part.left
        : part.kind === 'unary' && /\+\+|--/.test(part.operator)
          ? part.operand
          : undefined;
    if (target?.kind !== 'name') continue;
    const key = run.keyOf(target.name);
    if (run.read(key).constant !== undefined) run.write(key, newValue());
  }
}

function loop(run: Run, node: Statement & { kind: 'loop' }): void {
  if (node.setup) execute(run, node.setup);
  const runsOnce = node.testsLast && node.test !== undefined && /^\(? ?(0|false) ?\)?$/.test(run.textOf(node.test));
  if (!runsOnce) forgetCounters(run, node);
  const exit: Frame['exits'][number] = { breaks: [], continues: [] };
  const test = (): void => {
    const [stay, leave] = split(run, node.test ? evaluate(run, node.test) : TRUE);
    if (leave) exit.breaks.push(leave);
    run.state = stay;
  };
  run.frame.exits.push(exit);
  if (!node.testsLast) test();
  // One round finds nearly everything. A second is needed only to meet an exception that the first left pending.
  for (let round = 0, again = true; again && round < 2; round++) {
    const wasPending = run.mayHave(run.pending.event);
    execute(run, node.body);
    run.state = join([run.state, ...exit.continues!.splice(0)]);
    if (node.step) evaluate(run, node.step);
    test();
    again = !wasPending && run.mayHave(run.pending.event);
  }
  run.frame.exits.pop();
  run.state = join(exit.breaks);
}

function choose(run: Run, node: Statement & { kind: 'switch' }): void {
  const subject = evaluate(run, node.test);
  const entries = new Map<Statement, State | undefined>();
  for (const clause of node.body) {
    if (clause.kind !== 'case' || !clause.value) continue;
    const [matched, unmatched] = split(run, compare(run, '==', subject, evaluate(run, clause.value)));
    entries.set(clause, matched);
    run.state = unmatched;
  }
  const fallback = node.body.find((clause) => clause.kind === 'case' && !clause.value);
  const exit = { breaks: fallback || !run.state ? [] : [run.state] };
  if (fallback) entries.set(fallback, run.state);
  run.frame.exits.push(exit);
  run.state = undefined;
  for (const clause of node.body) under(run, subject, join([run.state, entries.get(clause)]), clause);
  run.frame.exits.pop();
  run.state = join([run.state, ...exit.breaks]);
}
