// Throwing a JavaScript error only records it. The C++ function goes on: with the input or the state that it refused,
// and into calls that fail while an exception is pending.
import { type Invoked, newRisk, withRisk } from '../api/operations.js';
import { triggerOf } from '../flow/call-shape.js';
import type { Run, Throw } from '../flow/run.js';
import { newEvent } from '../flow/state.js';
import { fact, type Facts, newValue, NO, type Risk, type Value, YES } from '../flow/value.js';
import {
  type Call,
  childrenOf,
  descendants,
  type Expression,
  type Node,
  pathTo,
  type Statement,
} from '../syntax/tree.js';
import type { Severity } from './catalog.js';
import { noteThrowAfterWork } from './throw-at-termination.js';

export function noteThrow(run: Run, node: Call): Value {
  const { thrown } = run;
  if (node.name === 'ThrowAsJavaScriptException') {
    // With C++ exceptions the second throw unwinds, and JavaScript gets the first error.
    if (!run.context.cppExceptions) checkSecondThrow(run, node);
    noteThrowAfterWork(run, node);
  }
  const isAboutInput = run.frames
    .flatMap(({ conditions }) => conditions)
    .findLast(({ constant }) => constant === undefined)?.origin;
  const happened = newEvent();
  thrown.all.push({
    site: run.site(node),
    happened,
    failures: [],
    facts: isAboutInput && !isAboutInput.trust ? new Map(run.state!.facts) : undefined,
  });
  run.happen(happened);
  run.happen(thrown.event);
  return newValue();
}

/** node-addon-api hands a C++ exception to JavaScript by throwing it there, which fails if an error is pending. */
export function checkCppThrow(run: Run, node: Statement): void {
  if (!run.state || !run.context.cppExceptions || !/^throw (Napi::)?\w*Error::New\b/.test(run.textOf(node))) return;
  checkSecondThrow(run, node);
  noteThrowAfterWork(run, node);
}

/** A function with more throws than this has each looked at only while it is among the latest. */
const MOST_THROWS = 32;

/** What holds where a test has shown that no exception is pending. */
export function nothingThrown({ thrown }: Run): Facts {
  const facts = new Map([[thrown.event, NO]]);
  for (const { happened, failures } of thrown.all.slice(-MOST_THROWS)) {
    facts.set(happened, NO);
    for (const { succeeded } of failures.slice(-MOST_THROWS)) facts.set(succeeded, YES);
  }
  return facts;
}

export function noteErrorCleared(run: Run): Value {
  for (const event of nothingThrown(run).keys()) run.state!.facts.delete(event);
  return newValue();
}

/** The latest throw that one call can take on its way here. */
function lastThrow(run: Run): Throw | undefined {
  if (!run.mayHave(run.thrown.event)) return undefined;
  return run.thrown.all
    .slice(-MOST_THROWS)
    .findLast(({ happened, facts }) => run.mayHave(happened) && run.state!.canAssume(facts));
}

const isOwn = (run: Run, { site }: Throw): boolean => run.frames.some(({ routine }) => routine === site.routine);

/** A helper's caller may have learnt of the throw in a way that the checker cannot follow. */
const isCertain = (run: Run, thrown: Throw): boolean => thrown.facts !== undefined && isOwn(run, thrown);

function report(run: Run, thrown: Throw, severity: Severity, consequence: string): void {
  const { site, facts } = thrown;
  // The culprit is what the throw's path knew and this one, which others have joined, does not.
  const culprit = run.inputs.findLast((input) => facts?.has(input) && facts.get(input) !== run.state!.cases(input));
  run.report({
    rule: 'throw-without-return',
    severity,
    site,
    fromJson: severity === 'error',
    trigger:
      severity === 'error'
        ? triggerOf(run, culprit?.origin ?? { label: 'the call', path: ['length'] }, facts)
        : undefined,
    message: `This does not leave the function: ${consequence}.`,
    fix: isOwn(run, thrown) ? 'Return after the throw.' : 'Tell the caller, and have it return.',
    repair: isOwn(run, thrown) ? { kind: 'return', at: site.node } : undefined,
  });
}

