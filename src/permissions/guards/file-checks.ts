// What each file operation needs, given its arguments.
import { constants } from 'node:fs';
import type { FileArgument, FileOperation } from '../../io/file-operations.js';
import type { PermissionError } from '../../kernel/errors.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import type { Call } from '../authority.js';
import type { UseKind } from '../../io/use.js';
import { core } from '../sealed-realm.js';
import { UNNAMEABLE, checkRealPath, pathOfDescriptor, settlePath } from './paths.js';

type Access = 'read' | 'write';
type Options = Record<string, unknown>;
export type FileCheck = (call: Call, args: unknown[], guard: AnyFunction) => PermissionError | undefined;

const { attempt, detours, dirname, isAbsolute, lstat, realPath, realPathOfLink, resolve, sep } = core.files;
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
const OPEN_TO_ALL = /^\/dev\/(null|zero|u?random|std(in|out|err))$/;

function accessOf(flags: unknown): Access[] {
  if (typeof flags === 'string') return flags.includes('+') ? BOTH : /[wa]/.test(flags) ? WRITE : READ;
  if (typeof flags !== 'number') return READ;
  if (flags & O_WRONLY && !(flags & O_RDWR)) return WRITE;
  return flags & (O_RDWR | O_CREAT | O_TRUNC | O_APPEND) ? BOTH : READ;
}

const clearance = (accesses: Access[], file: string): string => (accesses === BOTH ? 'both' : accesses[0]) + file;

/** What `Call.cleared` holds once opening `file` with `flags` has been allowed. */
export const openKey = (flags: unknown, file: string): string => clearance(accessOf(flags), file);

/** Reads one option, and pins it so that Node reads the same. */
export function settleOption(args: unknown[], index: number, key: string): unknown {
  const options = args[index] as Options | null;
  if (typeof options !== 'object' || options === null || !(key in options)) return undefined;
  const value = options[key];
  const settled: Options = {};
  for (const name in options) if (name !== key) settled[name] = options[name];
  args[index] = { ...settled, [key]: value };
  return value;
}

function kindOf(name: string, args: unknown[], file: string): UseKind {
  if (METADATA.has(name)) return 'metadata';
  if (TEMPORARY.has(name)) return 'temporary';
  const movesAll = name === 'rename' || name === 'cp' || (RECURSIVE.has(name) && settleOption(args, 1, 'recursive'));
  if (movesAll) return attempt(() => lstat(file, { throwIfNoEntry: false }))?.isFile() ? 'file' : 'tree';
  return FOLDERS.has(name) ? 'folder' : 'file';
}

function accessesOf(name: string, { access, index }: FileArgument, args: unknown[]): Access[] {
  if (access === 'open') return accessOf(args[1]);
  if (name === 'readFile') return accessOf(settleOption(args, 1, 'flag')) === READ ? READ : BOTH;
  // A new name for a file is a way to read it.
  if ((name === 'rename' || name === 'link') && index === 0) return BOTH;
  return access === 'read' ? READ : WRITE;
}

function checkEach(
  call: Call,
  accesses: Access[],
  kind: UseKind,
  file: string | typeof UNNAMEABLE,
  guard?: AnyFunction,
) {
  for (let index = 0; index < accesses.length; index++) {
    const error = checkRealPath(call, accesses[index]!, kind, file, guard);
    if (error) return error;
  }
  return undefined;
}

