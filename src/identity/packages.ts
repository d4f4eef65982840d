// Tells every feature which package a file belongs to, so that timeouts, permissions, policies and the log agree. The
// rules are in package-folders.ts. `packageOfFile` may read the disk. `packageOfScript` never does, and so knows a
// linked package only once one of its modules has loaded.
import { pathToFileURL } from 'node:url';
import { attempt, isAbsolute, realPath } from '../host/paths.js';
import { entryScript } from '../host/pm2.js';
import { type InstalledPackage, PackageFolders, installedName, manifestFolder } from './package-folders.js';

/** Where the program was started, noted before it can change any of that. */
const [startFolder, entry] = [attempt(process.cwd), entryScript()];
let projectRoot = startFolder;
let folders: PackageFolders | undefined;
/** The folders of loaded modules whose path does not give their package's name, as paths and as URLs. */
const linkedNames = new Map<string, string>();

const folderOf = (script: string): string => script.slice(0, script.lastIndexOf('/'));

/** The folders of the program's own code. A package that is run as the entry, such as a test runner, is still a package. */
export function findAppFolders(root: string | undefined): string[] {
  const file = entry && isAbsolute(entry) ? realPath(entry) : undefined;
  const starts = [startFolder && realPath(startFolder), file?.includes('node_modules') ? undefined : file];
  const found = [root && realPath(root), ...starts.map((start) => start && manifestFolder(start))];
  return [...new Set(found.flatMap((folder) => folder || []))];
}

/** Permissions give their own `known` folders, so that all features agree. */
export function setProject(root: string, known?: PackageFolders): void {
  [projectRoot, folders] = [root, known];
}

/** The package that holds a file, whether it is installed or linked, as in a workspace. This may read the disk. */
export function findPackageOf(file: string): InstalledPackage | undefined {
  return isAbsolute(file) ? (folders ??= new PackageFolders(findAppFolders(projectRoot))).ownerOf(file) : undefined;
}

export const packageOfFile = (file: string): string | undefined => findPackageOf(file)?.name ?? installedName(file);

/** Call it as a module loads, so that `packageOfScript` knows the answer. */
export function noteModule(file: string): void {
  const name = packageOfFile(file);
  if (name !== undefined && name !== installedName(file))
    linkedNames.set(folderOf(file), name).set(folderOf(pathToFileURL(file).href), name);
}

/** The package of a script on the stack, or of a `file:line`. It reads no file, so it is safe in the midst of a stall. */
export const packageOfScript = (script = ''): string | undefined =>
  linkedNames.get(folderOf(script)) ?? installedName(script);

/** Whether a script is someone else's code, which was written with no thought of this program. A workspace's is not. */
export const isInstalled = (script: string): boolean => installedName(script) !== undefined;
