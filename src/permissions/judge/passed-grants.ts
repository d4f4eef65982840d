// Reads the `passes` key of a package's entry. A package's grants flow to its dependencies, which are called its heirs,
// and `passes` limits an heir to a part of those grants.
import type { GrantTable, Grants } from '../../config/sections/permissions.js';
import type { Permission } from '../../io/use.js';

/**
 * What `passes` allows an heir, with each `true` spelled out, or `grants` itself for an heir to everything.
 * The holder's own grants bound it too.
 */
export function passedTo(heir: string, grants: Grants): GrantTable {
  const limit = grants.passes?.get(heir) ?? grants.passes?.get('*');
  if (!limit) return grants;
  const permissions = Object.keys(limit) as Permission[];
  return Object.fromEntries(permissions.map((key) => [key, limit[key] === true ? grants[key] : limit[key]]));
}
