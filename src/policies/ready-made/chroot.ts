import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { isInside, realPath, stat } from '../../host/paths.js';
import { findPackageOf } from '../../identity/packages.js';
import { pinPath } from '../../io/file-arguments.js';
import type { FileArgument } from '../../io/file-operations.js';
import { accessesOf, fileUses } from '../../io/file-uses.js';
import type { Use } from '../../io/use.js';
import { boundaryOfFrame, userFrames } from '../boundary/callers.js';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { isAuditing } from '../rules/denial.js';
import type { Reason } from '../rules/rule.js';
import { confinedTo } from './confinement.js';
import { FILE_MEMBERS } from './file-members.js';

/** A package must be able to read its own data files, wherever it is installed. */
function belongsToCaller(file: string): boolean {
  const folder = findPackageOf(file)?.folder;
  if (folder === undefined) return false;
  return userFrames().some((site) => {
    const script = site.getFileName()!;
    return boundaryOfFrame(site) && isInside(script.startsWith('file:') ? fileURLToPath(script) : script, folder);
  });
}

function existingFolder(folder: string | URL): string {
  const given = pinPath([folder], 0);
  if (typeof given === 'string' && given && stat(given, { throwIfNoEntry: false })?.isDirectory())
    return path.resolve(given);
  throw invalidPolicy(`chroot() needs a folder that exists, and "${String(folder)}" is not one.`);
}

/**
 * Makes `folder` the root of the file system, as the library sees it through `fs`. A path inside the folder stays
 * as it is, any other is taken from the folder, and a symbolic link that leads out of it is denied.
 */
export function chroot(folder: string | URL): BuiltPolicy {
  const root = existingFolder(folder);
  const realRoot = realPath(root);
  const confine = confinedTo({ read: [`${realRoot}/`], write: [`${realRoot}/`] });
  // Nothing is shown of the folders above the root, so a look at one counts as a read.
  const refuse = (use: Use): Reason | undefined => {
    const reason = confine(use.kind === 'metadata' ? { ...use, kind: 'file' } : use);
    return reason && use.permission === 'read' && belongsToCaller(use.resource) ? undefined : reason;
  };
  const policy = new Policy({ optional: true });

  for (const { member, name, files } of FILE_MEMBERS) {
    const paths = files.filter(({ names }) => names !== 'fd').map((file): FileArgument => ({ ...file, names: 'path' }));
    if (paths.length === 0 || name === 'glob') continue;
    const uses = fileUses({ name, files: paths });
    // The name of a new temporary folder goes on from its prefix.
    const suffix = name.startsWith('mkdtemp') ? 'X' : '';

    const move = (file: FileArgument, args: unknown[]): void => {
      const given = pinPath(args, file.index);
      if (typeof given !== 'string' || given === '') return;
      const target = path.resolve(given + suffix);
      const isOwn = (): boolean => !accessesOf(name, file, args).includes('write') && belongsToCaller(realPath(target));
      const stays = isInside(target, root) || isInside(target, realRoot) || isOwn();
      const placed = stays ? target : path.join(root, path.resolve('/', given + suffix).replace(/^[a-z]:/i, ''));
      args[file.index] = suffix ? placed.slice(0, -1) : placed + (given.endsWith('/') ? '/' : '');
    };

    policy
      .before(member)
      .if(() => !isAuditing())
      .do((_fs, args) => paths.forEach((file) => move(file, args)))
      .before(member)
      .if((_fs, args) => uses(args, refuse))
      .deny((_fs, args) => uses(args, refuse) ?? 'a path that leads out');
  }

  // These find files by themselves, and would follow a link out.
  for (const form of ['fs.%', 'fs.%Sync', 'fs.promises.%']) {
    policy.before(form.replace('%', 'glob')).deny('a chroot cannot confine a pattern');
    policy
      .before(form.replace('%', 'cp'))
      .if((_fs, [, , options]) => options?.dereference)
      .deny('a chroot cannot confine a copy that follows links');
  }
  return policy
    .before('fs.Utf8Stream')
    .if((_fs, [settings]) => typeof (settings?.fd ?? settings?.dest) !== 'number')
    .deny('a chroot cannot confine it. Pass it a descriptor')
    .build();
}
