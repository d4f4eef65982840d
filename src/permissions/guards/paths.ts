import { fileURLToPath } from 'node:url';
import { isUint8Array } from 'node:util/types';
import type { Permission, UseKind } from '../../io/use.js';
import type { PermissionError } from '../../kernel/errors.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { type Call, callAt, check } from '../authority.js';
import { core } from '../sealed-realm.js';

const { attempt, readlink, realPath, isAbsolute } = core.files;
const { from: toBuffer } = Buffer;

/** Bytes that are not UTF-8 name a file that no entry can. */
export const UNNAMEABLE = Symbol('unnameable');

/**
 * The text of a path argument, or undefined for what Node will reject. The argument is replaced with a copy,
 * so that a getter or a shared buffer cannot show the check one path and the call another.
 */
export function settlePath(args: unknown[], index: number): string | typeof UNNAMEABLE | undefined {
  const value = args[index];
  if (typeof value === 'string') return value;
  if (isUint8Array(value)) {
    const bytes = (args[index] = toBuffer(value));
    const text = bytes.toString();
    return toBuffer(text).equals(bytes) ? text : UNNAMEABLE;
  }
  if (Object(value) !== value || !('href' in (value as object))) return undefined;
  const text = attempt(() => fileURLToPath(value as URL));
  if (text !== undefined) return (args[index] = text);
  // Node may yet find a path in an object that changes its answers.
  return value instanceof URL && value.protocol !== 'file:' && Object.keys(value).length === 0 ? undefined : UNNAMEABLE;
}

/** The file behind a descriptor: undefined for a pipe or socket, and `UNNAMEABLE` where the system will not say. */
export function pathOfDescriptor(fd: number): string | typeof UNNAMEABLE | undefined {
  if (process.platform !== 'linux') return UNNAMEABLE;
  const target = attempt(() => readlink(`/proc/self/fd/${fd}`));
  if (target === undefined) return core.files.exists('/proc/self/fd') ? undefined : UNNAMEABLE;
  return isAbsolute(target) ? target.replace(/ \(deleted\)$/, '') : undefined;
}

const ENVIRONMENT_FILE = /^\/proc\/\d+\/(task\/\d+\/)?(environ|mem)$/;

/** Checks a path that has no links left in it. */
export function checkRealPath(
  call: Call,
  permission: Permission,
  kind: UseKind,
  resource: string | typeof UNNAMEABLE,
  guard?: AnyFunction,
): PermissionError | undefined {
  if (resource === UNNAMEABLE)
    return check(call, { permission, kind: 'anything', resource: 'a file with no usable name' }, guard);
  const error = check(call, { permission, kind, resource }, guard);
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
  const file = settlePath(args, index);
  if (file === undefined) return;
  for (const permission of permissions) {
    const error = checkRealPath(
      callAt(guard, permission),
      permission,
      kind,
      file === UNNAMEABLE ? file : realPath(file),
      guard,
    );
    if (error) throw error;
  }
}
