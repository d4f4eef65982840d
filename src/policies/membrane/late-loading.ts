// Nothing can reach a copy of a built-in that a package took before it was wrapped, and such a copy takes a Map's proxy
// for an empty object. This file looks for packages that may hold one, and warns when the first Map or Set crosses.
import { readFileSync } from 'node:fs';
import { types } from 'node:util';
import { isProgram } from '../../host/native.js';
import { unguarded } from '../../host/wrap.js';
import { warn } from '../../kernel/events.js';
import { printable } from '../../kernel/printable.js';
import { loadedFiles, wrapTypeTests } from './type-tests.js';

const USES_UTIL_TYPES = [/\btypes\b/, /\bis(?:Map|Set)\b/];
const BORROWS_HAS = [/\b(?:Map|Set)\.prototype\.has\b(?!['"])/];

let loadedBeforeMembrane: readonly string[] | undefined;
let wereLocked = false;

export function noteFirstMembrane(builtinsAreLocked: boolean): void {
  wereLocked = builtinsAreLocked;
  loadedBeforeMembrane = loadedFiles();
}

function matches(file: string, patterns: RegExp[]): boolean {
  if (!isProgram(file)) return false;
  try {
    const source = unguarded(readFileSync)(file, 'utf8');
    return patterns.every((pattern) => pattern.test(source));
  } catch {
    // A loader may have made the module up, or a deploy may have removed its file.
    return false;
  }
}

export function warnIfLoadedLate(original: object, library: string): void {
  if (!loadedBeforeMembrane || !(types.isMap(original) || types.isSet(original))) return;
  const { files, deepEqual } = wrapTypeTests();
  const borrower = loadedBeforeMembrane.find((file) => matches(file, BORROWS_HAS));
  const tester = files.find((file) => matches(file, USES_UTIL_TYPES)) ?? (deepEqual && "Node's assert.deepEqual");
  loadedBeforeMembrane = undefined;
  const problems = [
    tester &&
      `${printable(tester)} was loaded before Stanchion: start with \`stanchion run\` or \`node --require stanchion\`.`,
    borrower && `${printable(borrower)} was loaded before ${library}: call safeRequire or safeImport first.`,
    wereLocked &&
      `The built-ins were locked or frozen before ${library} was loaded: load it before that, or leave them open.`,
  ].filter(Boolean);
  if (problems.length === 0) return;
  const effect = `A Map or Set that crosses the membrane of ${library} may be taken for an empty object.`;
  warn('STANCHION_MEMBRANE_LOADED_LATE', [effect, ...problems].join(' '));
}
