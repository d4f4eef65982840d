import type { Use } from '../../io/use.js';
import type { PermissionError } from '../../kernel/errors.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { type Call, check } from '../authority.js';

/** Checks an address once for each call, however many of Node's layers it passes through. */
export function checkAddress(call: Call, use: Use, guard?: AnyFunction): PermissionError | undefined {
  const key = `${use.kind} ${use.resource}`;
  if (call.actor.exempt || call.cleared === key) return undefined;
  const error = check(call, use, guard);
  if (!error) call.cleared = key;
  return error;
}

/** Whether `call` has been allowed to reach or listen on `host`, at some port. */
export const hasCleared = ({ cleared }: Call, host: string): boolean =>
  cleared !== undefined && (cleared.startsWith(`connect ${host}:`) || cleared.startsWith(`listen ${host}:`));
