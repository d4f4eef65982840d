// A name that a program makes up is another one in the next run, so an entry must cover its like.
import path from 'node:path';
import { isInside } from '../../host/paths.js';

/** A digest or a UUID. */
const LONG_ID = /^([\da-f]{16,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/i;
/** The number of a record, or a date or a part of one. */
const SERIAL = /^\d+([-_]\d+)*$/;
/** A number, such as a process id, or random letters and digits. */
const SHORT_ID = /^(\d+|[\da-f]{8,}|(?=.*\d.*[a-z])[\da-z]{6,})$/i;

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

/** Whether `file` is, or is in, what `mkdtemp` made of `prefix`. */
export const isMadeFrom = (prefix: string, file: string): boolean =>
  file.startsWith(prefix) && /^[\da-z]{6}($|[\\/])/i.test(file.slice(prefix.length));

/** Whether a path holds this year, as a daily log's does. */
export const isDated = (file: string): boolean =>
  new RegExp(`(?<![\\da-z])${new Date().getFullYear()}[-_./\\d]`, 'i').test(file);
