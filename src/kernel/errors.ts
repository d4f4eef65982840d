import type { ErrorCode } from './codes.js';
import { hiddenField } from './hidden-field.js';
import {
  apply,
  defineProperty,
  getOwnPropertyDescriptor,
  getPrototypeOf,
  ownKeys,
  setPrototypeOf,
} from './primordials.js';
import { findWrapped } from './wrapped-errors.js';

/** A mistake that the user can correct. The message names the cause and the remedy. */
export class StanchionError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Set while V8 is throwing an error that stands for a timeout. It makes that error into one, if `value` is it. */
let reveal: ((value: unknown) => void) | undefined;

export function revealOverrunsWith(next: typeof reveal): void {
  reveal = next;
}

/** Errors that a guard raised. Left uncaught, they fail one request and not the process. */
const raisedByGuards = new WeakSet<object>();
const remember = raisedByGuards.add.bind(raisedByGuards);
export const isGuardError = raisedByGuards.has.bind(raisedByGuards) as (
  value: unknown,
) => value is Overrun | PermissionError;

export interface TimeoutFacts {
  kind: 'callback' | 'task' | 'request';
  budgetMs: number;
  elapsedMs: number;
  /** The Node API that was cut short, such as `fs.readFile`. */
  operation?: string | undefined;
}

const { round } = Math;

/** An error that stops code for using too much time or memory. Both kinds are delivered and contained in one way. */
export type Overrun = TimeoutError | MemoryError;

const overruns = new WeakSet<object>();
const rememberOverrun = overruns.add.bind(overruns);
const isKnownOverrun = overruns.has.bind(overruns);
/** Until the first overrun, no error needs a look inside. */
let hasOverrun = false;

/** Stanchion's own test. `instanceof` is for the program, and says that it handles the timeout on purpose. */
export function isOverrun(value: unknown): value is Overrun {
  reveal?.(value);
  return isKnownOverrun(value as object);
}

const isInstance = Function.prototype[Symbol.hasInstance];

export class TimeoutError extends Error {
  declare readonly code: 'ERR_STANCHION_TIMEOUT';
  declare readonly kind: 'callback' | 'task' | 'request';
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
    rememberAsOverrun(this);
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    reveal?.(value);
    return apply(isInstance, this, [value]);
  }
}

export interface MemoryFacts {
  limitBytes: number;
  usedBytes: number;
}

export class MemoryError extends Error {
  declare readonly code: 'ERR_STANCHION_MEMORY';
  declare readonly limitBytes: number;
  /** How much was in use, or would have been after an allocation that was refused. */
  declare readonly usedBytes: number;
  declare statusCode: number;

  constructor(facts: MemoryFacts, message = 'out of memory') {
    super(message);
    defineField(this, 'code', 'ERR_STANCHION_MEMORY');
    defineField(this, 'limitBytes', round(facts.limitBytes));
    defineField(this, 'usedBytes', round(facts.usedBytes));
    rememberAsOverrun(this);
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

function rememberAsOverrun(error: object): void {
  remember(error);
  rememberOverrun(error);
  hasOverrun = true;
}

const originals = hiddenField<Overrun>();

/** Turns an error that is already being thrown into a twin of `original`, which `overrunBehind` gives for it. */
export function makeTwinOf(original: Overrun, error: object, stack: unknown): void {
  setPrototypeOf(error, getPrototypeOf(original));
  for (const key of ownKeys(original)) {
    if (key !== 'stack') defineProperty(error, key, getOwnPropertyDescriptor(original, key)!);
  }
  Reflect.set(error, 'stack', stack);
  originals.set(error, original);
  rememberAsOverrun(error);
}

const aftermaths = new WeakSet<object>();
const rememberAftermath = aftermaths.add.bind(aftermaths);
const isAftermath = aftermaths.has.bind(aftermaths);

/**
 * Marks an error that follows from a timeout, such as that of a connection which had to be destroyed. A server
 * contains it like a timeout. Otherwise it is an ordinary error, even if its `cause` is the timeout: whoever gets it
 * may ignore it, or try again and succeed.
 */
export function markFollowsOverrun<Aftermath extends object>(error: Aftermath): Aftermath {
  rememberAftermath(error);
  hasOverrun = true;
  return error;
}

/** Whether this is, or wraps, an error that `markFollowsOverrun` was given. */
export function followsOverrun(thrown: unknown): boolean {
  return hasOverrun && findWrapped(thrown, isAftermath) !== undefined;
}

/** The overrun, as it was reported, that a thrown value is or wraps. It runs none of the program's code. */
export function overrunBehind(thrown: unknown): Overrun | undefined {
  const found = hasOverrun ? (findWrapped(thrown, isOverrun, isAftermath) as Overrun | undefined) : undefined;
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
for (const { prototype } of [TimeoutError, MemoryError]) {
  Object.defineProperty(prototype, 'statusCode', { value: 503, writable: true, configurable: true });
}

for (const { prototype, name } of [StanchionError, TimeoutError, MemoryError, PermissionError]) {
  Object.defineProperty(prototype, 'name', { value: name, writable: true, configurable: true });
}
