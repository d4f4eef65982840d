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

export class TimeoutError extends Error {
  readonly code = 'ERR_STANCHION_TIMEOUT';
  readonly kind: 'callback' | 'task';
  readonly budgetMs: number;
  readonly elapsedMs: number;
  declare readonly operation?: string;
  declare statusCode: number;

  constructor({ kind, budgetMs, elapsedMs, operation }: TimeoutFacts, message?: string) {
    super(message ?? `${operation ?? kind} ran over its budget of ${Math.round(budgetMs * 10) / 10} ms`);
    this.kind = kind;
    this.budgetMs = budgetMs;
    this.elapsedMs = Math.round(elapsedMs * 10) / 10;
    if (operation !== undefined) this.operation = operation;
    remember(this);
  }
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
