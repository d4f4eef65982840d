// Records which timeouts are recognised, meaning that the program has shown that it knows what it caught. One that is
// not recognised may have been swallowed by accident.
import { overrunBehind } from '../kernel/errors.js';
import { hiddenField } from '../kernel/hidden-field.js';

const recognised = hiddenField<true>();

export function markRecognised(error: object): void {
  recognised.set(overrunBehind(error) ?? error, true);
}

/** Whether this is, or wraps, a timeout that the program has not recognised. It runs none of the program's code. */
export function isUnrecognisedOverrun(thrown: unknown): boolean {
  const timeout = overrunBehind(thrown);
  return timeout !== undefined && !recognised.get(timeout);
}
