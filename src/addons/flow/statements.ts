import { checkDiscarded, noteFailedReturn } from '../rules/pending-exception.js';
import { checkWalk, countIn } from '../rules/counted-walk.js';
import { checkNumber } from '../rules/numeric-range.js';
import { checkCppThrow } from '../rules/throw-without-return.js';
import { arithmeticOf } from '../rules/zero-divisor.js';
import { type Loop, namesChangedIn, type Statement, type Variable } from '../syntax/tree.js';
import { shapeOf } from './call-shape.js';
import { evaluate, resume, split, stored } from './expressions.js';
import { compare } from './numbers.js';
import type { Frame, Run } from './run.js';
import { join, type State } from './state.js';
import { newValue, TRUE, type Value, YES } from './value.js';

/** Runs the body of the frame that was just entered, leaves the frame, and gives the value it returns. */
export function executeFrame(run: Run): Value {
  const { routine, returns, id } = run.frame;
  execute(run, routine.body);
  noteEnd(run);
  if (run.state) returns.push({ state: run.state, value: newValue() });
  run.frames.pop();
  if (run.frames.length === 0) return newValue();
  for (const { state } of returns) {
    run.spend(state.size);
    for (const key of state.variables.keys()) if (key.startsWith(`${id}:`)) state.variables.delete(key);
  }
  return resume(run, returns);
}

/** The last way out of a binding that has thrown nothing is taken for its ordinary one. */
function noteEnd(run: Run): void {
  if (!run.state || run.frames.length > 1 || run.state.cases(run.thrown.event) === YES) return;
  run.context.accepted.set(run.frame.routine, shapeOf(run));
  run.context.storedNumbers.note(run);
}

export function declare(run: Run, { name, type, length }: Variable, value: Value): void {
  const { locals, id, shadowed } = run.frame;
  const outer = locals.get(name);
  shadowed.push([name, outer]);
  // A variable that hides another needs a place of its own, since the other is back when the block ends.
  const key = outer ? `${id}:${name}:${shadowed.length}` : `${id}:${name}`;
  locals.set(name, { key, type, length });
  run.write(key, value);
}

function executeBlock(run: Run, statements: Statement[]): void {
  const { locals, shadowed } = run.frame;
  const depth = shadowed.length;
  executeAll(run, statements);
  for (const [name, outer] of shadowed.splice(depth).reverse()) {
    if (outer) locals.set(name, outer);
    else locals.delete(name);
  }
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
      return executeBlock(run, node.body);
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
      noteEnd(run);
      if (run.state && run.frames.length > 1) frame.returns.push({ state: run.state, value });
      break;
    }
    case 'throw':
      if (node.value) evaluate(run, node.value);
      checkCppThrow(run, node);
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
  const deduced = /\bauto$/.test(variable.type) && value.kind === 'number' && arithmeticOf(run, variable.value!);
  declare(run, deduced ? { ...variable, type: deduced } : variable, value);
}

function under(run: Run, condition: Value, state: State | undefined, body: Statement): State | undefined {
  run.state = state;
  run.frame.conditions.push(condition);
  execute(run, body);
  run.frame.conditions.pop();
  return run.state;
}

/** A counter's first value says nothing about its later ones. */
function forgetCounters(run: Run, node: Loop): void {
  // A node takes about eight characters.
  run.spend((node.end - node.start) >> 3);
  for (const name of namesChangedIn(node)) {
    const key = run.keyOf(name);
    if (run.read(key).constant !== undefined) run.write(key, newValue());
  }
}

function loop(run: Run, node: Loop): void {
  if (node.setup) execute(run, node.setup);
  const runsOnce = node.testsLast && node.test !== undefined && /^\(? ?(0|false) ?\)?$/.test(run.textOf(node.test));
  if (!runsOnce) {
    forgetCounters(run, node);
    const count = countIn(run, node);
    if (count) checkWalk(run, node, count);
    run.loops.push({ count, isFixed: node.test?.kind === 'binary' && /^[1-9]/.test(run.textOf(node.test.right)) });
  }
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
  if (!runsOnce) run.loops.pop();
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
