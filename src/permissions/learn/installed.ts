// What `learn` looks up about the packages that are installed: where they lie, what they depend on, and their source.
import fs from 'node:fs';
import path from 'node:path';
import { attempt, entriesOf, isInside } from '../../host/paths.js';
import { allDependencies, findPackage } from '../../identity/dependency-graph.js';
import { listInstalledCopies } from '../../identity/installed-copies.js';
import type { Observation } from './recorder.js';

const NOT_RUN = /^(node_modules|\..*|tests?|__tests__|spec|examples?|docs?|bench(marks?)?|coverage)$/;
const MOST_SOURCE = 32 * 1024 * 1024;

function* scriptsIn(folder: string): Generator<string> {
  for (const entry of entriesOf(folder).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory() && !NOT_RUN.test(entry.name)) yield* scriptsIn(file);
    else if (entry.isFile() && /\.([cm]?js|json)$/.test(entry.name) && !entry.name.startsWith('package')) yield file;
  }
}

export class InstalledPackages {
  readonly #copies: Map<string, Set<string>>;
  readonly #sources = new Map<string, string>();

  /** A run may have loaded packages from outside the project's node_modules, and says where. */
  constructor(
    private readonly root: string,
    observations: Observation[],
  ) {
    this.#copies = listInstalledCopies([root, ...new Set(observations.flatMap(({ folders }) => folders))]);
    for (const { holder, name, folders } of observations) {
      if (holder === 'package') this.#copies.set(name, new Set([...this.#foldersOf(name), ...folders]));
    }
  }

  #foldersOf(name: string): string[] {
    return [...(this.#copies.get(name) ?? [])].sort();
  }

  isInstalled(name: string): boolean {
    return this.#foldersOf(name).length > 0;
  }

  /** Whether a grant of the project's node_modules covers the package: no copy is only linked to, or lies above. */
  liesInProject(name: string): boolean {
    return [...this.#foldersOf(name), findPackage(name, this.root) ?? []]
      .flat()
      .every((folder) => isInside(folder, path.join(this.root, 'node_modules')));
  }

  dependsOn(name: string, other: string): boolean {
    return name !== other && this.#foldersOf(name).some((folder) => allDependencies(folder).has(other));
  }

  dependenciesOf(name: string): string[] {
    const names = this.#foldersOf(name).flatMap((folder) => [...allDependencies(folder)]);
    return [...new Set(names)].filter((other) => other !== name);
  }

  /** The text of a package's scripts and data, without its tests and examples. */
  sourceOf(name: string): string {
    let source = this.#sources.get(name);
    if (source !== undefined) return source;
    source = '';
    for (const file of this.#foldersOf(name).flatMap((folder) => [...scriptsIn(folder)])) {
      const fits = source.length + (attempt(() => fs.statSync(file).size) ?? 0) <= MOST_SOURCE;
      if (fits) source += `${attempt(() => fs.readFileSync(file, 'utf8')) ?? ''}\n`;
    }
    this.#sources.set(name, source);
    return source;
  }
}
