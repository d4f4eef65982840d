/** @typedef {{ below(limit: number): number, pick<Item>(items: ArrayLike<Item>): Item }} Random */

const MAX_LENGTH = 64 * 1024;
const ODD = [...'\0\t\n\r \u00a0\u2028\ufeff\u202e\x1b\x7fé😀"\'\\%', '\ud800', '__proto__', 'constructor'];
const NUMBERS = '0 -1 1.5 00 255 256 65535 65536 4294967296 1e308 1e-320 99999999999999999999'.split(' ');

/** A linear congruential generator, of which only the high bits are used. @param {number} seed @returns {Random} */
export function seededRandom(seed) {
  let state = seed;
  const below = (limit) =>
    Math.floor(((state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32) * limit);
  return { below, pick: (items) => items[below(items.length)] };
}

/** A short stretch of `text`, which more often than not starts and ends between words. */
function spanOf(text, { below }) {
  let start = below(text.length + 1);
  let end = Math.min(text.length, start + below(2 ** below(7)));
  if (below(3) === 0) return [start, end];
  while (start > 0 && /^\w\w/.test(text.slice(start - 1, start + 1))) start--;
  while (end > 0 && /^\w\w/.test(text.slice(end - 1, end + 1))) end++;
  return [start, end];
}

/** @param {string} text @param {string[]} corpus @param {string[]} words @param {Random} random */
export function mutate(text, corpus, words, random) {
  const { below, pick } = random;
  const pieceOf = (source) => source.slice(...spanOf(source, random));
  for (let edits = 1 + below(1 + below(5)); edits > 0; edits--) {
    const [start, end] = spanOf(text, random);
    const piece = pick([
      () => '',
      () => pick(words),
      () => pick(words),
      () => pieceOf(pick(corpus)),
      () => pick(pick([ODD, NUMBERS])),
      () => String.fromCharCode(32 + below(95)),
    ])();
    // A long run shows quadratic time and unbounded recursion.
    const inserted = below(400) === 0 ? piece.repeat(below(MAX_LENGTH / (piece.length + 1))) : piece;
    text = text.slice(0, start) + inserted + text.slice(piece !== '' && below(2) === 0 ? start : end);
  }
  return text.slice(0, MAX_LENGTH);
}
