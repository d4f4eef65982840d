// Chooses the entry for one observation: wide enough to hold in the next run, and no wider.
import path from 'node:path';
import { isInside, upFrom } from '../../host/paths.js';
import type { Places } from '../../io/path-matcher.js';
import { isFolder as isExistingFolder, isMadeFrom, portablePath } from '../entries.js';
import { draftPrefix, folderOfIds, isDated, temporaryPrefix } from './generated-names.js';
import type { Run } from './read-run.js';
import type { Observation } from './recorder.js';

export interface Folders extends Pick<Places, 'root' | 'home' | 'temp'> {
  /** Where the project lay on the machine that wrote a log. */
  loggedRoot?: string;
}

/** What the whole run says about made-up names. */
export interface MadeUpNames {
  /** The prefixes that `mkdtemp` was given. */
  temporaries: string[];
  /** For each draft of a file, the prefix that covers its like. */
  drafts: Map<string, string>;
}

/** Folders that hold far more than any one package's files. */
function isBroad(folder: string, { root, home, temp, loggedRoot = root }: Folders): boolean {
  if ([root, home, temp, loggedRoot].some((place) => isInside(place, folder))) return true;
  if (isInside(folder, root) || isInside(folder, temp)) return /[\\/]node_modules([\\/]@[^\\/]+)?$/.test(folder);
  if (home !== path.dirname(home) && isInside(folder, home)) return path.relative(home, folder).startsWith('.');
  return /^\/(etc|proc|sys|dev|run)\b/.test(folder) || folder.split(path.sep).length <= 3;
}

/** Drafts need a prefix only in a broad folder. Elsewhere the folder is granted. */
export function findMadeUpNames({ observations, temporaries }: Run, folders: Folders): MadeUpNames {
  const written = new Map<string, Set<string>>();
  for (const { permission, resource, isProtected } of observations) {
    if (permission !== 'write' || isProtected || !path.isAbsolute(resource)) continue;
    const { dir, base } = path.parse(resource);
    // The names in these folders are the kernel's, and so are their numbers.
    if (!isBroad(dir, folders) || /^\/(proc|sys|dev(?!\/shm))(\/|$)/.test(dir)) continue;
    written.set(dir, (written.get(dir) ?? new Set<string>()).add(base));
  }
  const drafts = new Map<string, string>();
  for (const [folder, names] of written) {
    for (const name of names) {
      const prefix = draftPrefix(path.join(folder, name), names);
      if (prefix !== undefined) drafts.set(path.join(folder, name), prefix);
    }
  }
  return { temporaries, drafts };
}

/** The broad folder in which a file was given a made-up name, if no entry but that folder would cover the next. */
export function folderOfRandomName({ permission, resource }: Observation, folders: Folders): string | undefined {
  const { root, temp } = folders;
  const folder = isInside(resource, root) ? root : temp;
  const isRandom = permission === 'write' && !isDated(resource) && temporaryPrefix(resource, folder) !== undefined;
  return isRandom && (folder === temp || path.dirname(resource) === root) ? folder : undefined;
}

/** The entry for a path with a made-up name in it, unless that would be broad. */
function coverGeneratedName(
  { kind, resource }: Observation,
  folders: Folders,
  { drafts }: MadeUpNames,
): string | undefined {
  const { root, home, temp, loggedRoot = root } = folders;
  const folder = folderOfIds(resource, root);
  if (folder !== undefined && !isBroad(folder, folders)) return folder;
  // In the project, a pattern could match source files. One for a draft has been checked against them.
  const isProjectSocket = kind === 'socket-file' && path.dirname(resource) === root;
  const draft = [...upFrom(resource)].find((file) => drafts.has(file));
  const general = temporaryPrefix(resource, isProjectSocket ? root : temp);
  const isNarrow = (prefix: string | undefined): boolean =>
    prefix !== undefined &&
    !prefix.endsWith(path.sep) &&
    ![root, home, loggedRoot].some((place) => place.startsWith(prefix));
  const prefix = [draft && drafts.get(draft), general].find(isNarrow);
  return prefix && `${prefix}*`;
}

/** Undefined where the only entry that would do is a broad folder. */
export function widen(observation: Observation, folders: Folders, names: MadeUpNames): string | true | undefined {
  const { permission, kind, resource, entry } = observation;
  if (entry === true || !(permission === 'read' || permission === 'write' || kind === 'socket-file')) return entry;
  if (entry.startsWith('package:')) return entry;
  const scheme = kind === 'socket-file' ? 'unix:' : '';
  const temporary = names.temporaries.find((prefix) => isMadeFrom(prefix, resource));
  const anchor = temporary === undefined ? undefined : path.dirname(`${temporary}*`);
  if (anchor !== undefined) {
    const pattern = isBroad(anchor, folders) ? `${temporary}*` : anchor;
    if (pattern === path.join(anchor, '*')) return undefined;
    return scheme + portablePath(pattern, folders);
  }
  const generated = coverGeneratedName(observation, folders, names);
  if (generated !== undefined) return scheme + portablePath(generated, folders);
  if (entry.startsWith('/proc/')) return entry;
  // A socket in the temp folder is often named after a process. One elsewhere, such as Docker's, has a fixed name.
  if (kind === 'socket-file') {
    const folder = path.dirname(resource);
    return isInside(folder, folders.temp) && !isInside(folder, folders.root) && !isBroad(folder, folders)
      ? `unix:${portablePath(folder, folders)}`
      : entry;
  }

  const isFolder = kind === 'folder' || observation.isFolder || isExistingFolder(resource);
  if (isFolder && (kind === 'metadata' || isBroad(resource, folders)))
    return kind === 'tree' ? undefined : `only:${entry}`;
  // A log of release 0.1 does not say what was done to a path, or which folders hold the project.
  if (observation.isVague && !isInside(resource, folders.root))
    return !isFolder && path.extname(resource) ? entry : `only:${entry}`;
  // Looking for a file elsewhere, as `which` does along PATH, is no reason to open its folder.
  if (kind === 'metadata' && !isInside(resource, folders.root)) return entry;
  return isFolder || isBroad(path.dirname(resource), folders) ? entry : portablePath(path.dirname(resource), folders);
}