function argumentCheck(name: string, argument: FileArgument): FileCheck {
  const { index, names, link } = argument;
  const [opensContents, isNormalised] = [CONTENTS.has(name), NORMALISED.has(name)];
  return (call, args, guard) => {
    const value = args[index];
    if (typeof value === 'number') {
      const file = names === 'path' || (opensContents && value <= 2) ? undefined : pathOfDescriptor(value);
      return file === undefined ? undefined : checkEach(call, accessesOf(name, argument, args), 'file', file, guard);
    }
    const file = settlePath(args, index);
    if (file === undefined) return undefined;
    const accesses = accessesOf(name, argument, args);
    if (file === UNNAMEABLE) return checkEach(call, accesses, 'file', file, guard);
    if (opensContents && (OPEN_TO_ALL.test(file) || (name === 'open' && call.cleared === clearance(accesses, file))))
      return undefined;

    const locate = link ? realPathOfLink : realPath;
    const real = TEMPORARY.has(name) ? realPathOfLink(`${file}XXXXXX`) : locate(file);
    const kind = kindOf(name, args, real);
    let error = checkEach(call, accesses, kind, real, guard);
    if (!error && isNormalised && file.includes('..'))
      error = checkEach(call, accesses, kind, locate(resolve(file)), guard);
    if (name === 'mkdir') for (const folder of detours(file)) error ??= checkEach(call, accesses, kind, folder, guard);
    if (!error && opensContents && name !== 'open') call.cleared = clearance(accesses, file);
    return error;
  };
}

/** Others will follow the link, so its maker must hold the target as well. */
const checkLinkTarget: FileCheck = (call, args, guard) => {
  const target = settlePath(args, 0);
  const link = settlePath(args, 1);
  if (target === undefined || typeof link !== 'string') return undefined;
  if (target === UNNAMEABLE) return checkEach(call, BOTH, 'tree', target, guard);
  return checkEach(call, BOTH, 'tree', realPath(isAbsolute(target) ? target : dirname(link) + sep + target), guard);
};

/** A copy meets links on both sides as it descends, so each entry is checked when its turn comes. */
function checkEachCopy(call: Call, args: unknown[], takesCallback: boolean): undefined {
  if (takesCallback && typeof args[2] === 'function') args.splice(2, 0, undefined);
  const [, , given = {}] = args;
  // Node rejects these before it copies anything.
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return undefined;
  const options: Options = { ...given };
  const { filter = (): boolean => true } = options;
  if (typeof filter !== 'function') return undefined;
  const locate = options.dereference ? realPath : realPathOfLink;
  options.filter = (source: string, destination: string): unknown => {
    const checked = (wanted: unknown): unknown => {
      if (!wanted) return false;
      const error =
        checkEach(call, READ, 'file', locate(source)) ?? checkEach(call, WRITE, 'file', realPath(destination));
      if (error) throw error;
      return true;
    };
    const wanted: unknown = filter(source, destination);
    return wanted instanceof Promise ? wanted.then(checked) : checked(wanted);
  };
  args[2] = options;
  return undefined;
}

/** A pattern needs the folder that its fixed part names. */
const checkPatterns: FileCheck = (call, args, guard) => {
  const place = [settleOption(args, 1, 'cwd') ?? '.'];
  const cwd = settlePath(place, 0);
  if (typeof args[1] === 'object' && args[1] !== null) args[1] = { ...args[1], cwd: place[0] };
  const patterns: unknown[] = Array.isArray(args[0]) ? (args[0] = [...args[0]]) : [args[0]];
  for (const pattern of patterns) {
    if (typeof pattern !== 'string' || cwd === undefined) continue;
    const magic = pattern.search(/[*?[{(!+@\\]/);
    const fixed = magic < 0 ? pattern : pattern.slice(0, pattern.lastIndexOf('/', magic) + 1);
    const climbs = /\.[\]},[{\\]*\.|[{,]\//.test(pattern.slice(fixed.length).replace(/\d\.\.\d/g, ''));
    const folder = cwd === UNNAMEABLE ? cwd : realPath(climbs ? sep : resolve(cwd, fixed));
    const error = checkEach(call, READ, magic < 0 ? 'metadata' : 'tree', folder, guard);
    if (error) return error;
  }
  return undefined;
};

export function fileCheck({ name, files }: FileOperation, takesCallback = false): FileCheck {
  if (name === 'glob') return checkPatterns;
  const checks = files.map((argument) => argumentCheck(name, argument));
  if (name === 'symlink') checks.push(checkLinkTarget);
  if (name === 'cp') checks.push((call, args) => checkEachCopy(call, args, takesCallback));
  if (checks.length === 1) return checks[0]!;
  return (call, args, guard) => {
    let error: PermissionError | undefined;
    for (let index = 0; index < checks.length; index++) error ??= checks[index]!(call, args, guard);
    return error;
  };
}
