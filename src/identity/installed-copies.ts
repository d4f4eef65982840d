// Lists the folders in which each package is installed, whether it has loaded or not, so that answers about packages do
// not depend on the order of loading. It reads only the names in folders, which keeps it cheap in a large project.
import { entriesOf, exists, join, realPath, upFrom } from '../host/paths.js';

/** pnpm keeps `@scope/name` in a folder called `@scope+name@version`. Following its links would cost far more. */
const STORED_NAME = /^@?[^@]+(?=@)/;

/**
 * For each name, the real folders that have it in a node_modules at, above or below `appFolders`. It costs about one
 * system call for each package, and reads no package.json.
 */
export function listInstalledCopies(appFolders: readonly string[]): Map<string, Set<string>> {
  const copies = new Map<string, Set<string>>();
  const pending = new Set<string>();

  function addModulesOf(folder: string): void {
    const modules = join(folder, 'node_modules');
    if (exists(modules)) pending.add(realPath(modules));
  }

  function add(name: string, folder: string): void {
    copies.set(name, (copies.get(name) ?? new Set<string>()).add(folder));
  }

  function addStore(store: string): void {
    for (const entry of entriesOf(store)) {
      const name = STORED_NAME.exec(entry.name)?.[0].replace('+', '/');
      if (name) add(name, join(store, entry.name, 'node_modules', name));
    }
  }

  function addPackagesIn(parent: string, scope: string): void {
    for (const entry of entriesOf(parent)) {
      const name = scope + entry.name;
      if (entry.isFile() || name === 'stanchion' || (name.startsWith('.') && name !== '.pnpm')) continue;
      const folder = entry.isSymbolicLink() ? realPath(join(parent, entry.name)) : join(parent, entry.name);
      if (name === '.pnpm') addStore(folder);
      else if (scope === '' && name.startsWith('@')) addPackagesIn(folder, `${name}/`);
      else {
        add(name, folder);
        addModulesOf(folder);
      }
    }
  }

  for (const app of appFolders) for (const folder of upFrom(app)) addModulesOf(folder);
  for (const modules of pending) addPackagesIn(modules, '');
  return copies;
}
