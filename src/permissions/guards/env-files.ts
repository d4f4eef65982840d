// Whoever reads a file such as `.env` may use the variables that it names. The reader knows their values already, and
// this way a line that is added to the file needs no new grant.
import fs from 'node:fs';
import { MODULES, attempt, basename, join, stat } from '../../host/paths.js';
import { unguarded } from '../../host/wrap.js';
import { isListening } from '../../requests/listening.js';
import { type Call, authority } from '../authority.js';
import type { Principal } from '../judge/principals.js';

const readFile = unguarded(fs.readFileSync);
const startedAt = Date.now() - process.uptime() * 1000;

/** Such as `.env`, `.env.local` and `production.env`, but not `env.js`. */
const FILE_NAME = /(^|[._-])env([._-](?!([cm]?[jt]s|json|map)$)|$)/i;
const ASSIGNMENT = /^[^\S\r\n]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:[ \t])/;
const LARGEST_FILE = 1 << 20;

const loaded = new Map<Principal, Set<string>>();
/** Unless enforcing: the names in each file, and those that each principal has set without reading one. */
const namesByFile = new Map<string, string[]>();
const assigned = new Map<Principal, Set<string>>();

function namesIn(file: string): string[] {
  const stats = attempt(() => stat(file));
  // Reading a pipe would take its contents from the program.
  if (!stats?.isFile() || stats.size > LARGEST_FILE) return [];
  // A file that appeared while the program was serving may have come from a client.
  if (isListening() && stats.ctimeMs > startedAt) return [];
  const lines = attempt(() => readFile(file, 'utf8'))?.split(/[\r\n]+/) ?? [];
  return lines.flatMap((line) => ASSIGNMENT.exec(line)?.[1] ?? []);
}

/** Is told of each file that a restricted caller has been allowed to read. */
export function noteEnvFile({ actor, entry }: Call, file: string): void {
  // dotenv and its kin can be pointed at a file of any name.
  const isEnvFile = (file.includes('env') && FILE_NAME.test(basename(file))) || actor.name.includes('dotenv');
  if (!isEnvFile || actor.unrestricted || file.includes(MODULES)) return;
  // Code that could write the file could name any variable in it.
  if (!authority.judge.refusal(actor, { permission: 'write', kind: 'file', resource: file }, entry)) return;
  const names = namesIn(file);
  loaded.set(actor, new Set([...(loaded.get(actor) ?? []), ...names]));
  if (!authority.enforcing) namesByFile.set(file, names);
}

export const hasLoadedVariable = (actor: Principal, name: string): boolean => loaded.get(actor)?.has(name) ?? false;

/**
 * Unless enforcing, notes that `actor` sets a variable. True once it has set all that a file names, though other code
 * read that file, as with dotenv-expand. It will then set whatever is added to the file.
 */
export function hasSetWholeFile(actor: Principal, name: string): boolean {
  const usual = join(authority.principals.places.root, '.env');
  if (!namesByFile.has(usual)) namesByFile.set(usual, namesIn(usual));
  const names = (assigned.get(actor) ?? new Set<string>()).add(name);
  assigned.set(actor, names);
  // A lone variable, such as DEBUG, may well be set by the package that it is meant for.
  const fewest = actor.name.includes('dotenv') ? 1 : 2;
  return [...namesByFile.values()].some((all) => all.length >= fewest && all.every((each) => names.has(each)));
}
