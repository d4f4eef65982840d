// Turns `net` grants into rules. The kernel knows ports and the folders of Unix sockets, but no hosts.
import { exists, isInside, realPath } from '../../host/paths.js';
import { type AddressRule, addressBits, parseAddressRule } from '../../io/address.js';
import { type Places, expandPath } from '../../io/path-matcher.js';
import { folderAround, isVital } from './file-rules.js';
import type { Remarks, Rule } from './rules.js';

const DNS_PORT = '53';
/** The C library asks these services first, where they run. */
const RESOLVER_FOLDERS = ['/run/systemd/resolve', '/run/nscd'];

const EVERYTHING: Rule[] = [
  ['connect', 'any'],
  ['bind', 'any'],
  ['socket', '/'],
  ['any', 'socket'],
];

/** A server makes a new socket each time it starts, so a rule for the socket itself would end with its first restart. */
function socketRules(entry: string, places: Places, remarks: Remarks): Rule[] {
  const file = realPath(expandPath(entry.slice('unix:'.length), places));
  const folder = exists(`${file}/.`) ? file : folderAround(file);
  const isShared = isVital(folder, places) || folder === places.temp;
  // A socket that is not there yet is likely the program's own, which Node removes as the server closes.
  const removes = folder === file ? isInside(folder, places.root) : !exists(file) && !isVital(folder, places);
  if ((isShared && folder !== file) || (removes && folder === places.root)) {
    remarks.warn(
      `For "${entry}" the kernel allows every socket in ${folder}${removes ? ', and removing any file there' : ''}. ` +
        'To narrow that, keep the socket in a folder of its own.',
    );
  }
  return [['socket', folder], ...(removes ? [['remove', folder] as Rule] : [])];
}

/** Listening takes a lookup only where the host is a name. */
const needsLookups = ({ scope, host }: AddressRule): boolean =>
  scope !== 'listen' || !(host === '*' || host === 'localhost' || addressBits(host) !== undefined);

export function networkRules(entries: (string | true)[], places: Places, remarks: Remarks): Rule[] {
  return entries.flatMap((entry): Rule[] => {
    if (entry === true) return EVERYTHING;
    if (entry.startsWith('unix:')) return socketRules(entry, places, remarks);
    const rule = parseAddressRule(entry)!;
    const port = String(rule.port ?? 'any');
    const rules: Rule[] = [];
    if (rule.scope !== 'dns') rules.push(['bind', port]);
    if (rule.scope === 'any') rules.push(['connect', port]);
    if (needsLookups(rule))
      rules.push(['connect', DNS_PORT], ...RESOLVER_FOLDERS.map((folder): Rule => ['service', folder]));
    return rules;
  });
}

/**
 * The kernel fails a rename by which a file would gain a right, and it counts the right to reach a socket for any file.
 * So once a writable folder has that right, the others need it too, or an upload could not be moved there.
 */
export function rulesForRenames(rules: Rule[], places: Places, remarks: Remarks): Rule[] {
  const foldersWith = (wanted: Rule[0]): string[] =>
    rules.flatMap(([access, target]) => (access === wanted && exists(`${target}/.`) ? target : []));
  const [sockets, writable] = [foldersWith('socket'), foldersWith('write')];
  const lacking = writable.filter((folder) => !sockets.some((socket) => isInside(folder, socket)));
  if (lacking.length === writable.length) return [];
  if (lacking.includes(places.temp)) {
    remarks.warn(
      `A socket's folder holds files that may be written, so for renames to work the kernel allows every socket in ${places.temp}. ` +
        'To narrow that, keep the socket in a folder of its own.',
    );
  }
  return lacking.filter((folder) => !isVital(folder, places)).map((folder) => ['service', folder]);
}
