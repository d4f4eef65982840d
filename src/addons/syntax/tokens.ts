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
  /** For a token from a macro's body: the token in the definition, and the macro's name where it was called. */
  definition?: Token;
  caller?: Token;
}

export const newToken = (
  text: string,
  at: number,
  gap: Token['gap'],
  invocation?: Invocation,
  definition?: Token,
  caller?: Token,
): Token => ({ text, at, gap, invocation, definition, caller });

const COMMENT_OR_SPLICE = /\/\/(?:\\\r?\n|[^\n])*|\/\*[^]*?(?:\*\/|$)|\\\r?\n/y;
const RAW_STRING = /(?:u8|[uUL])?R"([^\s()\\]{0,16})\([^]*?(?:\)\1"|$)/y;
const QUOTED = /(?:u8|[uUL])?(?:"(?:[^"\\\n]+|\\\r?[^])*"?|'(?:[^'\\\n]+|\\[^])*'?)/y;
const NUMBER_OR_OPERATOR = /\.?\d(?:[eEpP][+-]|'\w|[\w.])*|##|\.\.\.|&&|\|\||[<>=!]=|::|->|[^]/y;

const charactersIn = (set: RegExp): boolean[] =>
  Array.from({ length: 256 }, (_, code) => set.test(String.fromCharCode(code)));
const IN_WORD = charactersIn(/[\w$]/);
const STARTS_WORD = charactersIn(/[A-Za-z_$]/);
const BLANK = charactersIn(/[ \t\r\f\v]/);
const ALONE = charactersIn(/[(){}[\];,*]/);

export function endOfWord(text: string, at: number): number {
  while (at < text.length && IN_WORD[text.charCodeAt(at)]) at++;
  return at;
}

function endOf(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : 0;
}

/** Splits C or C++ into preprocessing tokens, without comments. The common characters avoid the patterns, for speed. */
export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  let gap: Token['gap'] = '\n';
  for (let at = text.startsWith('\xef\xbb\xbf') ? 3 : 0, end; at < text.length; at = end) {
    const code = text.charCodeAt(at);
    const character = text[at];
    end = at + 1;
    const ignoredUpTo = BLANK[code]
      ? end
      : character === '/' || character === '\\'
        ? endOf(COMMENT_OR_SPLICE, text, at)
        : 0;
    if (character === '\n' || ignoredUpTo) {
      gap = character === '\n' ? '\n' : gap || ' ';
      end = ignoredUpTo || end;
      continue;
    }
    if (STARTS_WORD[code]) {
      end = endOfWord(text, at);
      if (text[end] === '"' || text[end] === "'") end = endOf(RAW_STRING, text, at) || endOf(QUOTED, text, at) || end;
    } else if (!ALONE[code])
      end = endOf(character === '"' || character === "'" ? QUOTED : NUMBER_OR_OPERATOR, text, at);
    tokens.push(newToken(text.slice(at, end), at, gap));
    gap = '';
  }
  return tokens;
}

export const isName = (text: string): boolean => STARTS_WORD[text.charCodeAt(0)] === true;

/** Whether a string or character literal would take in what follows it. */
export const isUnclosed = (literal: string): boolean => tokenize(`${literal};`).length === 1;

/** The value of an integer literal, in any base and with any sign, separators and suffix. */
export function integerIn(literal: string): number | undefined {
  const [, sign, digits] = /^([+-]?)(0x[\da-f]+|0b[01]+|\d+)[ulz]*$/i.exec(literal.replaceAll("'", '')) ?? [];
  if (digits === undefined) return undefined;
  const size = /^0\d/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  return sign === '-' ? -size : size;
}

/** Whether the two would read as one word with nothing between them. The parser gets `Local<Value>` as a word. */
export const wouldFuse = ({ text: a }: Token, { text: b }: Token): boolean =>
  (a === '>' || IN_WORD[a.charCodeAt(a.length - 1)] === true) && IN_WORD[b.charCodeAt(0)] === true;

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
