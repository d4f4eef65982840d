// A recursive `readdir` and `glob` follow symbolic links as they descend, so the folder that they were given does not
// bound what they list. Walking the tree first would double the work. This finds, from the names that came back, the
// folders that a link has led to, so that those can be checked before the caller sees any name.
import { dirname, isInside, realPath, resolve } from '../host/paths.js';
import { pinOption, pinPath } from './file-arguments.js';
import { fileUse, fixedPartOf } from './file-uses.js';
import type { Refuse } from './use.js';

/** One result of a listing: a path, or with `withFileTypes` a directory entry. */
export type Listed = string | Buffer | { parentPath: string | Buffer };

/**
 * Gives a function that takes the results of one call in turn, and has `refuse` judge each folder that lies outside
 * what was checked before the call. `name` is `readdir` or `glob`.
 */
export function linkedFolderCheck<Refusal>(
  name: string,
  args: unknown[],
  refuse: Refuse<Refusal>,
): (listed: Listed) => Refusal | undefined {
  const given = name === 'glob' ? pinPath([pinOption(args, 1, 'cwd') ?? '.'], 0) : pinPath(args, 0);
  const [cwd, start] = [resolve('.'), resolve(typeof given === 'string' ? given : '.')];
  const patterns = name === 'glob' ? [args[0]].flat().filter((pattern) => typeof pattern === 'string') : ['*'];
  const named = patterns.map((pattern) => resolve(start, fixedPartOf(pattern)));
  const trees = named.filter((_, index) => fixedPartOf(patterns[index]!) !== patterns[index]).map(realPath);
  const seen = new Set<string>();
  return (listed) => {
    const isEntry = typeof listed === 'object' && 'parentPath' in listed;
    const folder = isEntry ? resolve(cwd, String(listed.parentPath)) : dirname(resolve(start, String(listed)));
    if (seen.has(folder)) return undefined;
    seen.add(folder);
    // A result may be the very path that a pattern names, and then the folder above that was not listed.
    if (named.some((file) => isInside(file, folder))) return undefined;
    const real = realPath(folder);
    return trees.some((tree) => isInside(real, tree)) ? undefined : refuse(fileUse('read', 'folder', real));
  };
}
