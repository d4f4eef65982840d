import type { Program } from '../project/program.js';
import { SourceFile } from '../project/source-file.js';
import { Refusal } from '../syntax/refusal.js';
import { spell, type Token, tokenize } from '../syntax/tokens.js';
import type { Routine } from '../syntax/tree.js';

const MOST_SCRIPT_BYTES = 1 << 20;
const MOST_TOKENS_IN_WRAPPER = 2000;
/** A string and then a function's name, in one call or one initializer. */
const REGISTRATION = /"([\w$]+)"[^;"{}]{0,160}/g;
const FIXED_TYPE =
  /^(-?\d|['"[]|true$|false$|function\b|(Buffer\.(from|alloc\w*|concat)|String|Number|Boolean|parseInt|JSON\.stringify)\(|new )/;

interface ScriptCall {
  tokens: Token[];
  /** The index of its opening parenthesis. */
  open: number;
}

/**
 * Finds out whether the package's own JavaScript tests an argument before every call that hands it to a binding.
 * It reads tokens and not syntax, which is enough to lower a finding to a warning and never to hide one.
 */
export class WrapperGuards {
  private readonly exportedAs = new Map<string, Set<string>>();
  private readonly calls = new Map<string, ScriptCall[]>();

  constructor(program: Program) {
    const exported = new Set<string>();
    for (const { expanded } of program.units.values()) {
      for (const [text, name] of expanded.text.matchAll(REGISTRATION)) {
        exported.add(name!);
        for (const word of text.slice(name!.length + 2).match(/\w+/g) ?? []) {
          this.exportedAs.set(word, (this.exportedAs.get(word) ?? new Set<string>()).add(name!));
        }
      }
    }
    for (const file of program.addon.scripts) {
      const tokens = scriptTokens(file);
      for (const [index, { text }] of tokens.entries()) {
        if (!exported.has(text) || tokens[index - 1]?.text !== '.' || tokens[index + 1]?.text !== '(') continue;
        const call = { tokens, open: index + 1 };
        if (!this.calls.get(text)?.push(call)) this.calls.set(text, [call]);
      }
    }
  }

  guards(binding: Routine, argument: number | undefined): boolean {
    const calls = [...(this.exportedAs.get(binding.name) ?? [])].flatMap((name) => this.calls.get(name) ?? []);
    return argument !== undefined && calls.length > 0 && calls.every((call) => isGuarded(call, argument));
  }
}

function scriptTokens(file: string): Token[] {
  try {
    const { text } = SourceFile.read(file);
    return text.length > MOST_SCRIPT_BYTES ? [] : tokenize(text);
  } catch (error) {
    // A script that cannot be read guards nothing.
    if (error instanceof Refusal) return [];
    throw error;
  }
}

function argumentOf({ tokens, open }: ScriptCall, position: number): string {
  const parts: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens.slice(open + 1, open + MOST_TOKENS_IN_WRAPPER)) {
    if ('([{'.includes(token.text)) depth++;
    if (')]}'.includes(token.text) && depth-- === 0) break;
    if (token.text === ',' && depth === 0) parts.push([]);
    else parts.at(-1)!.push(token);
  }
  return spell(parts[position] ?? []);
}

/** The code from the start of the function that declares `name` up to the call. */
function codeBefore({ tokens, open }: ScriptCall, name: string): string {
  const floor = Math.max(0, open - MOST_TOKENS_IN_WRAPPER);
  for (let index = open, depth = 0; index > floor; index--) {
    const { text } = tokens[index]!;
    if (text === '}') depth++;
    if (text !== '{' || (depth > 0 && depth--)) continue;
    const head = spell(tokens.slice(Math.max(0, index - 40), index));
    const [, keyword = '', parameters = ''] = /([\w$]*) ?\(([^()]*)\)(?: ?=>)?$/.exec(head) ?? [];
    const declares = !/^(if|for|while|switch|catch)$/.test(keyword) && parameters.split(/[^\w$]+/).includes(name);
    if (declares) return spell(tokens.slice(index, open));
  }
  return '';
}

function isGuarded(call: ScriptCall, position: number): boolean {
  const argument = argumentOf(call, position);
  if (FIXED_TYPE.test(argument)) return true;
  if (!/^[\w$]+$/.test(argument)) return false;
  const name = argument.replaceAll('$', '\\$');
  const test = `(\\.is[A-Z]\\w*\\(${name}\\)|typeof ?\\(?${name}\\)? ?[!=]==? ?['"](?!object|undefined)|\\b${name} instanceof )`;
  const refusal = new RegExp(`\\bassert[.\\w]*\\([^;]{0,80}${test}|${test}[^;{}]{0,200}\\{? ?(throw|return)\\b`);
  const code = codeBefore(call, argument);
  const match = refusal.exec(code);
  // `if (typeof x === 'number') return native.f(x)` guards, but `if (typeof x === 'number') return other()` does not.
  const isNegated =
    match !== null && /assert|!/.test(code.slice(Math.max(0, match.index - 12), match.index + match[0].length));
  return isNegated || (match !== null && !/[;}]/.test(code.slice(match.index)));
}
