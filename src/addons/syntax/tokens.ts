/** The outermost macro call that produced a token, as offsets into the file. */
export interface Invocation {
  name: string;
  start: number;
  end: number;
}

export interface Token {
  text: string;
  /** Its offset in the file. A token from a macro's body has the offset of the call. */
  at: number;
  /** What separates it from the token before. */
  gap: '' | ' ' | '\n';
  invocation?: Invocation;
}

const PIECE = new RegExp(
  [
    /(\n)/,
    /((?:[ \t\r\f\v]|\\\r?\n|^\xef\xbb\xbf)+|\/\/(?:\\\r?\n|[^\n])*|\/\*[^]*?(?:\*\/|$))/,
    /(?:u8|[uUL])?R"(?<fence>[^\s()\\]{0,16})\([^]*?(?:\)\k<fence>"|$)/,
    /(?:u8|[uUL])?(?:"(?:[^"\\\n]+|\\\r?[^])*"?|'(?:[^'\\\n]+|\\[^])*'?)/,
    /[A-Za-z_$][\w$]*|\.?\d(?:[eEpP][+-]|'\w|[\w.])*/,
    /##|\.\.\.|&&|\|\||[<>=!]=|::|->|[^]/,
  ]
    .map((part) => part.source)
    .join('|'),
  'y',
);

/** Splits C or C++ into preprocessing tokens, without comments. */
export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  let gap: Token['gap'] = '\n';
  PIECE.lastIndex = 0;
  for (let match; (match = PIECE.exec(text));) {
    if (match[1] !== undefined) gap = '\n';
    else if (match[2] !== undefined) gap ||= ' ';
    else {
      tokens.push({ text: match[0], at: match.index, gap });
      gap = '';
    }
  }
  return tokens;
}

export const isWord = (text: string): boolean => /^[\w$]+$/.test(text);

export const spell = (tokens: Token[]): string =>
  tokens.map((token, index) => (index > 0 && token.gap ? ' ' : '') + token.text).join('');

/** The index of the last entry that is at most `value`, in an ascending list. */
export function floorIndex(sorted: ArrayLike<number>, value: number): number {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (sorted[middle]! <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
