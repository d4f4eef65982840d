// The ready-made restrictions decide nothing themselves. Each states its limits as grants, which are matched against
// the same uses, by the same code, as those of `permissions`.
import type { Grants } from '../../config/sections/permissions.js';
import { realPath } from '../../host/paths.js';
import { PackageFolders } from '../../identity/package-folders.js';
import type { Refuse, Use } from '../../io/use.js';
import { GrantSet } from '../../permissions/judge/grant-set.js';
import type { Reason } from '../rules/rule.js';

/** Gives the reason to log for a use that `grants` do not allow. */
export function confinedTo(grants: Grants): Refuse<Reason> {
  const root = realPath('.');
  // The entries of a policy do not use ~, $TMPDIR or the names of programs.
  const places = { root, home: root, temp: root, searchPath: '', packages: new PackageFolders([]) };
  const limits = new GrantSet('policy', grants, places);
  return (use: Use) => {
    if (limits.allowing(use) !== undefined) return undefined;
    const { permission, kind, resource } = use;
    return { permission, resource: kind === 'socket-file' ? `unix:${resource}` : resource };
  };
}
