// Chooses the entry for one observation: wide enough to hold in the next run, and no wider.
import path from 'node:path';
import { attempt, isInside, stat } from '../../host/paths.js';
import type { Places } from '../../io/path-matcher.js';
import { portablePath } from '../entries.js';
import { folderOfIds, isMadeFrom, temporaryPrefix } from './generated-names.js';
import type { Observation } from './recorder.js';

export type Folders = Pick<Places, 'root' | 'home' | 'temp'>;

/** Folders that hold far more than any one package's files. */
function isBroad(folder: string, { root, home, temp }: Folders): boolean {
  if ([root, home, temp].some((place) => isInside(place, folder))) return true;
  if (isInside(folder, root) || isInside(folder, temp)) return /[\\/]node_modules([\\/]@[^\\/]+)?$/.test(folder);
  if (home !== path.dirname(home) && isInside(folder, home)) return path.relative(home, folder).startsWith('.');
  return /^\/(etc|proc|sys|dev|run)\b/.test(folder) || folder.split(path.sep).length <= 3;
}

/** No entry but the whole temp folder would cover such a file in the next run. */
export const isNamedAtRandom = ({ permission, resource }: Observation, { root, temp }: Folders): boolean =>
  permission === 'write' && !isInside(resource, root) && temporaryPrefix(resource, temp) === path.join(temp, path.sep);

/** The entry for a path with a made-up name in it, unless that would be broad. */
function coverGeneratedName({ kind, resource }: Observation, folders: Folders): string | undefined {
  const { root, home, temp } = folders;
  const folder = folderOfIds(resource, root);
  if (folder !== undefined) return isBroad(folder, folders) ? undefined : folder;
  // In the project, a pattern is safe only for sockets: any other could match source files.
  const isProjectSocket = kind === 'socket-file' && path.dirname(resource) === root;
  const prefix = temporaryPrefix(resource, isProjectSocket ? root : temp);
  const isTooWide =
    prefix === undefined || prefix.endsWith(path.sep) || [root, home].some((place) => place.startsWith(prefix));
  return isTooWide ? undefined : `${prefix}*`;
}

/** Undefined where the only entry that would do is a broad folder. `temporaries` are the prefixes given to `mkdtemp`. */
export function widen(observation: Observation, folders: Folders, temporaries: string[]): string | true | undefined {
  const { permission, kind, resource, entry } = observation;
  if (entry === true || !(permission === 'read' || permission === 'write' || kind === 'socket-file')) return entry;
  if (entry.startsWith('package:')) return entry;
  const scheme = kind === 'socket-file' ? 'unix:' : '';
  const temporary = temporaries.find((prefix) => isMadeFrom(prefix, resource));
  const anchor = temporary === undefined ? undefined : path.dirname(`${temporary}*`);
  if (anchor !== undefined) {
    const pattern = isBroad(anchor, folders) ? `${temporary}*` : anchor;
    if (pattern === path.join(anchor, '*')) return undefined;
    return scheme + portablePath(pattern, folders);
  }
  const generated = coverGeneratedName(observation, folders);
  if (generated !== undefined) return scheme + portablePath(generated, folders);
  if (entry.startsWith('/proc/')) return entry;
  // A socket in the temp folder is often named after a process. One elsewhere, such as Docker's, has a fixed name.
  if (kind === 'socket-file') {
    const folder = path.dirname(resource);
    return isInside(folder, folders.temp) && !isInside(folder, folders.root) && !isBroad(folder, folders)
      ? `unix:${portablePath(folder, folders)}`
      : entry;
  }

  const isFolder = kind === 'folder' || observation.isFolder || attempt(() => stat(resource).isDirectory()) === true;
  if (isFolder && (kind === 'metadata' || isBroad(resource, folders)))
    return kind === 'tree' ? undefined : `only:${entry}`;
  // Looking for a file elsewhere, as `which` does along PATH, is no reason to open its folder.
  if (kind === 'metadata' && !isInside(resource, folders.root)) return entry;
  return isFolder || isBroad(path.dirname(resource), folders) ? entry : portablePath(path.dirname(resource), folders);
}
