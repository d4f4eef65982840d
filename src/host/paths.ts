// Paths as the kernel understands them. These use the functions behind the guards, so that no check sets off another.
import fs from 'node:fs';
import path from 'node:path';
import { unguarded } from './wrap.js';
import { withSpareDescriptor } from './spare-descriptor.js';

export const { basename, delimiter, dirname, isAbsolute, join, relative, resolve, sep } = path;
export const lstat = unguarded(fs.lstatSync);
export const stat = unguarded(fs.statSync);
const readdir = unguarded(fs.readdirSync);
export const readlink = unguarded(fs.readlinkSync);
const readFile = unguarded(fs.readFileSync);
const realpath = unguarded(unguarded(fs.realpathSync).native);
const { cwd: existingCwd } = process;

export const MODULES = `${sep}node_modules${sep}`;

const MAX_LINKS = 40;
const { S_IFMT, S_IFLNK } = fs.constants;

export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

// What these two find decides grants and is remembered, so a lack of descriptors must not pass for a missing file.
export const readJson = (file: string): unknown =>
  attempt(() => JSON.parse(withSpareDescriptor(() => readFile(file, 'utf8')).trim()));
export const entriesOf = (folder: string): fs.Dirent[] =>
  attempt(() => withSpareDescriptor(() => readdir(folder, { withFileTypes: true }))) ?? [];

export const exists = (file: string): boolean => attempt(() => stat(file, { throwIfNoEntry: false })) !== undefined;

export function isInside(file: string, folder: string): boolean {
  return (
    file.startsWith(folder) && (file.length === folder.length || file[folder.length] === sep || folder.endsWith(sep))
  );
}

/** `start`, then each folder above it. */
export function* upFrom(start: string): Generator<string> {
  for (let folder = start; ; folder = dirname(folder)) {
    yield folder;
    if (folder === dirname(folder)) return;
  }
}

/** Relative paths still start from a working directory that has been removed. */
const cwd = (): string => attempt(existingCwd) ?? readlink('/proc/self/cwd').replace(/ \(deleted\)$/, '');

/**
 * Follows a path as the kernel does, one name at a time, so that it also works for one that does not exist yet. It uses
 * no arrays and no methods of `Stats`, whose prototypes a package could have changed.
 */
function walk(file: string, onDetour?: (missing: string) => void): string {
  let pending = isAbsolute(file) ? file : `${cwd()}${sep}${file}`;
  let current: string = sep;
  let links = 0;
  /** How many of the last names in `current` are missing. Nothing below those is looked up: a URL may hold thousands. */
  let missing = 0;
  while (pending !== '') {
    const end = pending.indexOf(sep);
    const name = end < 0 ? pending : pending.slice(0, end);
    pending = pending.slice(name.length + 1);
    if (name === '' || name === '.') continue;
    if (name === '..') {
      if (onDetour && !exists(current)) onDetour(current);
      current = dirname(current);
      if (missing > 0) missing--;
      continue;
    }
    const next = missing === 0 && current === sep ? current + name : current + sep + name;
    const mode = missing === 0 ? attempt(() => lstat(next, { throwIfNoEntry: false }))?.mode : undefined;
    if (mode === undefined) missing++;
    const target = (mode! & S_IFMT) === S_IFLNK && links++ < MAX_LINKS ? attempt(() => readlink(next)) : undefined;
    if (target === undefined) current = next;
    else pending = `${target}${sep}${pending}`;
    if (target?.startsWith(sep)) current = sep;
  }
  return current;
}

/** Where a path leads. It is never normalised first: `link/..` is the parent of the link's target. */
export function realPath(file: string): string {
  try {
    return realpath(file);
  } catch {
    return walk(file);
  }
}

/** Like `realPath`, for a call that acts on a link itself. */
export function realPathOfLink(file: string): string {
  const name = basename(file);
  // A trailing slash makes the kernel follow the link after all.
  if (name === '' || name === '.' || name === '..' || !file.endsWith(name)) return realPath(file);
  return join(realPath(dirname(file)), name);
}

/** Tells `note` each missing folder that a path enters and leaves again, which a recursive mkdir would create. */
export function findDetours(file: string, note: (folder: string) => void): void {
  if (file.includes('..')) walk(file, note);
}
