import { StanchionError } from './errors.js';
import { printable } from './printable.js';

export function usageError(problem: string): StanchionError {
  return new StanchionError('ERR_STANCHION_USAGE', printable(problem));
}

/** Prints a mistake of the user's without a stack and exits with 2. Anything else is a bug, and is rethrown. */
export function exitOnUserError(error: unknown): never {
  const { code, message } = error as NodeJS.ErrnoException;
  if (!(error instanceof StanchionError) && !String(code).startsWith('ERR_PARSE_ARGS_')) throw error;
  process.stderr.write(`stanchion: ${message} [${code}]\n`);
  process.exit(2);
}
