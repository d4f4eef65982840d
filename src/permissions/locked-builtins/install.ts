// `permissions.builtins: "locked"`: decides when a thread's built-ins are locked, and reports attempts to change them.
// Until the program serves they stay open, so that polyfills can load. In audit mode and under `learn` they are only
// watched from then on.
import { isNativeError } from 'node:util/types';
import { withoutTimeout } from '../../budgets/time/budget.js';
import { isMainThread } from '../../host/thread.js';
import { runningFirst, wrap } from '../../host/wrap.js';
import { warn } from '../../kernel/events.js';
import { type AnyFunction, getOwnPropertyDescriptor } from '../../kernel/primordials.js';
import { addRequestGate } from '../../requests/gates.js';
import { isListening, whenListeningChanges } from '../../requests/listening.js';
import { authority, callBy } from '../authority.js';
import { beforeEachReplyEnds } from '../before-reply.js';
import { logDenial } from '../denial.js';
import { type Comparison, watchObject, watchWritableMembers } from './changes.js';
import { guardMembers, seal, withMethods } from './lock.js';
import { findTargets, staysUnsealed } from './targets.js';

const { setInterval } = globalThis;
const COMPARE_EVERY_MS = 1000;
/** A path through parsed JSON leads only to these, so they are the ones that are checked before each request. */
const WITHIN_REACH_OF_DATA = /^(Object|Function|Array|String|Number|Boolean)\.prototype$/;
/** How V8 words a refused change to a sealed object. It does not say which object that was. */
const REFUSAL = /is not extensible$|^Cannot (delete|redefine) property/;
const REMEDY = 'If that is a polyfill, load it before the server listens, or set permissions.builtins to "open"';

function reportAssignment(resource: string, setter: AnyFunction): void {
  const actor = authority.stack.caller(setter);
  const facts = { package: actor.name, permission: 'builtins', resource };
  const problem = `${actor.name} may not change ${resource}, since built-ins are locked`;
  const error = logDenial(facts, problem, REMEDY, callBy(actor, setter));
  if (authority.enforcing) throw error;
}

/** The code that made the change has finished, so it has no name. */
function reportChange(resource: string): void {
  const problem = `${resource} was changed though built-ins are locked${authority.enforcing ? ', and is put back' : ''}`;
  const call = callBy(authority.principals.unowned(), reportChange);
  logDenial({ package: 'unowned', permission: 'builtins', resource }, problem, REMEDY, call);
}

function explainUncaught(thrown: unknown): void {
  const message: unknown = isNativeError(thrown) && getOwnPropertyDescriptor(thrown, 'message')?.value;
  if (typeof message !== 'string' || !REFUSAL.test(message)) return;
  warn('STANCHION_LOCKED_BUILTINS', `An uncaught error may come from a change to a locked built-in. ${REMEDY}.`);
}

function compareRegularly(comparisons: Comparison[], onChange: (member: string) => void): () => void {
  const compare = (): void => comparisons.forEach((comparison) => comparison(onChange));
  setInterval(compare, COMPARE_EVERY_MS).unref();
  process.on('exit', compare);
  return compare;
}

/** Gives what is to run before each piece of work. */
function lock(targets: Map<object, string>): () => void {
  const builtins = withMethods(targets);
  guardMembers(targets, builtins, reportAssignment);
  seal(builtins);
  process.on('uncaughtExceptionMonitor', explainUncaught);

  const sealed = [...targets].filter(([, name]) => !staysUnsealed(name));
  const unsealed = [...targets].filter(([, name]) => staysUnsealed(name));
  compareRegularly(
    [watchWritableMembers(sealed), ...unsealed.map(([target, name]) => watchObject(target, name, true))],
    reportChange,
  );
  const compareNearest = watchWritableMembers(sealed.filter(([, name]) => WITHIN_REACH_OF_DATA.test(name)));
  return () => compareNearest(reportChange);
}

function watch(targets: Map<object, string>, record: ((member: string) => void) | undefined): void {
  const builtins = withMethods(targets);
  const assigned = new Set<string>();
  guardMembers(targets, builtins, (member, setter) => {
    assigned.add(member);
    if (record) record(member);
    else reportAssignment(member, setter);
  });
  const compare = compareRegularly(
    [...builtins].map(([builtin, name]) => watchObject(builtin, name, false)),
    (member) => void (assigned.has(member) || (record ?? reportChange)(member)),
  );
  if (record) beforeEachReplyEnds(compare);
}

export function lockBuiltinsOnceServing(): void {
  const { recordFinding } = authority;
  const record = recordFinding && ((changedBuiltin: string): void => recordFinding({ changedBuiltin }));
  const targets = findTargets();
  let hasBegun = false;
  let mend: (() => void) | undefined;
  function begin(): void {
    if (hasBegun) return;
    hasBegun = true;
    // A short budget must not leave the work half done.
    withoutTimeout(() => (authority.enforcing ? (mend = lock(targets)) : watch(targets, record)));
  }

  whenListeningChanges(() => void (isListening() && begin()));
  addRequestGate(() => (mend?.(), false));
  if (isMainThread) return;

  // A Worker has a start-up of its own, which is over when it takes a message. Whether the main thread listens by then
  // is a race, so `learn` assumes that it does.
  function beforeMessage(): void {
    if (record || isListening()) begin();
    mend?.();
  }
  const { parentPort } = process.getBuiltinModule('node:worker_threads');
  const dispatch = Symbol.for('nodejs.internal.kHybridDispatch');
  if (parentPort) wrap(parentPort, dispatch, (next) => runningFirst(beforeMessage, next), 'permissions');
}
