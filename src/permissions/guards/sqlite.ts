import { UNNAMEABLE, pinOption, pinPath } from '../../io/file-arguments.js';
import { fileUse } from '../../io/file-uses.js';
import { type AnyFunction, apply, getPrototypeOf } from '../../kernel/primordials.js';
import { callAt, demand } from '../authority.js';
import { filesOpenedBy } from '../sql-files.js';
import { checkFile, demandPath } from './paths.js';
import { before, guard, oncePer } from './inspect.js';

function demandDatabase(checked: AnyFunction, name: string | typeof UNNAMEABLE | undefined, readOnly: boolean): void {
  if (name === '' || name === ':memory:') return;
  let file = name;
  if (typeof name === 'string' && name.startsWith('file:')) {
    const [, spelled = '', query = ''] = /^file:(?:\/\/[^/]*)?([^?#]*)(.*)$/s.exec(name)!;
    if (spelled === ':memory:' || query === '?mode=memory') return;
    file = spelled.includes('%') ? undefined : spelled;
  }
  if (typeof file === 'string')
    return demandPath(checked, [file], 0, 'file', ...(readOnly ? (['read'] as const) : (['write', 'read'] as const)));
  for (const permission of ['write', 'read'] as const) {
    const error = checkFile(callAt(checked), fileUse(permission, 'file', UNNAMEABLE));
    if (error) throw error;
  }
}

const guardTags = oncePer((prototype: object) => {
  for (const key of ['all', 'get', 'iterate', 'run']) {
    before(prototype, key, (checked, [parts]) => {
      if (Array.isArray(parts)) for (const file of filesOpenedBy(parts.join('?'))) demandDatabase(checked, file, false);
    });
  }
});

const guardStatements = oncePer((prototype: object) => {
  for (const key of ['exec', 'prepare']) {
    before(prototype, key, (checked, [sql]) => {
      if (typeof sql === 'string') for (const file of filesOpenedBy(sql)) demandDatabase(checked, file, false);
    });
  }
  guard(prototype, 'createTagStore', (next) => {
    return function (this: unknown, ...args: unknown[]): unknown {
      const store = apply(next, this, args) as object;
      guardTags(getPrototypeOf(store));
      return store;
    };
  });
  before(prototype, 'loadExtension', (checked) => demand(checked, 'ffi', 'anything', 'an SQLite extension'));
});

export function guardSqlite(sqlite: Record<string, AnyFunction | undefined>): void {
  for (const key of ['DatabaseSync', 'Database']) {
    if (!sqlite[key]) continue;
    guardStatements(sqlite[key].prototype);
    before(sqlite, key, (checked, args) => {
      const file = pinPath(args, 0);
      if (file !== undefined) demandDatabase(checked, file, pinOption(args, 1, 'readOnly') === true);
    });
  }
  guard(sqlite, 'backup', (next) => {
    return function checked(...args: unknown[]): unknown {
      try {
        const file = pinPath(args, 1);
        if (file !== undefined) demandDatabase(checked, file, false);
      } catch (error) {
        return Promise.reject(error);
      }
      return next(...args);
    };
  });
}
