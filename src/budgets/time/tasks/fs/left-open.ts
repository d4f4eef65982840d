// As a Worker ends, Node closes the descriptors that it has left open. The pool does the same for those that it opened.
import { unguarded } from '../../../../host/wrap.js';
import { platform } from '../native.js';
import { binding } from './binding.js';

const NEVER_OPEN = 2 ** 31 - 1;

/** A Worker cannot read its own `trackUnmanagedFds` option. But only with that does Node warn of a stray `close`. */
function warnsOfStrayClose(): boolean {
  const { emitWarning } = process;
  let hasWarned = false;
  Reflect.set(process, 'emitWarning', () => (hasWarned = true));
  try {
    unguarded(binding.close)(NEVER_OPEN);
  } catch {
    // The call fails, after the warning.
  } finally {
    Reflect.set(process, 'emitWarning', emitWarning);
  }
  return hasWarned;
}

let closes: boolean | undefined;

/** Whether this thread's descriptors are to be closed when it ends. */
export const closesLeftovers = (): boolean => (closes ??= !platform.isMainThread && warnsOfStrayClose());
