import { StanchionError } from '../kernel/errors.js';

/** Prints a mistake of the user's without a stack and exits with 2. Anything else is a bug, and is rethrown. */
export function exitOnUserError(error: unknown): never {
  const { code, message } = error as NodeJS.ErrnoException;
  if (!(error instanceof StanchionError) && !String(code).startsWith('ERR_PARSE_ARGS_')) throw error;
  process.stderr.write(`stanchion: ${message} [${code}]\n`);
  process.exit(2);
}
