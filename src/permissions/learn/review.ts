// Says which grants a person should look at before committing them: those that are broad, or that reach secrets or code.
import { type Grants, PATH_PERMISSIONS } from '../../config/sections/permissions.js';
import type { Permission } from '../../io/use.js';
import type { Need } from './needs.js';

export const POWERS: Partial<Record<Permission, string>> = {
  eval: 'it runs code made from strings',
  ffi: 'native code passes every guard',
  inspector: 'the inspector can undo every guard',
  loader: 'it can act as any code that loads after it',
  run: 'another program passes every guard',
  worker: 'it starts threads',
};

const SECRET_VARIABLE = /secret|token|pass|key|cred|auth|private|salt|session|cookie|dsn|_ur[il]$|connection/i;
const SECRET_PATH = /\/\.|secret|token|passw|cred|private|config|settings|\b(keys?|certs?|id_\w+|pem|p12|pfx|env)\b/i;
const CODE_PATH =
  /\.([cm]?[jt]sx?|node|sh)$|^\.\/(src|lib|dist|build|bin|app|server|routes|views|node_modules)(\/|$)|\/package\.json$/;
/** Link-local addresses and names, where clouds serve credentials. */
const METADATA_HOST = /^(dns:)?(169\.254\.|100\.100\.100\.200|\[fe80:|\[fd00:ec2:|metadata\b)/;
const CLIMBS = /\.\.|%2e|%2f|%5c|\\/i;

function doubtAboutPath(key: Permission, entry: string, isClients: boolean): string | undefined {
  if (entry.startsWith('package:') || entry === '/proc/self/exe') return undefined;
  const file = entry.replace(/^only:/, '');
  if (SECRET_PATH.test(file)) return 'it may hold secrets';
  if (!/^(\.|\$TMPDIR)(\/|$)/.test(file)) return 'it lies outside the project';
  if (CODE_PATH.test(file) && (key === 'write' || isClients)) return 'it may hold code';
  return isClients && key === 'read' && /^\.\/[^/]+\.\w+$/.test(file) ? "it lies in the project's root" : undefined;
}

/** The request that led to a need, if it only ever arose in requests. One that climbs out of a folder comes first. */
export function requestBehind(needs: Need[]): string | undefined {
  const requests = needs.flatMap(({ observations }) => observations.map(({ logged }) => logged?.request));
  if (requests.includes(undefined)) return undefined;
  return requests.find((request) => CLIMBS.test(request!)) ?? requests[0];
}

/** Why this grant deserves a second look, if it does. `held` is the holder's entry before it was widened. */
export function reasonToReview(
  { holder, key, entry }: Need,
  request: string | undefined,
  held: Grants = {},
): string | undefined {
  if (holder[0] === 'unowned') return 'injected code gets it too';
  if (POWERS[key] || key === 'hrtime') return POWERS[key];
  if (entry === true) return 'it has no limit';
  if (key === 'env') return SECRET_VARIABLE.test(entry) ? 'it may hold a secret' : undefined;
  if (key === 'sys') return /^(set|report)/.test(entry) ? 'it changes or exposes the process' : undefined;
  if (PATH_PERMISSIONS.includes(key)) {
    const climbs = request !== undefined && CLIMBS.test(request) ? 'the request climbs out of a folder' : undefined;
    const strays = request !== undefined && held[key] ? 'a request led outside the paths that it holds' : undefined;
    return doubtAboutPath(key, entry, request !== undefined) ?? climbs ?? strays;
  }
  if (METADATA_HOST.test(entry)) return 'a cloud serves credentials there';
  if (entry.startsWith('unix:')) return 'a socket may control another service';
  return request === undefined ? undefined : 'a client may have chosen it';
}
