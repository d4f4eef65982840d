// Turns `read` and `write` grants into rules. The kernel ties a rule to a file that exists, and asks the folder for
// leave to make, rename or remove a name. So a grant for a file that comes and goes has to open the folder around it.
import fs from 'node:fs';
import path from 'node:path';
import { attempt, exists, isInside, realPath, upFrom } from '../../host/paths.js';
import { type Places, expandPath } from '../../io/path-matcher.js';
import type { Remarks, Rule } from './rules.js';

/** An entry's path, with its links resolved. */
interface Target {
  entry: string;
  file: string;
  form: 'folder' | 'folder-alone' | 'file' | 'device' | 'missing' | 'pattern';
}

/** Names of temporary files and locks. One that exists at start-up was left by a crash, and will be removed. */
const SHORT_LIVED = /(^|[._-])(te?mp|lock|lck|pid|new|part|swp|bak|backup|journal|wal|shm|\$+)$|~$/i;
const SYSTEM_FOLDER = /^\/((etc|usr|s?bin|lib\w*|boot|dev|proc|sys)(\/.*)?|opt|run|srv|var(\/(lib|log|spool.*))?)$/;
const SHARED_IN_HOME = ['.config', '.gnupg', '.local', '.local/bin', '.local/share', '.ssh', 'bin'];

/** Whether a folder holds so much of the system's or the user's that only a grant of its own may open it. */
export function isVital(folder: string, { root, home, temp }: Places): boolean {
  if (folder === '/') return true;
  if (isInside(folder, root) && root !== '/') return false;
  if (folder === temp) return false;
  const isShared = SHARED_IN_HOME.some((name) => folder === path.join(home, name));
  return isShared || isInside(home, folder) || isInside(root, folder) || SYSTEM_FOLDER.test(folder);
}

/** The nearest folder above `file` that exists. */
export const folderAround = (file: string): string => [...upFrom(path.dirname(file))].find(exists)!;

