// What each file operation needs, given its arguments.
import { constants } from 'node:fs';
import {
  attempt,
  dirname,
  findDetours,
  isAbsolute,
  lstat,
  realPath,
  realPathOfLink,
  resolve,
  sep,
} from '../host/paths.js';
import { UNNAMEABLE, pathOfDescriptor, pinOption, pinPath } from './file-arguments.js';
import type { Access, FileArgument, FileOperation } from './file-operations.js';
import type { Permission, Refuse, Use, UseKind } from './use.js';

/**
 * Shows `refuse` each use that a call makes, and gives its first refusal. `cleared` names the open that has been allowed
 * in this call, so that the `open` within `readFile` is not judged again.
 */
export type FileUses = <Refusal>(
  args: unknown[],
  refuse: Refuse<Refusal>,
  call?: { cleared: string | undefined },
) => Refusal | undefined;

const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_APPEND } = constants;
const READ: Access[] = ['read'];
const WRITE: Access[] = ['write'];
const BOTH: Access[] = ['write', 'read'];

const namesOf = (names: string): Set<string> => new Set(names.split(' '));
const METADATA = namesOf('access exists lstat readlink realpath stat statfs watchFile');
const FOLDERS = namesOf('mkdir opendir readdir rmdir');
const TEMPORARY = namesOf('mkdtemp mkdtempDisposable mkstemp');
const RECURSIVE = namesOf('opendir readdir rm rmdir watch');
const CONTENTS = namesOf('appendFile open readFile writeFile');
/** Node normalises these paths on some routes, so `link/..` may mean either place. */
const NORMALISED = namesOf('cp opendir readdir realpath rm rmdir watch watchFile');
const OPEN_TO_ALL = namesOf('/dev/null /dev/zero /dev/random /dev/urandom /dev/stdin /dev/stdout /dev/stderr');

function accessOf(flags: unknown): Access[] {
  if (typeof flags === 'string')
    return flags.includes('+') ? BOTH : flags.includes('w') || flags.includes('a') ? WRITE : READ;
  if (typeof flags !== 'number') return READ;
  if (flags & O_WRONLY && !(flags & O_RDWR)) return WRITE;
  return flags & (O_RDWR | O_CREAT | O_TRUNC | O_APPEND) ? BOTH : READ;
}

const clearance = (accesses: Access[], file: string): string => (accesses === BOTH ? 'both' : accesses[0]) + file;

/** What `cleared` holds once opening `file` with `flags` has been allowed. */
export const openKey = (flags: unknown, file: string): string => clearance(accessOf(flags), file);

/** `file` has no links left in it. */
export const fileUse = (permission: Permission, kind: UseKind, file: string | typeof UNNAMEABLE): Use =>
  file === UNNAMEABLE
    ? { permission, kind: 'anything', resource: 'a file with no usable name' }
    : { permission, kind, resource: file };

function kindOf(name: string, args: unknown[], file: string): UseKind {
  if (METADATA.has(name)) return 'metadata';
  if (TEMPORARY.has(name)) return 'temporary';
  const movesAll = name === 'rename' || name === 'cp' || (RECURSIVE.has(name) && pinOption(args, 1, 'recursive'));
  if (movesAll) return attempt(() => lstat(file, { throwIfNoEntry: false }))?.isFile() ? 'file' : 'tree';
  return FOLDERS.has(name) ? 'folder' : 'file';
}

export function accessesOf(name: string, { access, index }: FileArgument, args: unknown[]): Access[] {
  if (access === 'open') return accessOf(args[1]);
  if (name === 'readFile') return accessOf(pinOption(args, 1, 'flag')) === READ ? READ : BOTH;
  if (name.endsWith('ReadStream')) return accessOf(pinOption(args, 1, 'flags')) === READ ? READ : BOTH;
  // A new name for a file is a way to read it.
  if ((name === 'rename' || name === 'link') && index === 0) return BOTH;
  return access === 'read' ? READ : WRITE;
}

function refuseEach<Refusal>(
  refuse: Refuse<Refusal>,
  accesses: Access[],
  kind: UseKind,
  file: string | typeof UNNAMEABLE,
): Refusal | undefined {
  return (
    refuse(fileUse(accesses[0]!, kind, file)) ?? (accesses === BOTH ? refuse(fileUse('read', kind, file)) : undefined)
  );
}