/** Called where a value from JavaScript is put to work. */
export function checkThrown(run: Run, node: Expression): void {
  const thrown = lastThrow(run);
  if (thrown && !run.textOf(node).includes('GetReturnValue()'))
    report(run, thrown, 'warning', `line ${run.lineOf(run.site(node))} still runs, with the input that was refused`);
}

/** Called where memory is read or a library is called. Code that only a throw leads to is meant to run after it. */
export function checkWorkAfterThrow(run: Run, node: Expression): void {
  const thrown = run.releasing === 0 && lastThrow(run);
  if (!thrown || run.state!.cases(thrown.happened) === YES || !isLeftAtThat(run, thrown)) return;
  if (descendants(node).some((part) => isState(run, part)))
    report(run, thrown, 'warning', `line ${run.lineOf(run.site(node))} still runs, in the state that was refused`);
}

/** Whether the author did nothing more about the failure: no flag is set after the throw, and no helper reports it. */
function isLeftAtThat(run: Run, thrown: Throw): boolean {
  const { routine, node } = thrown.site;
  if (!isOwn(run, thrown)) return routine.returns === 'void';
  const path = pathTo(routine.body, node) ?? [];
  const at = path.findLastIndex(({ kind }) => kind === 'evaluate');
  const parent = path[at - 1];
  return (
    parent !== undefined &&
    (parent.kind === 'if' || childrenOf(parent).findLast(({ kind }) => kind !== 'break') === path[at])
  );
}

/** A member, a global or a pointer, as opposed to a constant or a plain local. */
function isState(run: Run, node: Node): boolean {
  if (node.kind !== 'name') return node.kind === 'member';
  const type = run.frame.locals.get(node.name)?.type;
  return type === undefined ? /^_*[a-z]\w*$/.test(node.name) : type.endsWith('*') && !/Isolate|char/.test(type);
}

function checkSecondThrow(run: Run, node: Node): void {
  const thrown = lastThrow(run);
  if (!thrown || thrown.site.node === node) return;
  const isAboutInput = run.frames.every(({ conditions }) =>
    conditions.every(({ origin, constant }) => origin ?? constant),
  );
  const consequence = `line ${run.lineOf(run.site(node))} can throw a second error, and node-addon-api then aborts the process`;
  report(run, thrown, isCertain(run, thrown) && isAboutInput ? 'error' : 'warning', consequence);
}

/** The risk that this call fails because an earlier throw is still pending. */
export function riskAfterThrow(run: Run, node: Call, style: Risk['style'], fatal: boolean): Risk | undefined {
  const thrown = lastThrow(run);
  if (!thrown) return undefined;
  const details = { style, origin: { label: 'the call' }, example: 'refused', fromJson: true, fatal };
  const risk = newRisk(
    run,
    node,
    { ...details, cause: 'an earlier throw' },
    { failure: undefined, success: fact(thrown.happened, NO) },
  );
  thrown.failures.push(risk);
  return risk;
}

/** Without C++ exceptions, these calls of node-addon-api give an empty result while an error is pending. */
export function failingAfterThrow(run: Run, { node }: Invoked, result: Value): Value {
  const { cppExceptions, returnsMaybe } = run.context;
  if (run.thrown.all.length === 0 || cppExceptions || result.risk || run.frame.unit.dialect !== 'node-addon-api')
    return result;
  const makesMemory = node.name === 'New' && /Buffer(<.*)?$/.test(node.scope);
  const givesHandle = !returnsMaybe && result.kind === 'js' && /^To(String|Number|Object)$/.test(node.name);
  const unwraps = node.name === 'Unwrap' && !node.receiver;
  if (!makesMemory && !givesHandle && !unwraps) return result;
  const risk = riskAfterThrow(run, node, unwraps ? 'unwrap' : 'empty handle', true);
  return risk ? Object.assign(withRisk({ result, risk }), { whenTrue: risk.succeeded.whenTrue }) : result;
}

export function reportFailureAfterThrow(run: Run, risk: Risk, fatal: boolean, consequence: string): void {
  const { site } = risk;
  const failure = `${site.node.name} on line ${run.lineOf(site)} fails while the error is pending, and ${consequence}`;
  const thrown = run.thrown.all.findLast(({ failures }) => failures.includes(risk))!;
  report(run, thrown, fatal && isCertain(run, thrown) ? 'error' : 'warning', failure);
}
