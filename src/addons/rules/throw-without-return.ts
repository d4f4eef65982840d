// Throwing a JavaScript error only records it. The C++ function goes on: with the input or the state that it refused,
// and into calls that fail while an exception is pending.
import { type Invoked, newRisk, withRisk } from '../api/operations.js';
import { triggerOf } from '../flow/call-shape.js';
import type { Run } from '../flow/run.js';
import { fact, newValue, NO, type Risk, type Site, type Value, YES } from '../flow/value.js';
import { type Call, descendants, type Expression, type Node, type Statement } from '../syntax/tree.js';
import type { Severity } from './catalog.js';
import { noteThrowAfterWork } from './throw-at-termination.js';

export function noteThrow(run: Run, node: Call): Value {
  const { thrown } = run;
  if (node.name === 'ThrowAsJavaScriptException') {
    // With C++ exceptions the second throw unwinds, and JavaScript gets the first error.
    if (!run.context.cppExceptions) checkSecondThrow(run, node);
    noteThrowAfterWork(run, node);
  }
  const isAboutInput = run.frames.flatMap(({ conditions }) => conditions).findLast(({ constant }) => constant === undefined)?.origin;
  thrown.site = run.site(node);
  thrown.facts = isAboutInput && !isAboutInput.trust ? run.fork()!.facts : undefined;
  run.happen(thrown.event);
  run.happen(thrown.inEffect);
  return newValue();
}

/** node-addon-api hands a C++ exception to JavaScript by throwing it there, which fails if an error is pending. */
export function checkCppThrow(run: Run, node: Statement): void {
  if (!run.state || !run.context.cppExceptions || !/^throw (Napi::)?\w*Error::New\b/.test(run.textOf(node))) return;
  checkSecondThrow(run, node);
  noteThrowAfterWork(run, node);
}

export function noteErrorCleared(run: Run): Value {
  for (const event of [run.thrown.event, run.thrown.inEffect]) run.state!.facts.delete(event);
  return newValue();
}

const isOwn = (run: Run, site: Site): boolean => run.frames.some(({ routine }) => routine === site.routine);

function report(run: Run, severity: Severity, consequence: string): void {
  const { event, facts } = run.thrown;
  const site = run.thrown.site!;
  run.state!.facts.delete(event);
  // The culprit is what the throw's path knew and this one, which others have joined, does not.
  const culprit = run.inputs.findLast((input) => (facts?.get(input) ?? input.possible) !== run.state!.cases(input) && facts?.has(input));
  run.report({
    rule: 'throw-without-return',
    severity,
    site,
    fromJson: severity === 'error',
    trigger: severity === 'error' ? triggerOf(run, culprit?.origin, facts) : undefined,
    message: `This does not leave the function: ${consequence}.`,
    fix: isOwn(run, site) ? 'Return after the throw.' : 'Tell the caller, and have it return.',
    repair: isOwn(run, site) ? { kind: 'return', at: site.node } : undefined,
  });
}

/** Called where a value from JavaScript is put to work. */
export function checkThrown(run: Run, node: Expression): void {
  if (run.thrown.site && run.mayHave(run.thrown.event))
    report(run, 'warning', `line ${run.lineOf(run.site(node))} still runs, with the input that was refused`);
}

/** Called where memory is read or a library is called. Code that only a throw leads to is meant to run after it. */
export function checkWorkAfterThrow(run: Run, node: Expression): void {
  if (!run.thrown.site || run.releasing > 0 || run.state?.cases(run.thrown.event) !== (YES | NO)) return;
  if (descendants(node).some((part) => isState(run, part)))
    report(run, 'warning', `line ${run.lineOf(run.site(node))} still runs, in the state that was refused`);
}

/** A member, a global or a pointer, as opposed to a constant or a plain local. */
function isState(run: Run, node: Node): boolean {
  if (node.kind !== 'name') return node.kind === 'member';
  const type = run.frame.locals.get(node.name)?.type;
  return type === undefined ? /^_*[a-z]\w*$/.test(node.name) : type.endsWith('*') && !/Isolate|char/.test(type);
}

/** Whether one call can take both the path of the throw and this one. */
function followsThrow(run: Run): boolean {
  const { site, inEffect, facts } = run.thrown;
  return site !== undefined && run.mayHave(inEffect) && run.state!.canAssume(facts);
}

/** A helper's caller may have learnt of the throw in a way that the checker cannot follow. */
const isCertain = (run: Run): boolean => run.thrown.facts !== undefined && isOwn(run, run.thrown.site!);

function checkSecondThrow(run: Run, node: Node): void {
  if (!followsThrow(run) || run.thrown.site!.node === node) return;
  const isAboutInput = run.frames.every(({ conditions }) => conditions.every(({ origin, constant }) => origin ?? constant));
  const consequence = `line ${run.lineOf(run.site(node))} can throw a second error, and node-addon-api then aborts the process`;
  report(run, isCertain(run) && isAboutInput ? 'error' : 'warning', consequence);
}

/** The risk that this call fails because an earlier throw is still pending. */
export function riskAfterThrow(run: Run, node: Call, style: Risk['style'], fatal: boolean): Risk | undefined {
  if (!followsThrow(run)) return undefined;
  const details = { style, origin: { label: 'the call' }, example: 'refused', fromJson: true, fatal };
  const input = { failure: undefined, success: fact(run.thrown.inEffect, NO) };
  return newRisk(run, node, { ...details, cause: 'an earlier throw' }, input);
}

/** Without C++ exceptions, these calls of node-addon-api give an empty result while an error is pending. */
export function failingAfterThrow(run: Run, { node }: Invoked, result: Value): Value {
  const { cppExceptions, returnsMaybe } = run.context;
  if (!run.thrown.site || cppExceptions || result.risk || run.frame.unit.dialect !== 'node-addon-api') return result;
  const makesMemory = node.name === 'New' && /Buffer(<.*)?$/.test(node.scope);
  const givesHandle = !returnsMaybe && result.kind === 'js' && /^To(String|Number|Object)$/.test(node.name);
  const unwraps = node.name === 'Unwrap' && !node.receiver;
  if (!makesMemory && !givesHandle && !unwraps) return result;
  const risk = riskAfterThrow(run, node, unwraps ? 'unwrap' : 'empty handle', true);
  return risk ? Object.assign(withRisk({ result, risk }), { whenTrue: risk.succeeded.whenTrue }) : result;
}

export function reportFailureAfterThrow(run: Run, { site }: Risk, fatal: boolean, consequence: string): void {
  const failure = `${site.node.name} on line ${run.lineOf(site)} fails while the error is pending, and ${consequence}`;
  report(run, fatal && isCertain(run) ? 'error' : 'warning', failure);
}
