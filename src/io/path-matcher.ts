// Matches a use of a file against a list of paths. The links in an entry are resolved once, when the list is compiled.
// That keeps a check cheap, and means that an entry does not follow a link which is later pointed elsewhere.
import { allDependencies } from '../identity/dependency-graph.js';
import { basename, dirname, exists, isInside, join, realPath, resolve, sep } from '../host/paths.js';
import type { PackageFolders } from '../identity/package-folders.js';
import type { Matcher, Use } from './use.js';

/** What the entries of a policy are relative to. */
export interface Places {
  root: string;
  home: string;
  temp: string;
  /** The PATH that the process started with. */
  searchPath: string;
  packages: PackageFolders;
}

const NODE_FOLDER = dirname(process.execPath);

/** The absolute form of a path entry, with links left as they are. */
export function expandPath(entry: string, { root, home, temp }: Pick<Places, 'root' | 'home' | 'temp'>): string {
  const [, anchor, rest = ''] = /^(~|\$TMPDIR)(\/.*)?$/s.exec(entry) ?? [];
  return anchor ? resolve(anchor === '~' ? home : temp, `.${rest}`) : resolve(root, entry);
}

/** A look for something missing, at a path that depends on where the project or Node lies, which no policy can name. */
export function isVainSearch({ permission, kind, resource }: Use, root: string): boolean {
  if (permission !== 'read') return false;
  // Packages look for their config and their plugins in each folder above the project.
  const isAbove =
    (kind === 'metadata' || kind === 'file' || kind === 'folder') && isInside(dirname(root), dirname(resource));
  // Loaders of addons look for a folder of binaries beside Node.
  const isBesideNode = kind === 'folder' && dirname(resource) === NODE_FOLDER;
  // Compilers ask for a path of the project in the other case, to learn whether the file system minds.
  const isCaseTest =
    kind === 'metadata' && !isInside(resource, root) && isInside(resource.toLowerCase(), root.toLowerCase());
  return (isAbove || isBesideNode || isCaseTest) && !exists(resource);
}

const parentOf = (file: string): string => file.slice(0, Math.max(file.lastIndexOf(sep), 0));
/** The root folder is the empty key, so that walking up needs no special case. */
const keyOf = (file: string): string => (file.endsWith(sep) ? file.slice(0, -1) : file);

/** Its cost depends on the depth of the path, and not on the length of the list. */
export class PathMatcher implements Matcher {
  readonly #trees = new Map<string, string>();
  readonly #exact = new Map<string, string>();
  readonly #prefixes: { prefix: string; entry: string }[] = [];
  readonly #packages = new Map<string, string>();
  /** Each listed path and the folders above it. */
  readonly #approaches = new Map<string, string>();

  constructor(
    entries: readonly string[],
    readonly places: Places,
  ) {
    for (const entry of entries) {
      if (entry.startsWith('package:')) this.#packages.set(entry.slice(8), entry);
      else if (entry.startsWith('only:')) this.#add(this.#exact, entry.slice(5), entry);
      else if (!entry.endsWith('*')) this.#add(this.#trees, entry, entry);
      else {
        const pattern = expandPath(entry, places);
        const folder = realPath(dirname(pattern));
        this.#prefixes.push({ prefix: join(folder, basename(pattern)).slice(0, -1), entry });
        this.#addApproaches(folder, entry);
      }
    }
  }

  #add(paths: Map<string, string>, text: string, entry: string): void {
    const spelled = expandPath(text, this.places);
    const real = realPath(spelled);
    // The second key is the link itself, where the entry names one.
    for (const file of real === spelled ? [real] : [real, join(realPath(dirname(spelled)), basename(spelled))]) {
      paths.set(keyOf(file), entry);
      this.#addApproaches(file, entry);
    }
  }

  #addApproaches(file: string, entry: string): void {
    for (let key = keyOf(file); !this.#approaches.has(key); key = parentOf(key)) this.#approaches.set(key, entry);
  }

  /** With `floor`, only entries at or below that path count. */
  covering({ permission, kind, resource }: Use, floor = ''): string | undefined {
    for (let key = keyOf(resource); key.length >= floor.length; key = parentOf(key)) {
      const entry = this.#trees.get(key);
      if (entry !== undefined) return entry;
      if (key === '') break;
    }
    const exact = kind === 'tree' ? undefined : this.#exact.get(keyOf(resource));
    return (
      exact ??
      this.#prefixes.find(({ prefix }) => prefix.length >= floor.length && resource.startsWith(prefix))?.entry ??
      this.#coveringPackage(resource, permission === 'ffi')
    );
  }

  /** A package's addon often comes in a dependency that is named after the platform. */
  #coveringPackage(file: string, withDependencies: boolean): string | undefined {
    const owner = this.#packages.size > 0 ? this.places.packages.ownerOf(file) : undefined;
    if (!owner || !isInside(file, owner.folder)) return undefined;
    if (this.#packages.has(owner.name) || !withDependencies) return this.#packages.get(owner.name);
    for (const [name, entry] of this.#packages) {
      const folders = [...this.places.packages.foldersOf(name)];
      if (folders.some((folder) => allDependencies(folder).has(owner.name))) return entry;
    }
    return undefined;
  }

  touching(use: Use): string | undefined {
    return this.covering(use) ?? (use.kind === 'tree' ? this.leadingFrom(use.resource) : undefined);
  }

  /** An entry at or below `folder`. */
  leadingFrom(folder: string): string | undefined {
    return this.#approaches.get(keyOf(folder));
  }
}
