// Decides which package a file belongs to. A package is known by the name that it was installed under: its folder in
// node_modules, or the link that leads to it under pnpm and in workspaces.
//
// The name in its package.json is never used, since a package could claim another's name there, and with it that one's
// grants. The price is that a layout with no node_modules, such as Yarn's Plug'n'Play, cannot be read.
import { findPackage } from './dependency-graph.js';
import { MODULES, dirname, entriesOf, exists, isInside, join, realPath, sep, upFrom } from '../host/paths.js';

export interface InstalledPackage {
  name: string;
  folder: string;
}

const STORE = `${MODULES}.pnpm${sep}`;

/** The name that the path itself gives: that of the folder in the innermost node_modules. */
export function installedName(file: string): string | undefined {
  // This runs inside `require`, where a regexp would change the program's `RegExp.$1`.
  const path = file.replaceAll('\\', '/');
  const mark = '/node_modules/';
  for (let at = path.lastIndexOf(mark); at >= 0; at = at === 0 ? -1 : path.lastIndexOf(mark, at - 1)) {
    const start = at + mark.length;
    const end = path.indexOf('/', start);
    // A file that lies directly in node_modules belongs to the package around that folder.
    if (end <= start) continue;
    const scopedEnd = path[start] === '@' && end > start + 1 ? path.indexOf('/', end + 1) : -1;
    return path.slice(start, scopedEnd > end + 1 ? scopedEnd : end);
  }
  return undefined;
}

/** The nearest folder at or above `start` that has a package.json. */
export function manifestFolder(start: string): string | undefined {
  for (const folder of upFrom(start)) if (exists(join(folder, 'package.json'))) return folder;
  return undefined;
}

/**
 * Tells which package a file belongs to, by where it is installed and by the links that lead to it.
 * A package.json never has a say in the name.
 */
export class PackageFolders {
  /** Real folders, and the name of the link in some node_modules that leads to each. */
  readonly #linked = new Map<string, string>();
  readonly #scanned = new Set<string>();
  readonly #byFolder = new Map<string, InstalledPackage | undefined>();
  readonly #loaded = new Map<string, Set<string>>();
  #scannedApp = false;

  /** `appFolders` hold the program's own code, even where a workspace links to them. */
  constructor(readonly appFolders: readonly string[]) {}

  /** Undefined for the program's own code, and for any other file outside a package. */
  ownerOf(file: string): InstalledPackage | undefined {
    const name = installedName(file + sep);
    if (name === undefined || name.startsWith('.')) return this.#linkedOwner(file);
    const folder = file.slice(0, file.lastIndexOf(MODULES) + MODULES.length + name.length);
    if (this.appFolders.includes(folder)) return undefined;
    if (!folder.includes(STORE)) return { name, folder };
    // pnpm's store names a folder as its package.json does. The link to it has the name that was asked for.
    this.#scanApp();
    this.#scan(folder.slice(0, -name.length - 1));
    return { name: this.#linked.get(folder) ?? name, folder };
  }

  /** Like `ownerOf`, for a module that is about to run. The answer is kept. */
  ownerOfModule(file: string): InstalledPackage | undefined {
    const folder = dirname(file);
    if (this.#byFolder.has(folder)) return this.#byFolder.get(folder);
    const owner = this.ownerOf(folder) ?? this.#looseFile(file);
    this.#byFolder.set(folder, owner);
    if (owner) this.#loaded.set(owner.name, (this.#loaded.get(owner.name) ?? new Set<string>()).add(owner.folder));
    return owner;
  }

  /** Where the copies of a package that have loaded are, or else the one that the program would load. */
  foldersOf(name: string): Iterable<string> {
    return this.#loaded.get(name) ?? this.appFolders.flatMap((app) => findPackage(name, app) ?? []);
  }

  /** The folders that the program's node_modules link to, such as those of a workspace. */
  linkedFolders(): string[] {
    this.#scanApp();
    return [...this.#linked].flatMap(([folder, name]) => {
      if (name === 'stanchion') return [];
      return folder.includes(MODULES) ? folder.slice(0, folder.indexOf(MODULES) + MODULES.length) : folder;
    });
  }

  /** Generated code in node_modules, such as `.prisma/client`, is not the program's own. */
  #looseFile(file: string): InstalledPackage | undefined {
    const name = installedName(file);
    if (!name?.startsWith('.')) return undefined;
    return { name, folder: file.slice(0, file.lastIndexOf(MODULES) + MODULES.length + name.length) };
  }

  #linkedOwner(file: string): InstalledPackage | undefined {
    if (file.includes(MODULES)) return undefined;
    this.#scanApp();
    if (this.#linked.size === 0) return undefined;
    for (const folder of upFrom(file)) {
      if (this.appFolders.includes(folder)) return undefined;
      const name = this.#linked.get(folder);
      if (name !== undefined) return { name, folder };
    }
    return undefined;
  }

  #scanApp(): void {
    if (this.#scannedApp) return;
    this.#scannedApp = true;
    for (const app of this.appFolders) for (const folder of upFrom(app)) this.#scan(join(folder, 'node_modules'));
  }

  #scan(modules: string, scope = ''): void {
    const folder = join(modules, scope);
    if (this.#scanned.has(folder)) return;
    this.#scanned.add(folder);
    for (const entry of entriesOf(folder)) {
      if (entry.name.startsWith('.')) continue;
      if (scope === '' && entry.name.startsWith('@')) this.#scan(modules, entry.name);
      else if (entry.isSymbolicLink()) this.#noteLink(scope ? `${scope}/${entry.name}` : entry.name, modules);
    }
  }

  #noteLink(name: string, modules: string): void {
    const target = realPath(join(modules, name));
    if (this.appFolders.some((app) => isInside(app, target))) return;
    // Of several links to one folder, the one that agrees with the folder's own name wins.
    if (!this.#linked.has(target) || installedName(target + sep) === name) this.#linked.set(target, name);
    if (!target.includes(MODULES)) this.#scan(join(target, 'node_modules'));
  }
}
