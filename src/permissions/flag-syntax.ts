// Reads Deno's permission flags from the command line. judge/flag-rules.ts applies them.
import path from 'node:path';
import { type GrantTable, type Grants, PATH_PERMISSIONS, entryProblem } from '../config/sections/permissions.js';
import { addressBits, parseAddressRule } from '../io/address.js';
import { FLAG_PERMISSIONS, type Permission } from '../io/use.js';
import { usageError } from '../kernel/user-error.js';
import { covers } from './entry-coverage.js';
import type { ProcessFlags } from './judge/flag-rules.js';

const SHORT_FLAGS: Record<string, string> = {
  A: '--allow-all',
  E: '--allow-env',
  I: '--allow-import',
  N: '--allow-net',
  P: '--permission-set',
  R: '--allow-read',
  S: '--allow-sys',
  W: '--allow-write',
};

/** Deno's flags that cannot mean the same here, and what to do instead. */
const UNSUPPORTED: Record<string, string> = {
  '--ignore-read': 'Use --deny-read, which gives an error other than ENOENT.',
  '--permission-set': 'Give the flags themselves, or put grants in stanchion.json.',
};

export const PERMISSION_FLAGS = [
  ...['allow', 'deny'].flatMap((verb) => [...FLAG_PERMISSIONS, 'import'].map((name) => `--${verb}-${name}`)),
  '--allow-all',
  '--ignore-env',
  '--no-prompt',
];

/** A flag in its long form, with the text after its `=`. */
export type PermissionFlag = [flag: string, list: string | undefined];

/** The flags that a word stands for, or none if it is not Deno's. In `-RW=data`, the list is the last letter's. */
export function permissionFlagsIn(flag: string, list: string | undefined): PermissionFlag[] {
  const names = flag.startsWith('--') ? [flag] : [...flag].slice(1).map((letter) => SHORT_FLAGS[letter] ?? '');
  if (!names.every((name) => PERMISSION_FLAGS.includes(name) || Object.hasOwn(UNSUPPORTED, name))) return [];
  return names.map((name, index) => [name, index === names.length - 1 ? list : undefined]);
}

/** Commas separate entries, and a doubled comma stands for one in a path. */
export function splitList(list: string): string[] {
  return list
    .replaceAll(',,', '\0')
    .split(',')
    .map((entry) => entry.replaceAll('\0', ','));
}

/** Children may run in another folder, so paths are fixed to this one. */
function anchored(permission: Permission, entry: string): string {
  const isPath =
    PATH_PERMISSIONS.includes(permission) || entry.startsWith('unix:') || (permission === 'run' && entry.includes('/'));
  const [, prefix = '', file = ''] = /^(only:|unix:)?(.*)$/s.exec(entry)!;
  return isPath && !/^(package:|~(\/|$)|\$TMPDIR)/.test(file) ? prefix + path.resolve(file) : entry;
}

/** The entries of one flag, as a policy would write them. */
function entriesOf([flag, list]: PermissionFlag, permission: Permission): (string | true)[] {
  if (list === undefined) return [true];
  if (list === '') throw usageError(`${flag}= has an empty list. Give entries, or leave out the = to mean everything.`);
  return splitList(list).flatMap((entry) => {
    const problem = entryProblem(permission, entry);
    if (problem) throw usageError(`${flag} cannot take "${entry}". ${problem}`);
    if (permission === 'sys' && entry === 'username') return 'userInfo';
    // To Deno a bare port is one of this machine. A denied one stays denied on every host.
    if (flag === '--allow-net' && entry.startsWith(':'))
      return ['0.0.0.0', '127.0.0.1', 'localhost'].map((host) => host + entry);
    return anchored(permission, entry);
  });
}

type Entries = Map<Permission, (string | true)[]>;

const onlyListed = (entries: (string | true)[] = []): string[] => entries.filter((entry) => entry !== true);

const tableOf = (entries: Entries): GrantTable =>
  Object.fromEntries([...entries].map(([permission, all]) => [permission, all.includes(true) || all]));

/** What is left of a narrower `net` entry. Deno checks each connection's address again, against the denials alone. */
function exceptionsToAddress(wide: string | true, entry: string): string[] {
  const rule = parseAddressRule(entry);
  const denied = wide === true ? '*' : parseAddressRule(wide)?.host;
  if (!rule || !denied || entry.startsWith('unix:') || rule.scope !== 'any') return [entry];
  if (denied === '*' || addressBits(denied) !== undefined) return [`listen:${entry}`];
  // A denial of localhost takes in its addresses, so the exception has to.
  const port = rule.port === undefined ? '' : `:${rule.port}`;
  return rule.host === 'localhost' ? [entry, `127.0.0.1${port}`, `[::1]${port}`] : [entry];
}

/** The narrower entry wins. Where neither lies within the other, or they are the same, the denial does. */
function denialsOf(allowed: Entries, denied: Entries): Grants[] {
  return [...denied].flatMap(([permission, entries]) =>
    entries.map((wide) => ({
      deny: { [permission]: wide === true || [wide] },
      [permission]: onlyListed(allowed.get(permission))
        .filter((entry) => covers(permission, wide, entry) && !covers(permission, entry, wide))
        .flatMap((entry) => (permission === 'net' ? exceptionsToAddress(wide, entry) : entry)),
    })),
  );
}

/** Throws a usage error for the first flag that is mistaken. */
export function readPermissionFlags(flags: PermissionFlag[]): ProcessFlags {
  const [allowed, denied]: [Entries, Entries] = [new Map(), new Map()];
  const hidden: Entries = new Map();
  let closed = false;
  for (const given of flags) {
    const [flag, list] = given;
    if (UNSUPPORTED[flag]) throw usageError(`Deno's ${flag} is not supported. ${UNSUPPORTED[flag]}`);
    const [, , verb, name] = flag.split('-');
    const isSwitch = name === 'all' || name === 'prompt';
    if (isSwitch && list !== undefined) throw usageError(`${flag} takes no list.`);
    closed ||= verb === 'allow' || verb === 'no';
    // Node asks no questions, and imports nothing from the network.
    if (name === 'prompt' || name === 'import') continue;
    for (const table of verb === 'allow' ? [allowed] : verb === 'deny' ? [denied] : [denied, hidden]) {
      for (const permission of name === 'all' ? FLAG_PERMISSIONS : [name as Permission])
        table.set(permission, [...(table.get(permission) ?? []), ...entriesOf(given, permission)]);
    }
  }
  const listed = Object.fromEntries([...allowed].map(([permission, entries]) => [permission, onlyListed(entries)]));
  return {
    closed,
    ...tableOf(allowed),
    deny: tableOf(denied),
    listed,
    denials: denialsOf(allowed, denied),
    hidden: tableOf(hidden),
  };
}
