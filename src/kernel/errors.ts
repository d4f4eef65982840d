import { defineProperty, getPrototypeOf, setPrototypeOf } from './primordials.js';
import { findWrapped } from './wrapped-errors.js';

/** A mistake that the user can correct. The message names the cause and the remedy. */
export class StanchionError extends Error {
  constructor(
    readonly code: `ERR_STANCHION_${string}`,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Errors that a guard raised. Left uncaught, they fail one request and not the process. */
const raisedByGuards = new WeakSet<object>();
const remember = raisedByGuards.add.bind(raisedByGuards);
export const isGuardError = raisedByGuards.has.bind(raisedByGuards) as (
  value: unknown,
) => value is TimeoutError | PermissionError;

export interface TimeoutFacts {
  kind: 'callback' | 'task';
  budgetMs: number;
  elapsedMs: number;
  /** The Node API that was cut short, such as `fs.readFile`. */
  operation?: string | undefined;
}

const { round } = Math;
const timeouts = new WeakSet<object>();
const rememberTimeout = timeouts.add.bind(timeouts);
/** Until the first timeout, no error needs a look inside. */
let hasTimedOut = false;

/** Stanchion's own test. `instanceof` is for the program, and says that it handles the timeout on purpose. */
export const isTimeout = timeouts.has.bind(timeouts) as (value: unknown) => value is TimeoutError;

export class TimeoutError extends Error {
  declare readonly code: 'ERR_STANCHION_TIMEOUT';
  declare readonly kind: 'callback' | 'task';
  declare readonly budgetMs: number;
  declare readonly elapsedMs: number;
  declare readonly operation?: string;
  declare statusCode: number;

  constructor(facts: TimeoutFacts, message?: string) {
    super(message ?? describeOverrun(facts));
    makeTimeoutError(this, facts, message);
  }
}

function describeOverrun({ kind, budgetMs, operation }: TimeoutFacts): string {
  return `${operation ?? kind} ran over its budget of ${round(budgetMs * 10) / 10} ms`;
}

function defineField(error: object, key: string, value: unknown, enumerable = true): void {
  const field = { __proto__: null, value, enumerable, writable: true, configurable: true };
  defineProperty(error, key, field);
}

/** Turns any error into a TimeoutError, in place. Its `stack` is left as it is. */
export function makeTimeoutError(error: object, facts: TimeoutFacts, message?: string): TimeoutError {
  let link = getPrototypeOf(error);
  while (link !== null && link !== TimeoutError.prototype) link = getPrototypeOf(link);
  // An instance of a subclass keeps its class.
  if (link === null) setPrototypeOf(error, TimeoutError.prototype);
  defineField(error, 'message', message ?? describeOverrun(facts), false);
  defineField(error, 'code', 'ERR_STANCHION_TIMEOUT');
  defineField(error, 'kind', facts.kind);
  defineField(error, 'budgetMs', facts.budgetMs);
  defineField(error, 'elapsedMs', round(facts.elapsedMs * 10) / 10);
  if (facts.operation !== undefined) defineField(error, 'operation', facts.operation);
  remember(error);
  rememberTimeout(error);
  hasTimedOut = true;
  return error as TimeoutError;
}

const aftermaths = new WeakSet<object>();
const rememberAftermath = aftermaths.add.bind(aftermaths);
const isAftermath = aftermaths.has.bind(aftermaths);

/**
 * Marks an error that follows from a timeout, such as that of a connection which had to be destroyed. A server
 * contains it like a timeout. Otherwise it is an ordinary error, even if its `cause` is the timeout: whoever gets it
 * may ignore it, or try again and succeed.
 */
export function markFollowsTimeout<Aftermath extends object>(error: Aftermath): Aftermath {
  rememberAftermath(error);
  hasTimedOut = true;
  return error;
}

/** Whether this is, or wraps, an error that `markFollowsTimeout` was given. */
export function followsTimeout(thrown: unknown): boolean {
  return hasTimedOut && findWrapped(thrown, isAftermath) !== undefined;
}

/** The timeout that a thrown value is or wraps. It runs none of the program's code. */
export function timeoutBehind(thrown: unknown): TimeoutError | undefined {
  return hasTimedOut ? (findWrapped(thrown, isTimeout, isAftermath) as TimeoutError | undefined) : undefined;
}

export interface PermissionFacts {
  package: string;
  permission: string;
  resource: string;
}

export class PermissionError extends Error {
  readonly code = 'EACCES';
  readonly package: string;
  readonly permission: string;
  readonly resource: string;

  constructor(facts: PermissionFacts, message?: string) {
    super(message ?? `${facts.package} has no ${facts.permission} permission for ${facts.resource}`);
    this.package = facts.package;
    this.permission = facts.permission;
    this.resource = facts.resource;
    remember(this);
  }
}

// Express, Fastify and Koa answer with the status of an error that they catch.
Object.defineProperty(TimeoutError.prototype, 'statusCode', { value: 503, writable: true, configurable: true });

for (const { prototype, name } of [StanchionError, TimeoutError, PermissionError]) {
  Object.defineProperty(prototype, 'name', { value: name, writable: true, configurable: true });
}
