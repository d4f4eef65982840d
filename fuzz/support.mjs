// What the targets share.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import path from 'node:path';
import { packageRoot } from '../test/support/project.mjs';

/** @param {string} name a compiled module, such as `config/file` */
export const product = (name) => createRequire(import.meta.url)(path.join(packageRoot, 'dist', `${name}.js`));
export const reference = createRequire(path.join(import.meta.dirname, 'packages/package.json'));

/** What `action` gives, or undefined if it throws. */
export function orNothing(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** @param {string} text */
export function assertPrintable(text) {
  assert.doesNotMatch(text, /(?!\n)[\p{Cc}\u2028\u2029\u202a-\u202e]/u, 'a terminal would act on this text');
}

/** What `action` gives, or undefined if it refuses with a coded error of one printable line. Any other is a fault. */
export function unlessRefused(action) {
  try {
    return action();
  } catch (error) {
    if (!error.code?.startsWith('ERR_STANCHION_')) throw error;
    assertPrintable(error.message.replaceAll('\n', '\r'));
    return undefined;
  }
}

/**
 * A generator of sentences. Each rule lists its choices, in which `‹name›` stands for another rule. Past `depth`
 * levels it takes each rule's first choice, which must lead to an end.
 * @param {Record<string, string[]>} rules @param {number} depth
 */
export function grammar(rules, depth) {
  const expand = (name, left, random) =>
    (left > 0 ? random.pick(rules[name]) : rules[name][0]).replace(/‹(\w+)›/g, (_, inner) =>
      expand(inner, left - 1, random),
    );
  return (random) => expand('start', depth, random);
}
