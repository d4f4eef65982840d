// Knows which timeouts the program has handled on purpose.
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
