// Holds back the results of a recursive `readdir` or a `glob` that a symbolic link has led out of the caller's grants.
import { type Listed, linkedFolderCheck } from '../../io/listed-folders.js';
import type { PermissionError } from '../../kernel/errors.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { currentOwner } from '../../requests/owner.js';
import type { Call } from '../authority.js';
import { checkFile } from './paths.js';

type Check = (listed: Listed) => PermissionError | undefined;

function firstDenial(results: Listed[], check: Check): PermissionError | undefined {
  for (const listed of results) {
    const error = check(listed);
    if (error) return error;
  }
  return undefined;
}

function checkAll(results: Listed[], check: Check): Listed[] {
  const error = firstDenial(results, check);
  if (error) throw error;
  return results;
}

async function* checkInTurn(results: AsyncIterable<Listed>, check: Check): AsyncGenerator<Listed> {
  for await (const listed of results) yield checkAll([listed], check)[0]!;
}

/** Calls `list`, which uses `args`, and checks its results in whichever way that form of the function delivers them. */
export function checkListing(call: Call, name: string, args: unknown[], list: () => unknown): unknown {
  // The results may come when the request that asked for them is no longer running.
  const later = { ...call, owner: call.owner ?? currentOwner() };
  const check = linkedFolderCheck(name, args, (use) => checkFile(later, use));
  const callback = args.at(-1) as AnyFunction;
  if (typeof callback === 'function') {
    args[args.length - 1] = (error: unknown, results: Listed[]): unknown => {
      const failure = error ?? firstDenial(results, check);
      return failure ? callback(failure) : callback(error, results);
    };
  }
  const results = list();
  if (Array.isArray(results)) return checkAll(results, check);
  if (results instanceof Promise) return results.then((all: Listed[]) => checkAll(all, check));
  return results && checkInTurn(results as AsyncIterable<Listed>, check);
}
