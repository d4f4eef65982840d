// Parses the member that a rule names, such as `fs.promises.open` or `*.password`, into a path of names, and matches
// those.
import type { Rule } from './rule.js';

const split = (text: string): string[] => text.replace(/^node:/, '').split(/[./]/);

// V8 takes milliseconds to compile a class of Unicode characters, so these two try ASCII first.
const isSegment = (text: string): boolean => /^[\w$@*~-]+$/.test(text) || /^[\p{ID_Continue}$@*~-]+$/u.test(text);

export const startsWithCapital = (name: string): boolean =>
  name < '\x80' ? name >= 'A' && name < '[' : /^\p{Lu}/u.test(name);

/** The segments of a member. Slashes count as dots, so `fs/promises.open` is `fs.promises.open`. */
export function parseMember(member: unknown): string[] | undefined {
  if (typeof member !== 'string') return undefined;
  const path = split(member);
  if (!path.every(isSegment)) return undefined;
  if (member === '*') return ['*', '*'];
  if (path[0] === 'globalThis' && path.length > 1) return path.slice(1);
  return path.length === 3 && path[1] === 'prototype' ? [path[0]!, path[2]!] : path;
}

export const isBare = (specifier: string): boolean => !/^(?:[./\\#]|(?!node:)[a-z][\w+.-]*:)/i.test(specifier);

/** The package or built-in that a bare specifier names. */
export const packageOf = (specifier: string): string => /^(?:@[^/]*\/)?[^/]*/.exec(specifier)![0];

/** The segments by which rules name a module: its specifier, or a file's base name. */
export function modulePath(specifier: string): string[] {
  const withoutExtension = (text: string): string => text.replace(/\.(?:[cm]?[jt]s|json|node)$/, '');
  if (!isBare(specifier)) return split(withoutExtension(specifier.split(/[\\/]/).findLast(Boolean) ?? ''));
  const name = packageOf(specifier);
  return split(name + withoutExtension(specifier.slice(name.length)));
}

export const isPattern = (segment: string): boolean => segment.includes('*');

/** Whether a name fits a segment, in which `*` stands for any run of characters. */
export function fits(segment: string, name: string): boolean {
  if (!isPattern(segment)) return segment === name;
  const [first = '', ...rest] = segment.split('*');
  const last = rest.pop()!;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const piece of rest) {
    position = name.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return name.length - last.length >= position && name.endsWith(last);
}

/** `Class.member`, where the class is known only by its name. */
export const namesClass = ({ path }: Rule): boolean =>
  path.length === 2 && startsWithCapital(path[0]!) && !isPattern(path[0]!);

/** Only a membrane sees every member of an object, or the members of every object. */
export const needsMembrane = (rule: Rule): boolean =>
  isPattern(rule.path[0]!) || (namesClass(rule) && isPattern(rule.path[1]!));
