// A name that a program makes up is another one in the next run, so an entry must cover its like.
import path from 'node:path';
import { entriesOf, isInside } from '../../host/paths.js';

/** A digest or a UUID. */
const LONG_ID = /^([\da-f]{16,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/i;
/** The number of a record, or a date or a part of one. */
const SERIAL = /^\d+([-_]\d+)*$/;
/** A number, such as a process id, or random letters and digits. */
const SHORT_ID = /^(\d+|[\da-f]{8,}|(?=.*\d.*[a-z])[\da-z]{6,})$/i;
/** What libraries put after a file's name, the same each time, for its draft, its lock or its backup. */
const FIXED_ENDING = /^([^a-z\d]|te?mp|lock|lck|pid|new|old|part|swp|bak|backup|journal|wal|shm)*$/i;
const CODE = /\.([cm]?[jt]sx?|json|node|wasm)$/;

const namesBelow = (folder: string, file: string): string[] =>
  isInside(file, folder) ? path.relative(folder, file).split(path.sep) : [];

/** For `ROOT/uploads/DIGEST/a.png` or `ROOT/uploads/2025/06/a.png`, the folder `ROOT/uploads`. */
export function folderOfIds(file: string, root: string): string | undefined {
  const names = namesBelow(root, file);
  const index = names.findIndex((name) => LONG_ID.test(name) || SERIAL.test(name));
  return index > 0 ? path.join(root, ...names.slice(0, index)) : undefined;
}

/** For `TEMP/upload-4f1c09aa.bin`, the prefix `TEMP/upload-`. It is `TEMP/` if no part of the name is fixed. */
export function temporaryPrefix(file: string, temp: string): string | undefined {
  const [name = ''] = namesBelow(temp, file);
  const words = name.split(/(?<=[-_.])/);
  const index = words.findIndex((word) => SHORT_ID.test(word.replace(/[-_.]$/, '')));
  if (index < 0) return undefined;
  const fixed = words.slice(0, index).join('');
  return path.join(temp, path.sep) + (/[a-z]/i.test(fixed) ? fixed : '');
}

/** For `db.json.4f1c09aa` or `.db.json-4f1c09aa.tmp`, all that comes before the made-up part. `target` is `db.json`. */
function prefixNamedAfter(name: string, target: string): string | undefined {
  const lead = /^[.~#_]*/.exec(name.slice(0, Math.max(name.indexOf(target), 0)))![0];
  if (name === lead + target || !name.startsWith(lead + target)) return undefined;
  const ending = name.slice(lead.length + target.length);
  const separator = /^[-_.~]/.exec(ending)?.[0] ?? '';
  return FIXED_ENDING.test(ending) || (separator === '' && !/\d/.test(ending)) ? undefined : lead + target + separator;
}

/**
 * A library replaces a file by writing a draft beside it under a made-up name, and renaming that. This gives the prefix
 * that covers the next draft, unless it would cover code or unrelated files too. `written` names what the run wrote in
 * that folder.
 */
export function draftPrefix(file: string, written: ReadonlySet<string>): string | undefined {
  const { dir, base } = path.parse(file);
  if (isDated(base)) return undefined;
  const generalPrefix = (name: string): string | undefined => temporaryPrefix(path.join(dir, name), dir);
  const general = generalPrefix(base);
  const namedAfter = [...written].toSorted().map((target) => prefixNamedAfter(base, target));
  const copy = namedAfter.find((prefix) => prefix !== undefined);
  const prefix = copy === undefined ? general : path.join(dir, copy);
  if (prefix === undefined || prefix.endsWith(path.sep)) return undefined;

  const start = path.basename(prefix);
  const isStranger = (name: string): boolean => {
    if (!name.startsWith(start) || name === base || name === copy) return false;
    const isEarlierDraft = general !== undefined && generalPrefix(name) === general;
    if (isEarlierDraft) return CODE.test(name) && !written.has(name) && path.extname(name) !== path.extname(base);
    return CODE.test(name) || copy === undefined;
  };
  return [...written, ...entriesOf(dir).map(({ name }) => name)].some(isStranger) ? undefined : prefix;
}

/** Whether a path holds this year, as a daily log's does. */
export const isDated = (file: string): boolean =>
  new RegExp(`(?<![\\da-z])${new Date().getFullYear()}[-_./\\d]`, 'i').test(file);
