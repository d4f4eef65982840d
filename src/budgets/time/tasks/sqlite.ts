// A query gets what remains of the callback's budget. SQLite checks the deadline between its own instructions.
import { join } from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { type Layer, wrapBuiltin, unguarded } from '../../../host/wrap.js';
import { binaryFolder } from '../../../host/native.js';
import { warn } from '../../../kernel/events.js';
import { hiddenField } from '../../../kernel/hidden-field.js';
import { apply, getPrototypeOf } from '../../../kernel/primordials.js';
import { nowMs, syncLimit, syncTimeout } from './limits.js';
import { native } from './native.js';
import { LEAST_SYNC_MS } from './pool.js';
import { isInTransaction, noteRollback, refuseAfterRollback } from './sqlite-rollback.js';

const SQLITE_INTERRUPT = 9;
const QUERIES = ['all', 'get', 'run'];

/** A function defined in JavaScript may run a query inside another. */
let depth = 0;
let startedAt = 0;
let allowedMs = 0;

let Database: typeof DatabaseSync;
/** The database that each statement, iterator of rows and tag store works on. */
const databases = hiddenField<DatabaseSync>();

const databaseOf = (subject: unknown): DatabaseSync | undefined =>
  subject instanceof Database ? subject : databases.get(Object(subject));

const passDatabaseOn: Layer = (next) =>
  function (this: object, ...args: unknown[]): unknown {
    const made = apply(next, this, args) as object;
    const database = databaseOf(this);
    if (database) databases.set(made, database);
    return made;
  };

/** A statement knows its text. `exec` takes a text, and a tag store a template. */
const sqlOf = (subject: unknown, first: unknown): unknown =>
  (subject as Partial<StatementSync>).sourceSQL ?? (Array.isArray(first) ? first[0] : first);

const limited =
  (name: string): Layer =>
  (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const database = databaseOf(this);
      if (database) refuseAfterRollback(database, () => sqlOf(this, args[0]));
      const limitMs = Math.max(syncLimit(), LEAST_SYNC_MS);
      if (limitMs === Infinity && depth === 0) return apply(next, this, args);
      const wasInTransaction = database !== undefined && isInTransaction(database);
      const nested = depth++ > 0;
      if (!nested) [startedAt, allowedMs] = [nowMs(), limitMs];
      native.limitQueries(limitMs);
      try {
        return apply(next, this, args);
      } catch (error) {
        const interrupted = (error as { errcode?: number } | undefined)?.errcode === SQLITE_INTERRUPT;
        if (!interrupted) throw error;
        const timeout = syncTimeout({ operation: `sqlite.${name}` });
        if (wasInTransaction && !isInTransaction(database)) noteRollback(database, timeout);
        throw timeout;
      } finally {
        depth--;
        native.limitQueries(nested ? Math.max(startedAt + allowedMs - nowMs(), 0) : Infinity);
      }
    };

function limit(prototype: object, names: string[]): void {
  for (const name of names) wrapBuiltin(prototype, name, limited(name));
}

export function guard({ DatabaseSync, StatementSync }: typeof import('node:sqlite')): void {
  Database = DatabaseSync;
  try {
    const scratch = new (unguarded(DatabaseSync as never) as typeof DatabaseSync)(':memory:', { allowExtension: true });
    // The library is loaded already, so this needs neither its file nor a descriptor.
    apply(unguarded(scratch.loadExtension), scratch, [join(binaryFolder(), 'tasks.node')]);
    const rows = scratch.prepare('SELECT 1').iterate();
    limit(
      getPrototypeOf(rows),
      ['next', 'toArray'].filter((name) => Object.hasOwn(getPrototypeOf(rows), name)),
    );

    scratch.close();
  } catch (error) {
    return warn('STANCHION_NO_SQLITE_TIMEOUTS', `node:sqlite queries have no timeouts on this Node: ${error}`);
  }
  limit(DatabaseSync.prototype, ['exec', 'applyChangeset']);
  limit(StatementSync.prototype, QUERIES);
  wrapBuiltin(DatabaseSync.prototype, 'prepare', passDatabaseOn);
  wrapBuiltin(StatementSync.prototype, 'iterate', passDatabaseOn);
  // On Node 24, each tag store has a prototype of its own.
  const limitedStores = new WeakSet<object>();
  wrapBuiltin(
    DatabaseSync.prototype,
    'createTagStore',
    (next) =>
      function (this: unknown, ...args: unknown[]): unknown {
        const store = apply(next, this, args);
        const prototype = getPrototypeOf(store) as object;
        databases.set(store, this as DatabaseSync);
        if (limitedStores.has(prototype)) return store;
        limitedStores.add(prototype);
        limit(prototype, QUERIES);
        wrapBuiltin(prototype, 'iterate', passDatabaseOn);
        return store;
      },
  );
}
