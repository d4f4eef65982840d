import type { Owner } from '../kernel/events.js';

const owners = new WeakMap<Error, Owner>();

/** Notes whose request fails if nobody catches this TimeoutError or PermissionError. */
export function blame(error: Error, owner: Owner | undefined): void {
  if (owner) owners.set(error, owner);
}
