import { StanchionError } from './errors.js';
import { printable } from './printable.js';

export function usageError(problem: string): StanchionError {
  return new StanchionError('ERR_STANCHION_USAGE', printable(problem));
}

let divert = (_line: string): boolean => false;

/** For a process whose stderr is not where the user looks. `write` returns whether it took the line. */
export function divertUserErrors(write: typeof divert): void {
  divert = write;
}

/** Prints a mistake of the user's without a stack and exits with 2. Anything else is a bug, and is rethrown. */
export function exitOnUserError(error: unknown): never {
  const { code, message } = error as NodeJS.ErrnoException;
  if (!(error instanceof StanchionError) && !String(code).startsWith('ERR_PARSE_ARGS_')) throw error;
  const line = `stanchion: ${message} [${code}]\n`;
  if (!divert(line)) process.stderr.write(line);
  process.exit(2);
}
