// What `learn` looks up about the packages that are installed: where they lie, what they depend on, and their source.
import fs from 'node:fs';
import path from 'node:path';
import { attempt, entriesOf } from '../../host/paths.js';
import { allDependencies, declaredDependencies, findPackage } from '../../identity/dependency-graph.js';
import type { Observation } from './recorder.js';

const NOT_RUN = /^(node_modules|\..*|tests?|__tests__|spec|examples?|docs?|bench(marks?)?|coverage)$/;
const MOST_SOURCE = 32 * 1024 * 1024;

function* scriptsIn(folder: string): Generator<string> {
  for (const entry of entriesOf(folder).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory() && !NOT_RUN.test(entry.name)) yield* scriptsIn(file);
    else if (entry.isFile() && /\.[cm]?js$/.test(entry.name)) yield file;
  }
}

export class InstalledPackages {
  readonly #copies = new Map<string, Set<string>>();
  readonly #sources = new Map<string, string>();

  /** A log gives only names, so the tree is walked from the project as well as from the packages that a run saw. */
  constructor(
    private readonly root: string,
    observations: Observation[],
  ) {
    const pending = new Set([root]);
    const note = (name: string, folder: string | undefined): void => {
      if (folder === undefined) return;
      this.#copies.set(name, (this.#copies.get(name) ?? new Set<string>()).add(folder));
      pending.add(folder);
    };
    for (const { holder, name, folders } of observations) {
      if (holder !== 'package') continue;
      for (const folder of folders.length > 0 ? folders : [findPackage(name, root)]) note(name, folder);
    }
    if (observations.length === 0) return;
    for (const folder of pending) for (const name of declaredDependencies(folder)) note(name, findPackage(name, folder));
  }

  #foldersOf(name: string): string[] {
    if (!this.#copies.has(name)) this.#copies.set(name, new Set([findPackage(name, this.root) ?? []].flat()));
    return [...this.#copies.get(name)!].sort();
  }

  isInstalled(name: string): boolean {
    return this.#foldersOf(name).length > 0;
  }

  dependsOn(name: string, other: string): boolean {
    return name !== other && this.#foldersOf(name).some((folder) => allDependencies(folder).has(other));
  }

  dependenciesOf(name: string): string[] {
    const names = this.#foldersOf(name).flatMap((folder) => [...allDependencies(folder)]);
    return [...new Set(names)].filter((other) => other !== name);
  }

  /** The text of a package's scripts, without its tests and examples. */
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
