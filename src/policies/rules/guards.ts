// Compiles the rules of one member into the function that enforces them.
import { types } from 'node:util';
import { type PermissionError, isGuardError } from '../../kernel/errors.js';
import { type AnyFunction, apply, construct } from '../../kernel/primordials.js';
import { type Call, failCall, skipCall } from './call-outcomes.js';
import { denial, isAuditing } from './denial.js';
import type { Reason, Rule, RuleContext } from './rule.js';

export type CallGuard = (call: Call) => unknown;
/** `applies` may be slow, so it is asked only once a rule is about to act. */
export type ReadGuard = (object: unknown, value: unknown, applies?: () => boolean) => unknown;

interface Verdict {
  /** What the callbacks get. */
  parameters: unknown[];
  applies?: (() => boolean) | undefined;
  error?: PermissionError | undefined;
  answer?: { value: unknown } | 'skip';
}

export const makeCall = ({ target, self, args, newTarget }: Call): unknown =>
  newTarget ? construct(target, args, newTarget) : apply(target, self, args);

const NOTHING = Symbol('no object');

function holds(answer: unknown): boolean {
  if (typeof answer !== 'object' || !types.isPromise(answer)) return Boolean(answer);
  answer.catch(() => {});
  throw new TypeError('.if() cannot wait for a promise');
}

/** A library reads a property many times, and one line in the log is enough. */
const reported = new WeakMap<object, WeakSet<object>>();

function isNews(rule: Rule, object: unknown): boolean {
  if (rule.kind !== 'on' || Object(object) !== object) return true;
  const objects = reported.get(rule.steps) ?? new WeakSet();
  if (objects.has(object as object)) return false;
  reported.set(rule.steps, objects.add(object as object));
  return true;
}

function runSteps(rule: Rule, verdict: Verdict, context: RuleContext, onlyJudge: boolean): void {
  const { parameters } = verdict;
  const object = parameters[0];
  for (const { type, run } of rule.steps) {
    if (type === 'if') {
      if (holds(apply(run, undefined, parameters))) continue;
      return;
    }
    if (onlyJudge && (type === 'do' || type === 'args' || type === 'return')) continue;
    if (verdict.applies?.() === false) return;
    const result: unknown = apply(run, undefined, parameters);
    switch (type) {
      case 'args':
        if (!Array.isArray(result)) throw new TypeError('.args() must return an array');
        (parameters[1] as unknown[]).splice(0, Infinity, ...result);
        break;
      case 'return':
        if (rule.kind === 'before') verdict.answer ??= { value: result };
        else parameters[parameters.length - 2] = result;
        break;
      case 'skip':
        verdict.answer ??= 'skip';
        break;
      case 'deny':
        verdict.error = denial(context, result as Reason, { object });
        break;
      case 'report':
        if (isNews(rule, object)) denial(context, result as Reason, { object });
        if (isAuditing()) return;
    }
  }
}

function runRule(rule: Rule, verdict: Verdict, context: RuleContext, onlyJudge = false): void {
  try {
    runSteps(rule, verdict, context, onlyJudge);
  } catch (cause) {
    if (isGuardError(cause) && cause.name === 'TimeoutError') throw cause;
    if (verdict.applies?.() === false) return;
    // The message may quote the request, so the log gets only the kind of error.
    const reason = `its rule threw ${types.isNativeError(cause) ? cause.name : typeof cause}`;
    verdict.error = denial(context, reason, { object: verdict.parameters[0], cause });
  }
}

function runRules(rules: readonly Rule[], verdict: Verdict, context: RuleContext): void {
  for (let index = 0; index < rules.length && !verdict.error; index++) runRule(rules[index]!, verdict, context);
}

const judges = ({ steps }: Rule): boolean => steps.some(({ type }) => type === 'deny' || type === 'skip');

/** One policy must not rewrite a call into something that an earlier policy would have stopped. */
function runJudgedAgain(rules: readonly Rule[], verdict: Verdict, context: RuleContext): void {
  const args = verdict.parameters[1] as unknown[];
  let lastChange = -1;
  for (const [index, rule] of rules.entries()) {
    const seen = [...args];
    runRule(rule, verdict, context);
    if (verdict.error) return;
    if (seen.length !== args.length || seen.some((value, at) => !Object.is(value, args[at]))) lastChange = index;
  }
  for (const rule of rules.slice(0, Math.max(lastChange, 0))) {
    if (!verdict.error && judges(rule) && rule.author !== rules[lastChange]!.author) {
      runRule(rule, verdict, context, true);
    }
  }
}

export function callGuard(rules: readonly Rule[], context: RuleContext): CallGuard | undefined {
  const before = rules.filter(({ kind }) => kind === 'before');
  const after = rules.filter(({ kind }) => kind === 'after');
  if (before.length + after.length === 0) return undefined;
  const composed = before.some((rule) => judges(rule) && rule.author !== before.at(-1)!.author);
  const runBefore = composed ? runJudgedAgain : runRules;
  // A rule may call the very method that it watches.
  let deciding: unknown = NOTHING;

  function decide(run: typeof runRules, chosen: Rule[], call: Call, parameters: unknown[]): Verdict {
    const verdict: Verdict = { parameters };
    if (chosen.length === 0) return verdict;
    const outer = deciding;
    if (call.reentrant) deciding = call.object;
    try {
      run(chosen, verdict, context);
    } finally {
      deciding = outer;
    }
    return verdict;
  }

  return (call) => {
    if (deciding === call.object) return makeCall(call);
    const { error, answer } = decide(runBefore, before, call, [call.object, call.args, context]);
    if (error) return failCall(context.member, call, error);
    const result = answer === 'skip' ? skipCall(context.member, call) : answer ? answer.value : makeCall(call);
    if (after.length === 0) return result;
    const verdict = decide(runRules, after, call, [call.object, call.args, result, context]);
    if (!verdict.error) return verdict.parameters[2];
    // The call has been made, and will tell its own callback.
    if (!types.isPromise(result)) throw verdict.error;
    result.catch(() => {});
    return Promise.reject(verdict.error);
  };
}

export function readGuard(rules: readonly Rule[], context: RuleContext): ReadGuard | undefined {
  const on = rules.filter(({ kind }) => kind === 'on');
  if (on.length === 0) return undefined;
  let deciding: unknown = NOTHING;
  return (object, value, applies) => {
    if (deciding === object) return value;
    let answer: boolean | undefined;
    const verdict: Verdict = {
      parameters: [object, value, context],
      applies: applies && (() => (answer ??= applies())),
    };
    const outer = deciding;
    deciding = object;
    try {
      runRules(on, verdict, context);
    } finally {
      deciding = outer;
    }
    if (verdict.error) throw verdict.error;
    return verdict.parameters[1];
  };
}

/** A function that sends each call through `guard`. */
export function guarded(target: AnyFunction, guard: CallGuard): AnyFunction {
  return function (this: unknown, ...args: unknown[]): unknown {
    return guard({ target, self: this, object: this, args, newTarget: new.target, reentrant: true });
  };
}
