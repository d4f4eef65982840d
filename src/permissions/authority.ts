// The guards' way to the Judge. A guard is a wrapper around one of Node's functions. It finds out who is calling
// (`callAt`), describes what the call would do, and asks whether that is allowed (`check`, or `demand`, which throws).
//
// One call by the program often passes several guards, as when `readFile` calls `open`. So the call in progress is kept
// in a variable, and the inner guards take its caller from there and not from the stack. That variable holds only while
// the call is on the stack. A guard whose work goes on later must keep the `Call` and enter it again.
import type { Permission, Use, UseKind } from '../io/use.js';
import type { PermissionError } from '../kernel/errors.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import type { CallStack } from './judge/call-stack.js';
import type { Judge, Refusal } from './judge/judge.js';
import type { Principal, Principals } from './judge/principals.js';
import type { Finding } from './learn/findings.js';
import { core } from './sealed-realm.js';

export interface Authority {
  principals: Principals;
  stack: CallStack;
  judge: Judge;
  learning: boolean;
  /** False in audit mode and while learning. */
  enforcing: boolean;
  /** Whether the config has `permissions.app`. */
  appHasEntry: boolean;
  /** Set while learning. */
  recordFinding: ((finding: Finding) => void) | undefined;
  /** Logs or records a refusal, and returns the error to raise, if any. */
  onRefusal(refusal: Refusal, call: Call): PermissionError | undefined;
  /** While learning: whether this is a test runner or a part of one. */
  isTool(principal: Principal): boolean;
  /** The variables that keep a child of `starter` under these permissions. */
  variablesFor(starter: Principal): Record<string, string>;
}

/** Set once, before any guard is installed. */
export const authority = {} as Authority;

/** One call by the program into a built-in. All the guards that it passes share this object. */
export interface Call {
  actor: Principal;
  /** The function that the program called. The frames above it are the callers. */
  entry: AnyFunction;
  /** The built-in's name, where the call came through a view. */
  name: string | undefined;
  /** What has been allowed already, so that Node's nested calls are not checked or logged again. */
  cleared: string | undefined;
  /** The request that made the call. It is set where a check comes later, when that request is no longer running. */
  owner: Owner | undefined;
}

let current: Call | undefined;

export const currentCall = (): Call | undefined => current;

/** Calls `action` with `call` as the call in progress. With none, the guards that it reaches find their caller afresh. */
export function runInCall(
  call: Call | undefined,
  action: AnyFunction,
  self: unknown,
  args: ArrayLike<unknown>,
): unknown {
  const outer = current;
  current = call;
  try {
    return apply(action, self, args);
  } finally {
    current = outer;
  }
}

export const callBy = (actor: Principal, entry: AnyFunction): Call => ({
  actor,
  entry,
  name: undefined,
  cleared: undefined,
  owner: undefined,
});

/** The call that `guard` is a part of. A view knows its caller; otherwise the stack is read. */
export function callAt(guard: AnyFunction, permission?: Permission): Call {
  return current ?? callBy(authority.stack.caller(guard, permission), guard);
}

/** The error to raise if `call` may not do this. `guard` lets Node and Stanchion do their own work within a call. */
export function check(call: Call, use: Use, guard?: AnyFunction): PermissionError | undefined {
  const refusal = authority.judge.refusal(call.actor, use, call.entry);
  if (!refusal || (guard && authority.stack.caller(guard, use.permission) === core.trusted)) return undefined;
  return runInCall(undefined, authority.onRefusal, undefined, [refusal, call]) as PermissionError | undefined;
}

/** Throws unless the caller of `guard` may do this. */
export function demand(guard: AnyFunction, permission: Permission, kind: UseKind, resource: string): void {
  const error = check(callAt(guard, permission), { permission, kind, resource }, guard);
  if (error) throw error;
}

/** Throws unless the caller of `guard` may use every variable. `why` stands in for their names. */
export function demandEveryVariable(guard: AnyFunction, why: string): void {
  const error = check(callBy(authority.stack.caller(guard), guard), {
    permission: 'env',
    kind: 'anything',
    resource: why,
  });
  if (error) throw error;
}