/** A stream may be given an open file in place of a path. */
function descriptorOfStream(args: unknown[]): unknown {
  const fd = pinOption(args, 1, 'fd') as { fd?: unknown } | undefined;
  return fd?.fd ?? fd;
}

function argumentUses(name: string, argument: FileArgument): FileUses {
  const { index, names, link } = argument;
  const [opensContents, isNormalised, isStream] = [
    CONTENTS.has(name),
    NORMALISED.has(name),
    names !== 'path' && name.endsWith('Stream'),
  ];
  // Whoever may open a standard stream may look at it. No entry could name it, since a pipe's name is new in each run.
  const sparesDevices = opensContents || METADATA.has(name);
  const locate = link ? realPathOfLink : realPath;
  return (args, refuse, call) => {
    const value = (isStream ? descriptorOfStream(args) : undefined) ?? args[index];
    if (typeof value === 'number') {
      const file = names === 'path' || (opensContents && value <= 2) ? undefined : pathOfDescriptor(value);
      return file === undefined ? undefined : refuseEach(refuse, accessesOf(name, argument, args), 'file', file);
    }
    const file = pinPath(args, index);
    if (file === undefined) return undefined;
    const accesses = accessesOf(name, argument, args);
    if (file === UNNAMEABLE) return refuseEach(refuse, accesses, 'file', file);
    if (sparesDevices && OPEN_TO_ALL.has(file)) return undefined;
    if (name === 'open' && call?.cleared === clearance(accesses, file)) return undefined;

    const real = TEMPORARY.has(name) ? realPathOfLink(`${file}XXXXXX`) : locate(file);
    const kind = kindOf(name, args, real);
    let refusal = refuseEach(refuse, accesses, kind, real);
    if (isNormalised && file.includes('..')) refusal ??= refuseEach(refuse, accesses, kind, locate(resolve(file)));
    if (name === 'mkdir') findDetours(file, (folder) => (refusal ??= refuseEach(refuse, accesses, kind, folder)));
    if (call && !refusal && opensContents && name !== 'open') call.cleared = clearance(accesses, file);
    return refusal;
  };
}

/** Others will follow the link, so its maker must hold the target as well. */
export const linkTargetUses: FileUses = (args, refuse) => {
  const target = pinPath(args, 0);
  const link = pinPath(args, 1);
  if (target === undefined || typeof link !== 'string') return undefined;
  if (target === UNNAMEABLE) return refuseEach(refuse, BOTH, 'tree', target);
  return refuseEach(refuse, BOTH, 'tree', realPath(isAbsolute(target) ? target : dirname(link) + sep + target));
};

/** The part of a glob pattern that holds no wildcard: a folder, or the whole pattern. */
export function fixedPartOf(pattern: string): string {
  const magic = pattern.split('').findIndex((character) => '*?[{(!+@\\'.includes(character));
  return magic < 0 ? pattern : pattern.slice(0, pattern.lastIndexOf('/', magic) + 1);
}

/** A pattern needs the folder that its fixed part names. */
const patternUses: FileUses = (args, refuse) => {
  const place = [pinOption(args, 1, 'cwd') ?? '.'];
  const cwd = pinPath(place, 0);
  if (typeof args[1] === 'object' && args[1] !== null) args[1] = { ...args[1], cwd: place[0] };
  const patterns: unknown[] = Array.isArray(args[0]) ? (args[0] = [...args[0]]) : [args[0]];
  for (const pattern of patterns) {
    if (typeof pattern !== 'string' || cwd === undefined) continue;
    const fixed = fixedPartOf(pattern);
    const climbs = /\.[\]},[{\\]*\.|[{,]\//.test(pattern.slice(fixed.length).replace(/\d\.\.\d/g, ''));
    const folder = cwd === UNNAMEABLE ? cwd : realPath(climbs ? sep : resolve(cwd, fixed));
    const refusal = refuse(fileUse('read', fixed === pattern ? 'metadata' : 'tree', folder));
    if (refusal) return refusal;
  }
  return undefined;
};

export function fileUses({ name, files }: FileOperation): FileUses {
  if (name === 'glob') return patternUses;
  const [first, second] = files.map((file) => argumentUses(name, file));
  return second ? (args, refuse) => first!(args, refuse) ?? second(args, refuse) : first!;
}
