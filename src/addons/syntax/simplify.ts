// The parser gets a text of the same length as the code, in which `v8::Local<v8::Value>` is one identifier. Names are
// read back from the code by offset. It parses much faster, since `<` is no longer open to two readings.
import { isName, isUnclosed, type Token } from './tokens.js';

const LONGEST_TEMPLATE = 40;
const [LETTER, SPACE, QUOTE, STRAY] = [0x78, 0x20, 0x22, 0x40];
const QUOTED = /^(?:u8|[uUL])?R?["']/;
const IN_TYPE = /^([\w*&,]|::)/;

/** The index after `<...>`, if those are a template's arguments. */
function afterTemplateArguments(tokens: Token[], open: number): number | undefined {
  for (let index = open, depth = 0; index < Math.min(tokens.length, open + LONGEST_TEMPLATE); index++) {
    const { text } = tokens[index]!;
    if (text === '<') depth++;
    else if (text === '>' && --depth === 0) return index + 1;
    else if (text !== '>' && (text === '&&' || !IN_TYPE.test(text))) break;
  }
  return undefined;
}

/** The index after the qualified name that starts at `first`. */
function afterName(tokens: Token[], first: number): number {
  let next = first + 1;
  for (let token; (token = tokens[next]) && !token.gap;) {
    const { text } = tokens[next - 1]!;
    if (token.text === '::') {
      const following = tokens[next + 1]?.text ?? '';
      if (
        !isName(following) ||
        following === 'operator' ||
        following === 'template' ||
        tokens[first]!.text === 'return'
      )
        break;
      next += 2;
    } else if (
      token.text === '<' &&
      (next > first + 1 || /^[A-Z].*[a-z]|_cast$/.test(text)) &&
      tokens[first - 1]?.text !== 'template'
    ) {
      const after = afterTemplateArguments(tokens, next);
      if (!after) break;
      next = after;
    } else break;
  }
  return next;
}

/** The stars of `new char*[n]`, `object->*member` and `object.*member`, which the grammar cannot parse. */
function confusesGrammar(tokens: Token[], index: number): boolean {
  if (tokens[index]!.text !== '*') return false;
  const before = tokens[index - 1]?.text;
  return before === '->' || before === '.' || (tokens[index + 1]?.text === '[' && tokens[index + 2]?.text !== ']');
}

/** The grammar recovers from an error by reading code wherever it can, so it gets a literal with nothing inside. */
function blankLiteral(bytes: Buffer, start: number, literal: string): void {
  bytes.fill(SPACE, start, start + literal.length);
  if (isUnclosed(literal)) bytes[start] = STRAY;
  else bytes[start] = bytes[start + literal.length - 1] = QUOTE;
}

export function simplified(text: string, tokens: Token[], starts: Uint32Array): string {
  const bytes = Buffer.from(text, 'latin1');
  for (let index = 0; index < tokens.length;) {
    const { text: word } = tokens[index]!;
    if (QUOTED.test(word)) {
      blankLiteral(bytes, starts[index++]!, word);
      continue;
    }
    const next = isName(word) ? afterName(tokens, index) : index + 1;
    if (next > index + 1) {
      const end = starts[next - 1]! + tokens[next - 1]!.text.length;
      for (let at = starts[index]!; at < end; at++) bytes[at] = LETTER;
    } else if (confusesGrammar(tokens, index)) bytes[starts[index]!] = SPACE;
    index = next;
  }
  return bytes.toString('latin1');
}
