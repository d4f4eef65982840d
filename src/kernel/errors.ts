import { hiddenField } from './hidden-field.js';
import { apply, defineProperty, getOwnPropertyDescriptor, ownKeys, setPrototypeOf } from './primordials.js';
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

/** Set while V8 is throwing an error that stands for a timeout. It makes that error into one, if `value` is it. */
let reveal: ((value: unknown) => void) | undefined;

export function revealTimeoutsWith(next: typeof reveal): void {
  reveal = next;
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
const isKnownTimeout = timeouts.has.bind(timeouts);
/** Until the first timeout, no error needs a look inside. */
let hasTimedOut = false;

/** Stanchion's own test. `instanceof` is for the program, and says that it handles the timeout on purpose. */
export function isTimeout(value: unknown): value is TimeoutError {
  reveal?.(value);
  return isKnownTimeout(value as object);
}

const isInstance = Function.prototype[Symbol.hasInstance];

export class TimeoutError extends Error {
  declare readonly code: 'ERR_STANCHION_TIMEOUT';
  declare readonly kind: 'callback' | 'task';
  declare readonly budgetMs: number;
  declare readonly elapsedMs: number;
  declare readonly operation?: string;
  declare statusCode: number;

  constructor(facts: TimeoutFacts, message?: string) {
    super(message ?? describeOverrun(facts));
    defineField(this, 'code', 'ERR_STANCHION_TIMEOUT');
    defineField(this, 'kind', facts.kind);
    defineField(this, 'budgetMs', facts.budgetMs);
    defineField(this, 'elapsedMs', round(facts.elapsedMs * 10) / 10);
    if (facts.operation !== undefined) defineField(this, 'operation', facts.operation);
    rememberAsTimeout(this);
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    reveal?.(value);
    return apply(isInstance, this, [value]);
  }
}

function describeOverrun({ kind, budgetMs, operation }: TimeoutFacts): string {
  return `${operation ?? kind} ran over its budget of ${round(budgetMs * 10) / 10} ms`;
}

function defineField(error: object, key: string, value: unknown): void {
  const field = { __proto__: null, value, enumerable: true, writable: true, configurable: true };
  defineProperty(error, key, field);
}

function rememberAsTimeout(error: object): void {
  remember(error);
  rememberTimeout(error);
  hasTimedOut = true;
}

const originals = hiddenField<TimeoutError>();

/** Turns an error that is already being thrown into a twin of `original`, which `timeoutBehind` gives for it. */
export function makeTwinOf(original: TimeoutError, error: object, stack: unknown): void {
  setPrototypeOf(error, TimeoutError.prototype);
  for (const key of ownKeys(original)) {
    if (key !== 'stack') defineProperty(error, key, getOwnPropertyDescriptor(original, key)!);
  }
  Reflect.set(error, 'stack', stack);
  originals.set(error, original);
  rememberAsTimeout(error);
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

/** The timeout, as it was reported, that a thrown value is or wraps. It runs none of the program's code. */
export function timeoutBehind(thrown: unknown): TimeoutError | undefined {
  const found = hasTimedOut ? (findWrapped(thrown, isTimeout, isAftermath) as TimeoutError | undefined) : undefined;
  return found && (originals.get(found) ?? found);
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
