import { canonicalHost } from '../../io/address.js';
import type { PermissionError } from '../../kernel/errors.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { type Call, check } from '../authority.js';
import type { Use } from '../../io/use.js';
import { core } from '../sealed-realm.js';

const MOST_REMEMBERED = 1024;
const spellings = new Map<string, string | undefined>();

export function hostOf(host: string): string | undefined {
  if (!spellings.has(host)) {
    if (spellings.size >= MOST_REMEMBERED) spellings.clear();
    spellings.set(host, canonicalHost(host));
  }
  return spellings.get(host);
}

/** A port that is no number counts as 0: Node either rejects it or, as in `listen(callback)`, chooses one. */
export function addressUse(kind: 'connect' | 'listen' | 'resolved', host: string, port: unknown): Use {
  const canonical = hostOf(host);
  return {
    permission: 'net',
    kind: canonical === undefined ? 'anything' : kind,
    resource: `${canonical ?? host}:${Number(port) || 0}`,
  };
}

export function socketFileUse(file: string): Use {
  // An abstract socket has no path, so no entry can name it.
  if (file.includes('\0')) return { permission: 'net', kind: 'anything', resource: file.replaceAll('\0', '@') };
  return { permission: 'net', kind: 'socket-file', resource: core.files.realPath(file) };
}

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
