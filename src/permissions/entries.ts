// Spells a use as an entry of the policy.
import path from 'node:path';
import { attempt, stat } from '../host/paths.js';
import type { Places } from '../io/path-matcher.js';
import type { Use } from '../io/use.js';

type Anchors = Partial<Pick<Places, 'root' | 'home' | 'temp'>>;

const within = (file: string, folder: string): string | undefined => {
  const relative = path.relative(folder, file);
  const isOutside = relative === '..' || relative.startsWith(`..${path.sep}`) || path.isAbsolute(relative);
  return isOutside ? undefined : relative.replaceAll(path.sep, '/');
};

/** A path as a policy would write it, so that it holds on another machine. */
export function portablePath(file: string, { root, home, temp }: Anchors): string {
  const anchors = Object.entries({ '.': root, $TMPDIR: temp, '~': home });
  for (const [name, folder] of anchors) {
    if (folder === undefined) continue;
    // A home of / would claim every path.
    const relative = name !== '.' && folder === path.dirname(folder) ? undefined : within(file, folder);
    if (relative !== undefined) return relative === '' ? name : `${name}/${relative}`;
  }
  return file.replace(new RegExp(`^/proc/${process.pid}(?=/|$)`), '/proc/self').replaceAll(path.sep, '/');
}

export const isFolder = (resource: string): boolean =>
  path.isAbsolute(resource) && attempt(() => stat(resource).isDirectory()) === true;

const LOCAL_ADDRESS = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\]):(\d+)$/;

/** The entry for a connection to a local port that the kernel chose, which is another port in the next run. */
export function entryForChosenPort({ kind, resource }: Use, chosenPorts: ReadonlySet<number>): string | undefined {
  const [, host, port] = (kind === 'connect' && LOCAL_ADDRESS.exec(resource)) || [];
  return chosenPorts.has(Number(port)) ? host : undefined;
}

/** Whether `file` is, or is in, what `mkdtemp` made of `prefix`. */
export const isMadeFrom = (prefix: string, file: string): boolean =>
  file.startsWith(prefix) && /^[\da-z]{6}($|[\\/])/i.test(file.slice(prefix.length));

/** The narrowest entry that allows `use`. */
export function entryFor({ permission, kind, resource }: Use, places: Places): string | true {
  if (kind === 'anything' || ['hrtime', 'eval', 'inspector', 'worker', 'loader'].includes(permission)) return true;
  if (kind === 'name' || kind === 'setting' || kind === 'connect' || kind === 'resolved') return resource;
  if (kind === 'listen') return `listen:${resource.slice(0, resource.lastIndexOf(':'))}`;
  if (kind === 'lookup') return `dns:${resource}`;
  if (kind === 'socket-file') return `unix:${portablePath(resource, places)}`;
  if (permission === 'run') return path.isAbsolute(resource) ? portablePath(resource, places) : resource;
  // Loaders of addons read Node's own file to tell glibc from musl, and it lies elsewhere on each machine.
  if (permission === 'read' && resource === process.execPath && process.platform === 'linux') return '/proc/self/exe';
  const owner = permission === 'write' ? undefined : places.packages.ownerOf(resource);
  // The folder of a scope, such as node_modules/@types, is no package.
  if (owner && !/^@[^/]+$/.test(owner.name)) return `package:${owner.name}`;
  return portablePath(kind === 'temporary' ? `${resource.slice(0, -6)}*` : resource, places);
}
