// Reads which packages depend on which from their package.json files, and finds each dependency as Node would. Each
// answer is kept for the life of the thread, so a package.json that changes while the program runs is not read again.
import { basename, exists, join, readJson, realPath, sep, upFrom } from '../host/paths.js';

type Field = 'dependencies' | 'optionalDependencies' | 'devDependencies';

const declaredByFolder = new Map<string, string[]>();
/** Many packages share a dependency, and each would look for it in the same places. */
const realFolders = new Map<string, string | undefined>();
const closures = new Map<string, Set<string>>();

export function namesIn(folder: string, ...fields: Field[]): string[] {
  const manifest = readJson(join(folder, 'package.json')) as Partial<Record<Field, object>> | null | undefined;
  const names = fields.flatMap((field) => Object.keys(manifest?.[field] ?? {}));
  return names.filter((name) => /^(@[^\s/@*]+\/)?[^\s/@*.][^\s/@*]*$/.test(name));
}

/** Peers are left out: a plugin's grants are not meant for the framework that hosts it. */
export function declaredDependencies(folder: string): string[] {
  let names = declaredByFolder.get(folder);
  if (!names) declaredByFolder.set(folder, (names = namesIn(folder, 'dependencies', 'optionalDependencies')));
  return names;
}

const realFolder = (folder: string): string | undefined => (exists(folder) ? realPath(folder) : undefined);

function rememberedRealFolder(folder: string): string | undefined {
  if (!realFolders.has(folder)) realFolders.set(folder, realFolder(folder));
  return realFolders.get(folder);
}

/** The real folder that `name` resolves to from `from`. */
export function findPackage(name: string, from: string, lookAt = realFolder): string | undefined {
  for (const folder of upFrom(from)) {
    const modules = basename(folder) === 'node_modules' ? undefined : lookAt(`${folder}${sep}node_modules`);
    const found = modules && lookAt(modules + sep + name);
    if (found) return found;
  }
  return undefined;
}

/** `names` and all that they depend on, as installed for `from`. Optional ones count even when absent. */
export function withDependencies(names: string[], from: string): Set<string> {
  const found = new Set<string>();
  const visited = new Set<string>();
  const pending = names.map((name): [string, string] => [name, from]);
  for (const [name, parent] of pending) {
    found.add(name);
    const folder = findPackage(name, parent, rememberedRealFolder);
    if (folder === undefined || visited.has(folder)) continue;
    visited.add(folder);
    for (const dependency of declaredDependencies(folder)) pending.push([dependency, folder]);
  }
  return found;
}

/** The names of all that the package in `folder` depends on, directly or not. */
export function allDependencies(folder: string): Set<string> {
  let names = closures.get(folder);
  if (!names) closures.set(folder, (names = withDependencies(declaredDependencies(folder), folder)));
  return names;
}