function targetsOf(entries: (string | true)[], places: Places): Target[] {
  return entries.flatMap((entry): Target[] => {
    if (entry === true) return [{ entry: '/', file: '/', form: 'folder' }];
    if (entry.startsWith('package:'))
      return [...places.packages.foldersOf(entry.slice(8))].map((file) => ({ entry, file, form: 'folder' }));
    const isExact = entry.startsWith('only:');
    const spelled = expandPath(entry.replace(/^only:/, ''), places);
    const file = realPath(spelled);
    if (!isExact && entry.endsWith('*')) return [{ entry, file, form: 'pattern' }];
    const stats = attempt(() => fs.statSync(file));
    // /dev/stdout may lead to a pipe or a socket. Landlock leaves those alone, and refuses a rule for one.
    if (!stats) return exists(spelled) ? [] : [{ entry, file, form: 'missing' }];
    if (stats.isDirectory()) return [{ entry, file, form: isExact ? 'folder-alone' : 'folder' }];
    return [{ entry, file, form: stats.isFile() && !/^\/(dev|proc|sys)\//.test(spelled) ? 'file' : 'device' }];
  });
}

/** A file such as `.db.json.tmp` or `app.log.1` takes the place of the one that it is named after. */
function comesAndGoes({ file, form }: Target, others: Target[]): boolean {
  if (form === 'missing' || form === 'pattern') return true;
  // Making a folder is a common way to take a lock.
  if (form !== 'file') return form !== 'device' && file.endsWith('.lock');
  const { dir, base } = path.parse(file);
  const stem = base.replace(/^([.~#]|te?mp[._-])+/, '');
  const isNamedAfter = ({ file: other }: Target): boolean =>
    other !== file && path.dirname(other) === dir && stem.startsWith(path.basename(other));
  return SHORT_LIVED.test(base) || others.some(isNamedAfter);
}

const mayBeWritten = (folder: string): boolean =>
  !/^\/(dev|proc|sys)$|^\/(proc|sys)\//.test(folder) &&
  attempt(() => (fs.accessSync(folder, fs.constants.W_OK), true)) === true;

/** The folders that have to be opened for writing, each with the entry that is the reason. */
function foldersToOpen(writes: Target[], places: Places, remarks: Remarks): Map<string, string> {
  const opened = new Map<string, string>();
  for (const target of writes) {
    const { entry, file, form } = target;
    if (!comesAndGoes(target, writes)) continue;
    if (writes.some((other) => other.form === 'folder' && isInside(path.dirname(file), other.file))) continue;
    const folder = folderAround(file);
    const isAskedFor = form === 'pattern' && folder === path.dirname(file);
    if (isAskedFor || !isVital(folder, places)) opened.set(folder, opened.get(folder) ?? entry);
    else if (!exists(file) && mayBeWritten(folder)) {
      remarks.refuse(
        `The write grant "${entry}" does not exist, and the kernel could allow making it only by opening all of ${folder}. ` +
          'If it is a folder, or a file that is written in place, create it first. Otherwise grant the folder that holds it.',
      );
    }
  }
  return opened;
}

export function fileRules(
  entries: Record<'read' | 'write', (string | true)[]>,
  places: Places,
  remarks: Remarks,
): Rule[] {
  const [reads, writes] = [targetsOf(entries.read, places), targetsOf(entries.write, places)];
  const opened = foldersToOpen(writes, places, remarks);
  const writable = [...opened.keys(), ...writes.filter(({ form }) => form === 'folder').map(({ file }) => file)];
  const canBeReplaced = (file: string): boolean => writable.some((folder) => isInside(file, folder));
  const rules = [...opened.keys()].map((folder): Rule => ['write', folder]);
  for (const { entry, file, form } of writes) {
    if (form === 'folder' || form === 'file' || form === 'device') rules.push(['write', file]);
    if (form !== 'file' || canBeReplaced(file)) continue;
    const remedy = `If the program does either, grant "${entry.replace(/^only:/, '')}*" or a folder.`;
    remarks.warn(`The kernel lets ${file} be written in place, but not replaced or removed. ${remedy}`);
  }

  /** Whether the program may itself put a new file there, which the rule for the old one would not cover. */
  const isRewritten = ({ file }: Target): boolean =>
    canBeReplaced(file) &&
    writes.some(({ file: written, form }) => {
      if (form === 'pattern') return file.startsWith(written.slice(0, -1)) || isInside(written, file);
      if (form !== 'folder') return isInside(file, written) || isInside(written, file);
      // Leave to write a whole project says nothing of any one file in it, and .env lies there.
      return isInside(file, written) && !isInside(places.root, written);
    });
  const readable = reads.filter(({ form }) => form === 'folder').map(({ file }) => file);
  const openedToRead = new Map<string, string>();
  for (const target of reads) {
    const { entry, file, form } = target;
    if (form === 'folder-alone') rules.push(['list', file]);
    else if (form !== 'missing' && form !== 'pattern') rules.push(['read', file]);
    if (form === 'folder-alone' || form === 'device' || readable.some((folder) => isInside(file, folder))) continue;
    const folder = folderAround(file);
    const isAskedFor = form === 'pattern' && folder === path.dirname(file);
    if (!isAskedFor && !(isRewritten(target) && !isVital(folder, places))) continue;
    rules.push(['read', folder]);
    openedToRead.set(folder, openedToRead.get(folder) ?? entry);
  }

  for (const [folder, entry] of new Map([...openedToRead, ...opened])) {
    const uses = [openedToRead.has(folder) ? 'reading' : [], opened.has(folder) ? 'writing' : []].flat().join(' and ');
    remarks.warn(
      `The kernel has no rule for a name that comes and goes, so for "${entry}" it allows ${uses} all of ${folder}. ` +
        'To narrow that, keep such files in a folder of their own that exists at start-up.',
    );
  }
  return rules;
}
