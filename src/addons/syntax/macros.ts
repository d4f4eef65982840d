import { Refusal } from './refusal.js';
import { type Invocation, isName, newToken, spell, type Token } from './tokens.js';

export interface Macro {
  parameters?: string[];
  variadic?: boolean;
  body: Token[];
}
export type MacroLookup = (name: string) => Macro | undefined;

const MOST_NESTED_MACROS = 100;

/** Reads what follows `#define`. */
export function readMacro([name, ...rest]: Token[]): [string, Macro] | undefined {
  if (!name) return undefined;
  if (rest[0]?.text !== '(' || rest[0].gap) return [name.text, { body: rest }];
  const close = rest.findIndex((token) => token.text === ')');
  if (close < 0) return undefined;
  const written = spell(rest.slice(1, close)).replaceAll(' ', '');
  const parameters = written.split(',').flatMap((each) => (each ? [each.replace('...', '') || '__VA_ARGS__'] : []));
  const macro = { parameters, variadic: written.endsWith('...'), body: rest.slice(close + 1) };
  return [name.text, isAssertion(macro) ? asAssertion(macro) : macro];
}

/** The name that every macro of the form "abort unless the argument holds" expands to. */
export const ASSERTION = '__assertion';

function isAssertion({ parameters = [], body }: Macro): boolean {
  if (parameters.length === 0 || body.length > 120) return false;
  const text = body.map((token) => token.text).join(' ');
  const tested = /^(?:do \{ )?if \( (?:\w+ \( )?! (?:\( (\S+) \)|(\S+)) \)/.exec(text);
  const aborts = /\b(abort|Abort|ABORT|Assert|napi_fatal_error|__builtin_trap|terminate) \(/.test(text);
  return (tested?.[1] ?? tested?.[2]) === parameters[0] && aborts && !/\b(return|throw|goto)\b/.test(text);
}

function asAssertion(macro: Macro): Macro {
  const body = [ASSERTION, '(', macro.parameters![0]!, ')'].map((text): Token => ({ text, at: 0, gap: '' }));
  if ([';', '}'].includes(macro.body.at(-1)!.text)) body.push({ text: ';', at: 0, gap: '' });
  return { ...macro, body };
}

/** Expands macros within a budget of tokens, so that one which doubles at each level is refused early. */
export class Expander {
  private readonly active: string[] = [];
  private depth = 0;

  constructor(
    private readonly lookup: MacroLookup,
    private budget: number,
  ) {}

  expand(tokens: Token[], output: Token[] = []): Token[] {
    for (let index = 0; index < tokens.length;) index = this.step(tokens, index, output);
    return output;
  }

  /** Appends the token at `index`, or the expansion that starts there. Returns the index after it. */
  step(tokens: Token[], index: number, output: Token[]): number {
    const name = tokens[index]!;
    let macro = isName(name.text) ? this.lookup(name.text) : undefined;
    if (!macro || this.active.includes(name.text)) return (output.push(name), index + 1);
    // An alias of a function-like macro takes its arguments from what follows the alias.
    const aliased = !macro.parameters && macro.body.length === 1 && this.lookup(macro.body[0]!.text);
    if (aliased && aliased.parameters && tokens[index + 1]?.text === '(') macro = aliased;
    const call = macro.parameters ? this.readArguments(tokens, index + 1, macro) : { values: [], next: index + 1 };
    if (!call) return (output.push(name), index + 1);

    const last = tokens[call.next - 1]!;
    const invocation = name.invocation ?? { name: name.text, start: name.at, end: last.at + last.text.length };
    if (++this.depth > MOST_NESTED_MACROS) {
      throw new Refusal(`macros nest more than ${MOST_NESTED_MACROS} deep at ${invocation.name}`, name.at);
    }
    const replaced = this.substitute(macro, call.values, name, invocation);
    this.active.push(name.text);
    this.expand(replaced, output);
    this.active.pop();
    this.depth--;
    return call.next;
  }

  private spend(tokens: number, at: Token): void {
    if ((this.budget -= tokens) >= 0) return;
    throw new Refusal(`the macro ${at.invocation?.name ?? at.text} expands to too much code`, at.at);
  }

  private readArguments(tokens: Token[], open: number, macro: Macro): { values: Token[][]; next: number } | undefined {
    if (tokens[open]?.text !== '(') return undefined;
    const values: Token[][] = [[]];
    for (let index = open + 1, depth = 0; index < tokens.length; index++) {
      const token = tokens[index]!;
      this.spend(1, tokens[open - 1]!);
      if (token.text === ')' && depth-- === 0) return { values, next: index + 1 };
      if (token.text === '(') depth++;
      const inTail = macro.variadic && values.length === macro.parameters!.length;
      if (token.text === ',' && depth === 0 && !inTail) values.push([]);
      else values.at(-1)!.push(token);
    }
    return undefined;
  }

  private substitute(
    { body, parameters = [] }: Macro,
    values: Token[][],
    name: Token,
    invocation: Invocation,
  ): Token[] {
    const result: Token[] = [];
    const valueOf = (token: Token | undefined): Token[] | undefined => {
      const position = token ? parameters.indexOf(token.text) : -1;
      return position < 0 ? undefined : (values[position] ?? []);
    };
    let previousWasEmpty = false;
    this.spend(body.length + 1, name);
    for (let index = 0; index < body.length; index++) {
      const token = body[index]!;
      if (token.text === '##') continue;
      const pasted = index > 0 && body[index - 1]!.text === '##';
      const gap = result.length > 0 ? token.gap : name.gap;
      let piece = valueOf(token);
      if (token.text === '#' && valueOf(body[index + 1])) {
        piece = [newToken(JSON.stringify(spell(valueOf(body[++index])!)), name.at, gap)];
      } else if (!piece) piece = [newToken(token.text, name.at, gap, invocation, token, name)];
      else if (!pasted && body[index + 1]?.text !== '##') piece = this.expand(piece);

      const afterComma = pasted && result.at(-1)?.text === ',';
      if (afterComma && piece.length === 0) result.pop();
      for (let position = 0; position < piece.length; position++) {
        const each = piece[position]!;
        const left = position === 0 && pasted && !afterComma && !previousWasEmpty ? result.at(-1) : undefined;
        this.spend(1 + (each.text.length >> 4), name);
        if (left) left.text += each.text;
        else if (each.definition === token) result.push(each);
        else
          result.push(
            newToken(each.text, each.at, position > 0 ? each.gap : gap, invocation, each.definition, each.caller),
          );
      }
      previousWasEmpty = piece.length === 0 && (!pasted || previousWasEmpty);
    }
    return result;
  }
}
