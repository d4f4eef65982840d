// Reads the arguments of a file operation. Each one that is read is replaced with a copy, so that a getter or a shared
// buffer cannot show the check one thing and the call another.
import { fileURLToPath } from 'node:url';
import { isUint8Array } from 'node:util/types';
import { attempt, exists, isAbsolute, readlink } from '../host/paths.js';

const { from: toBuffer } = Buffer;

/** Bytes that are not UTF-8 name a file that no entry can. */
export const UNNAMEABLE = Symbol('unnameable');

/** The text of a path argument, or undefined for what Node will reject. */
export function pinPath(args: unknown[], index: number): string | typeof UNNAMEABLE | undefined {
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
  if (target === undefined) return exists('/proc/self/fd') ? undefined : UNNAMEABLE;
  return isAbsolute(target) ? target.replace(/ \(deleted\)$/, '') : undefined;
}

/** The value of one key in the options at `args[index]`. */
export function pinOption(args: unknown[], index: number, key: string): unknown {
  const options = args[index] as Record<string, unknown> | null;
  if (typeof options !== 'object' || options === null || !(key in options)) return undefined;
  const value = options[key];
  const copy: Record<string, unknown> = {};
  for (const name in options) if (name !== key) copy[name] = options[name];
  args[index] = { ...copy, [key]: value };
  return value;
}
