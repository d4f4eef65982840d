// Has the Judge decide on the files that a call uses.
import { realPath } from '../../host/paths.js';
import { UNNAMEABLE, pinPath } from '../../io/file-arguments.js';
import { fileUse } from '../../io/file-uses.js';
import type { Permission, Use, UseKind } from '../../io/use.js';
import type { PermissionError } from '../../kernel/errors.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { type Call, callAt, check } from '../authority.js';
import { noteEnvFile } from './env-files.js';

const ENVIRONMENT_FILE = /^\/proc\/\d+\/(task\/\d+\/)?(environ|mem)$/;

/** A file that shows a process's variables needs those too. */
export function checkFile(call: Call, use: Use, guard?: AnyFunction): PermissionError | undefined {
  const { kind, resource } = use;
  const error = check(call, use, guard);
  if (!error && kind === 'file' && use.permission === 'read') noteEnvFile(call, resource);
  if (error || resource[1] !== 'p' || kind === 'metadata' || !ENVIRONMENT_FILE.test(resource)) return error;
  return check(call, { permission: 'env', kind: 'anything', resource });
}

/** Throws unless the caller of `guard` has each of `permissions` for the path in `args[index]`. */
export function demandPath(
  guard: AnyFunction,
  args: unknown[],
  index: number,
  kind: UseKind,
  ...permissions: Permission[]
): void {
  const file = pinPath(args, index);
  if (file === undefined) return;
  for (const permission of permissions) {
    const use = fileUse(permission, kind, file === UNNAMEABLE ? file : realPath(file));
    const error = checkFile(callAt(guard, permission), use, guard);
    if (error) throw error;
  }
}
