// Tells what a helper needs for itself from what it does for its caller.
//
// A helper such as detect-libc looks something up once and keeps the answer. Only its first caller is seen to need the
// grant, and who is first depends on the order of loading. So the helper gets that grant itself. That opens little,
// since a caller cannot steer it: the helper's own source says what it looks at.
import path from 'node:path';
import type { InstalledPackages } from './installed.js';
import type { Observation } from './recorder.js';

const QUOTE = '[\'"`]';
/** No source spells out a longer name, and V8 refuses to compile the pattern for a very long one. */
const LONGEST_NAME = 1024;
const escape = (text: string): string => text.replace(/[^\w]/g, '\\$&');

function namesVariable(name: string, source: string): boolean {
  if (!source.includes(name)) return false;
  const word = escape(name);
  const spellings = [`env(\\??\\.|\\[${QUOTE})${word}\\b`, `\\b${word}\\b[^{}]{0,1000}\\}\\s*=\\s*[\\w.]*env\\b`];
  // A name in lower case is an ordinary word as well, so it counts only where it is read from `env`.
  if (!/[a-z]/.test(name)) spellings.push(QUOTE + word + QUOTE);
  return new RegExp(spellings.join('|')).test(source);
}

/** The source spells the path whole, or as the arguments of `path.join`. A lone word, such as "data", proves nothing. */
function namesPath(entry: string, source: string): boolean {
  const [, rest] = /^(?:\.|~|\$TMPDIR|)\/(.+)$/s.exec(entry) ?? [];
  if (rest === undefined || !/[./]/.test(rest) || !source.includes(path.posix.basename(rest))) return false;
  const names = rest.split('/').map(escape).join(`(/|${QUOTE},\\s*${QUOTE})`);
  return new RegExp(`(${QUOTE}\\.?/?|\\}/)${names}${QUOTE}`).test(source);
}

/** Whether `name` picked the resource by itself, with no word from its caller. */
export function isOwnChoice(name: string, seen: Observation, installed: InstalledPackages): boolean {
  const { permission, kind, resource, entry } = seen;
  if (permission === 'hrtime' || (permission === 'sys' && !resource.startsWith('set'))) return true;
  if (entry === true || entry.length > LONGEST_NAME) return false;
  if (permission === 'env') return kind === 'name' && namesVariable(resource, installed.sourceOf(name));
  if (permission !== 'read' && permission !== 'ffi') return false;
  if (entry.startsWith('package:')) return entry.slice(8) === name || installed.dependsOn(name, entry.slice(8));
  return namesPath(entry, installed.sourceOf(name));
}

/** Charges the use to the innermost helper that picked the resource, if there is one. */
export function chargeToChooser(seen: Observation, installed: InstalledPackages): Observation {
  const { through = [] } = seen;
  const index = through.findLastIndex((name) => isOwnChoice(name, seen, installed));
  if (index < 0) return seen;
  return { ...seen, name: through[index]!, folders: [], through: through.slice(index + 1), needsOwnGrant: true };
}
