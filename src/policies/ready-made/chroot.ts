import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { unguarded } from '../../host/wrap.js';
import type { FileArgument } from '../../io/file-operations.js';
import { installedName } from '../../identity/installed-name.js';
import { isInside, realPath, realPathOfLink } from '../../host/paths.js';
import { boundaryOfFrame, userFrames } from '../boundary/callers.js';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { isAuditing } from '../rules/denial.js';
import { FILE_MEMBERS, pathText, writes } from './file-members.js';

/** A package must be able to read its own data files, wherever it is installed. */
function belongsToCaller(file: string): boolean {
  const name = installedName(file + path.sep);
  if (name === undefined) return false;
  return userFrames().some((site) => {
    const script = site.getFileName()!;
    const caller = script.startsWith('file:') ? fileURLToPath(script) : script;
    const end = caller.lastIndexOf(path.join('node_modules', name, '/'));
    const folder = path.join(caller.slice(0, end), 'node_modules', name);
    return end >= 0 && boundaryOfFrame(site) !== undefined && isInside(realPath(file), folder);
  });
}

function existingFolder(folder: string | URL): string {
  const given = pathText(folder);
  const stats = given ? unguarded(fs.statSync)(given, { throwIfNoEntry: false }) : undefined;
  if (!stats?.isDirectory())
    throw invalidPolicy(`chroot() needs a folder that exists, and "${String(folder)}" is not one.`);
  return path.resolve(given!);
}

/**
 * Makes `folder` the root of the file system, as the library sees it through `fs`. A path inside the folder stays
 * as it is, any other is taken from the folder, and a symbolic link that leads out of it is denied.
 */
export function chroot(folder: string | URL): BuiltPolicy {
  const root = existingFolder(folder);
  const realRoot = realPath(root);
  const policy = new Policy({ optional: true });

  for (const { member, files } of FILE_MEMBERS) {
    const paths = files.filter(({ names }) => names !== 'fd');
    if (paths.length === 0) continue;
    // The name of a new temporary folder goes on from its prefix.
    const suffix = member.includes('mkdtemp') ? 'X' : '';
    const isOwn = (file: FileArgument, target: string, args: unknown[]): boolean =>
      !writes(file, args) && belongsToCaller(target);

    const moved = (file: FileArgument, args: unknown[]): unknown => {
      const given = pathText(args[file.index]);
      if (!given) return args[file.index];
      const target = path.resolve(given + suffix);
      const stays = isInside(target, root) || isInside(target, realRoot) || isOwn(file, target, args);
      const placed = stays ? target : path.join(root, path.resolve('/', given + suffix).replace(/^[a-z]:/i, ''));
      return suffix ? placed.slice(0, -1) : placed + (given.endsWith('/') ? '/' : '');
    };

    const escapee = (args: unknown[]): FileArgument | undefined =>
      paths.find((file) => {
        const target = pathText(args[file.index]);
        if (!target || isInside((file.link ? realPathOfLink : realPath)(target + suffix), realRoot)) return false;
        return !isOwn(file, target, args);
      });

    policy
      .before(member)
      .if(() => !isAuditing())
      .do((_fs, args) => paths.forEach((file) => file.index < args.length && (args[file.index] = moved(file, args))))
      .before(member)
      .if((_fs, args) => escapee(args))
      .deny((_fs, args) => {
        const file = escapee(args) ?? paths[0]!;
        return { permission: writes(file, args) ? 'write' : 'read', resource: pathText(args[file.index])! };
      });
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
