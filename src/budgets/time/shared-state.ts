// A review runs Stanchion's JavaScript between two steps of someone else's. Some results wait for their reader in a place
// that the whole thread shares, where the review's own work would overwrite them. This file keeps them safe, and
// guards use it for the same end.
import type { Interrupt } from '../../host/interrupt.js';

/** This file's frame and the review's come before the interrupted code's. Each frame has four values. */
const OWN_FRAMES = 2;
/** A setter of a URL may serialize its query between the native call and the read. */
const URL_FRAMES = 6;

/**
 * Node's C++ leaves the parts of a URL, or the fields of a `stat`, in one shared array. This tells whether the
 * interrupted code is about to read one. They cannot be put back, so the review that asks waits for the next sample.
 */
export function isAboutToReadSharedArray(native: Interrupt): boolean {
  const { [4 * OWN_FRAMES]: script, [4 * OWN_FRAMES + 1]: name } = native.stackFrames(OWN_FRAMES + 1);
  if (script === 'node:internal/fs/utils' || (script === 'node:fs' && name === 'isFileType')) return true;
  if (script !== 'node:internal/url' && script !== 'node:internal/querystring') return false;
  const values = native.stackFrames(OWN_FRAMES + URL_FRAMES);
  // The readers are `#updateContext`, `URLContext` and `setURLContextFromBinding`.
  return values.some((value, at) => value === 'node:internal/url' && String(values[at + 1]).includes('Context'));
}

type Reader = () => string;
const readerOf = (name: string): Reader => Object.getOwnPropertyDescriptor(RegExp, name)?.get ?? (() => '');
const input = readerOf('input');
const lastMatch = readerOf('lastMatch');
const leftContext = readerOf('leftContext');
const GROUPS = ['$1', '$2', '$3', '$4', '$5', '$6', '$7', '$8', '$9'].map(readerOf);

/** What `RegExp.$1` and its kin give. Older packages read those some time after the match. */
export interface LastMatch {
  subject: string;
  start: number;
  text: string;
  groups: string[];
}

export function saveLastMatch(): LastMatch {
  return { subject: input(), start: leftContext().length, text: lastMatch(), groups: GROUPS.map((read) => read()) };
}

/** A pattern that captures this group's text without moving on from the start of the match. */
function patternFor(group: string, { subject, start, text }: LastMatch): string {
  const inside = text.indexOf(group);
  const offset = inside >= 0 ? inside : subject.indexOf(group) - start;
  const capture = `([^]{${group.length}})`;
  return offset >= 0 ? `(?=[^]{${offset}}${capture})` : `(?<=(?=${capture})[^]{${-offset}})`;
}

/** Those properties cannot be set, so this makes a match that gives the same values. */
export function restoreLastMatch(saved: LastMatch): void {
  // A match can be megabytes long, so its text is not compared.
  const isInPlace = leftContext().length === saved.start && lastMatch().length === saved.text.length;
  if (isInPlace && input() === saved.subject) return;
  const groups = saved.groups.slice(0, saved.groups.findLastIndex((group) => group !== '') + 1);
  const pattern = new RegExp(
    `${groups.map((group) => patternFor(group, saved)).join('')}[^]{${saved.text.length}}`,
    'y',
  );
  pattern.lastIndex = saved.start;
  pattern.exec(saved.subject);
}

/** For a guard that needs regexps. It costs microseconds, so a guard of a cheap call does without them. */
export function keepingLastMatch<Result>(work: () => Result): Result {
  const saved = saveLastMatch();
  try {
    return work();
  } finally {
    restoreLastMatch(saved);
  }
}
