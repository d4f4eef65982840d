// SQLite rolls back the whole transaction when a write in it is interrupted, which it does not do for an ordinary error.
// A program that logs the error and goes on would then commit each later statement by itself, and so store the second
// half of its transaction without the first. So that code's later statements fail with the same error until it ends the
// transaction, as they would in PostgreSQL. Other requests go on using the database, and so does code that has tested
// for the timeout.
import type { DatabaseSync } from 'node:sqlite';
import { unguarded } from '../../../host/wrap.js';
import type { Owner } from '../../../kernel/events.js';
import { hiddenField } from '../../../kernel/hidden-field.js';
import { apply } from '../../../kernel/primordials.js';
import { inheritedOwner } from '../../../requests/owner.js';
import { isUnrecognisedOverrun } from '../../../requests/recognition.js';

const { setImmediate } = globalThis;
const STARTS_TRANSACTION = /^\s*begin\b/i;
const UNDOES_TRANSACTION = /^\s*rollback\b(?!(?:\s+transaction)?\s+to\b)/i;

/** For each database, the error that rolled back a transaction, by the owner who began that or else by the database. */
const rollbacks = hiddenField<WeakMap<Owner | DatabaseSync, Error>>();

/** Always false before Node 22.16, which cannot say. */
export const isInTransaction = (database: DatabaseSync): boolean => database.isOpen && database.isTransaction === true;

export function noteRollback(database: DatabaseSync, error: Error): void {
  const errors = rollbacks.get(database) ?? new WeakMap();
  const owner = inheritedOwner();
  rollbacks.set(database, errors);
  errors.set(owner ?? database, error);
  // Code with no owner cannot be told from other such code once its turn of the loop is over.
  if (!owner) setImmediate(() => errors.get(database) === error && errors.delete(database));
}

/** Call it before each statement. It throws if the statement was meant for a transaction that has been rolled back. */
export function refuseAfterRollback(database: DatabaseSync, readSql: () => unknown): void {
  const errors = rollbacks.get(database);
  if (!errors) return;
  const holder = inheritedOwner() ?? database;
  const error = errors.get(holder);
  if (!error) return;
  const sql = String(readSql());
  if (UNDOES_TRANSACTION.test(sql)) {
    errors.delete(holder);
    // With no transaction to undo, SQLite's complaint would take the place of the timeout that is being handled.
    if (!isInTransaction(database)) apply(unguarded(database.exec), database, ['BEGIN']);
  } else if (STARTS_TRANSACTION.test(sql)) {
    errors.delete(holder);
  } else if (isUnrecognisedOverrun(error)) {
    throw error;
  }
}
