// A query gets what remains of the callback's budget. SQLite checks the deadline between its own instructions.
import { join } from 'node:path';
import { type Layer, wrapBuiltin, unguarded } from '../../../host/wrap.js';
import { binaryFolder } from '../../../host/native.js';
import { warn } from '../../../kernel/events.js';
import { apply, getPrototypeOf } from '../../../kernel/primordials.js';
import { nowMs, syncLimit, syncTimeout } from './limits.js';
import { native } from './native.js';
import { LEAST_SYNC_MS } from './pool.js';

const SQLITE_INTERRUPT = 9;
const QUERIES = ['all', 'get', 'run'];

/** A function defined in JavaScript may run a query inside another. */
let depth = 0;
let startedAt = 0;
let allowedMs = 0;

const limited =
  (name: string): Layer =>
  (next) =>
    function (this: unknown, ...args: unknown[]): unknown {
      const limitMs = Math.max(syncLimit(), LEAST_SYNC_MS);
      if (limitMs === Infinity && depth === 0) return apply(next, this, args);
      const nested = depth++ > 0;
      if (!nested) [startedAt, allowedMs] = [nowMs(), limitMs];
      native.limitQueries(limitMs);
      try {
        return apply(next, this, args);
      } catch (error) {
        const interrupted = (error as { errcode?: number } | undefined)?.errcode === SQLITE_INTERRUPT;
        throw interrupted ? syncTimeout({ operation: `sqlite.${name}` }) : error;
      } finally {
        depth--;
        native.limitQueries(nested ? Math.max(startedAt + allowedMs - nowMs(), 0) : Infinity);
      }
    };

function limit(prototype: object, names: string[]): void {
  for (const name of names) wrapBuiltin(prototype, name, limited(name));
}

export function guard({ DatabaseSync, StatementSync }: typeof import('node:sqlite')): void {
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
  // On Node 24, each tag store has a prototype of its own.
  const limitedStores = new WeakSet<object>();
  wrapBuiltin(
    DatabaseSync.prototype,
    'createTagStore',
    (next) =>
      function (this: unknown, ...args: unknown[]): unknown {
        const store = apply(next, this, args);
        if (!limitedStores.has(getPrototypeOf(store))) limit(getPrototypeOf(store), QUERIES);
        limitedStores.add(getPrototypeOf(store));
        return store;
      },
  );
}
