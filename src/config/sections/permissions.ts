import type { Permission } from '../../io/use.js';
import {
  type Shape,
  boolean,
  choice,
  described,
  either,
  isPackageName,
  list,
  object,
  quote,
  record,
  refine,
  text,
} from '../shape.js';
import { suggest } from '../suggest.js';

export const PATH_PERMISSIONS: readonly Permission[] = ['read', 'write', 'ffi', 'worker'];

const SYSTEM_FACTS = (
  'ca cpus getegid getPriority gid homedir hostname inspector loadavg networkInterfaces osRelease osUptime report ' +
  'setegid seteuid setgid setPriority setuid statfs systemMemoryInfo uid umask userInfo username'
).split(' ');

export type Grant = boolean | string[];
export type GrantTable = { [Name in Permission]?: Grant };
export interface Grants extends GrantTable {
  deny?: GrantTable;
  dependencies?: string[];
  /** The part of these grants that a dependency inherits, by its name. `*` stands for each one that is not named. */
  passes?: Map<string, GrantTable>;
}

function pathProblem(entry: string): string | undefined {
  const path = entry.replace(/^only:/, '');
  if (entry.startsWith('package:')) return isPackageName(entry.slice(8)) ? undefined : 'Write "package:NAME".';
  if (path === '') return 'Write a path, such as "./data".';
  if (path.slice(0, -1).includes('*')) return 'A folder covers all that is in it, and * may only end an entry.';
  if (/^\$(?!TMPDIR(\/|$))/.test(path)) return 'Only $TMPDIR and ~ are expanded. Write the path out.';
  if (process.platform !== 'win32' && path.includes('\\')) return 'Separate folders with /.';
  return undefined;
}

function addressProblem(entry: string): string | undefined {
  if (entry.startsWith('unix:')) return pathProblem(entry.slice(5));
  const { parseAddressRule } = require('../../io/address.js') as typeof import('../../io/address.js');
  if (parseAddressRule(entry)) return undefined;
  const url = /^(https?|wss?):\/\//.test(entry) && URL.canParse(entry) ? new URL(entry) : undefined;
  if (url) return `Did you mean "${url.hostname}:${url.port || (url.protocol.endsWith('s:') ? 443 : 80)}"?`;
  return 'Write a host and an optional port, such as "example.com:443", "[::1]:80" or ":8080".';
}

/** Why an entry of a permission's list is not valid, as advice. Undefined if it is valid. */
export function entryProblem(permission: Permission, entry: string): string | undefined {
  if (entry === '' || entry.includes('\0')) return 'Remove the empty entry.';
  if (entry !== entry.trim()) return 'Remove the space around it.';
  if (PATH_PERMISSIONS.includes(permission)) return pathProblem(entry);
  if (permission === 'net') return addressProblem(entry);
  if (permission === 'sys') return SYSTEM_FACTS.includes(entry) ? undefined : suggest(entry, SYSTEM_FACTS);
  if (permission === 'env') return /=|\*./.test(entry) ? "Write a variable's name, or a prefix and *." : undefined;
  if (permission === 'run') return entry.includes('*') ? 'Name one program, or write true for all.' : undefined;
  return `${permission} takes no list.`;
}

function grant(permission: Permission, description: string): Shape<Grant> {
  const entry = refine(text, (value, reject) => {
    const problem = entryProblem(permission, value);
    return problem ? reject(`cannot be ${quote(value)}. ${problem}`) : value;
  });
  return described(description, either(boolean, list(entry)));
}

const grantFields = {
  read: grant('read', 'Files and folders that it may read.'),
  write: grant('write', 'Files and folders that it may change.'),
  net: grant('net', 'Hosts that it may reach or listen on, as host or host:port.'),
  env: grant('env', 'Environment variables that it may read and set.'),
  run: grant('run', 'Programs that it may start.'),
  sys: grant('sys', 'Facts about the system that it may ask for.'),
  ffi: grant('ffi', 'Native code that it may load.'),
  hrtime: described('Whether its clocks are finer than 2 ms.', boolean),
  eval: described('Whether it may make code from strings.', boolean),
  worker: grant('worker', 'Scripts that it may run in a Worker.'),
  inspector: described('Whether it may use the inspector and heap snapshots.', boolean),
  loader: described('Whether it may hook the module loader, which lets it act as any code that loads.', boolean),
};
const deny = described('Exceptions. They beat every grant.', object(grantFields));
const ownGrants: Shape<Grants> = object({ ...grantFields, deny });

const nameAdvice = 'Write the name that it is installed under, with no version, path or wildcard.';
const packageName = refine(text, (name, reject) =>
  isPackageName(name) ? name : reject(`is not a package. ${nameAdvice}`),
);
const packageFields: Shape<Grants> = object({
  ...grantFields,
  deny,
  dependencies: described(
    'The packages that inherit these grants. Default: all that it depends on.',
    list(packageName),
  ),
  passes: described(
    'What each dependency inherits, where that is less than all. true is the whole grant, and "*" is each one not named.',
    record(object(grantFields)),
  ),
});
const packageGrants = refine(packageFields, (grants, reject) => {
  const inherits = (name: string): boolean => grants.dependencies?.includes(name) ?? isPackageName(name);
  const stray = [...(grants.passes?.keys() ?? [])].find((name) => name !== '*' && !inherits(name));
  const advice = 'Add it to "dependencies", or remove it from "passes".';
  return stray === undefined ? grants : reject(`passes grants to ${quote(stray)}, which does not inherit. ${advice}`);
});

const packages = refine(record(packageGrants), (entries, reject) => {
  const misnamed = [...entries.keys()].find((name) => !isPackageName(name));
  return misnamed === undefined ? entries : reject(`cannot list ${quote(misnamed)}. ${nameAdvice}`);
});

/** Top-level keys. */
export const permissionsFields = {
  permissions: described(
    'What each package may do. Absent: no permission checks.',
    object({
      builtins: described(
        'Whether built-in prototypes can be changed once the program is serving. Absent: open.',
        choice('locked', 'open'),
      ),
      app: described("The program's own code. Absent: unrestricted, but a bundle gets nothing.", ownGrants),
      unowned: described('Code made from strings, and calls with no caller. Absent: nothing.', ownGrants),
      packages,
    }),
  ),
};
