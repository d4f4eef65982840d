import { holds } from './conditions.js';
import { Expander, type Macro, type MacroLookup, readMacro } from './macros.js';
import { Refusal } from './refusal.js';
import { simplified } from './simplify.js';
import { floorIndex, spell, type Token, wouldFuse } from './tokens.js';
import type { Span } from './tree.js';

const MOST_NESTED_BRACKETS = 256;
const REACHES_JAVASCRIPT =
  /CallbackInfo|napi_callback_info|_ARGS_TYPE|\bArguments\b|\b(Call|CallAsFunction|MakeCallback|napi_call_function) ?\(/;

/** A function's definition, as indexes of tokens. */
interface Body {
  head: number;
  open: number;
  close: number;
}

/** A file after preprocessing, with the way back to what was written. */
export class Expanded {
  readonly text: string;
  readonly forParser: string;
  private readonly starts: Uint32Array;

  constructor(
    readonly tokens: Token[],
    private readonly bodies: Body[],
  ) {
    this.starts = new Uint32Array(tokens.length);
    let text = '';
    for (let index = 0; index < tokens.length; index++) {
      const token = tokens[index]!;
      if (token.gap) text += token.gap;
      else if (index > 0 && wouldFuse(tokens[index - 1]!, token)) text += ' ';
      this.starts[index] = text.length;
      text += token.text;
    }
    this.text = text;
    this.forParser = simplified(text, tokens, this.starts);
  }

  /** The function bodies that JavaScript cannot enter directly. They are parsed only if a binding leads there. */
  sideBodies(): Span[] {
    const startOf = (index: number): number => this.starts[index]!;
    return this.bodies.flatMap(({ head, open, close }) => {
      const hasStatement = this.text.slice(startOf(open), startOf(close)).includes(';');
      if (!hasStatement || REACHES_JAVASCRIPT.test(this.text.slice(startOf(head), startOf(close)))) return [];
      return [{ start: startOf(open), end: startOf(close) + 1 }];
    });
  }

  indexAt(offset: number): number {
    return floorIndex(this.starts, offset);
  }

  tokenAt(offset: number): Token {
    return this.tokens[this.indexAt(offset)]!;
  }

  tokensIn({ start, end }: Span): Token[] {
    return this.tokens.slice(this.indexAt(start), this.indexAt(end - 1) + 1);
  }

  /** Where code is in the file. Code from a macro's body is placed at the call of the macro. */
  placeOf({ start, end }: Span): Span {
    const [first, last] = [this.tokenAt(start), this.tokenAt(end - 1)];
    return { start: first.at, end: Math.max(last.invocation?.end ?? last.at + last.text.length, first.at + 1) };
  }
}

interface Group {
  /** Whether a Linux release build compiles the current branch. */
  compiled: boolean;
  read: boolean;
  settled: boolean;
  depth: number;
  /** Where the current branch starts in the output. */
  from: number;
}

/**
 * Follows `#if` and `#define`. Inside a function it takes the branch that Linux compiles. Between functions it reads
 * every branch, so that bindings for other systems and optional features are checked too.
 */
class Preprocessor {
  readonly macros = new Map<string, Macro | undefined>();
  readonly output: Token[] = [];
  readonly bodies: Body[] = [];
  /** Where the current declaration began, and the last function body. */
  private head = 0;
  private openBody = 0;
  private readonly groups: Group[] = [];
  /** For each open bracket, whether it is inside a function. */
  private readonly brackets: boolean[] = [];
  private readonly lookup: MacroLookup;

  constructor(shared: MacroLookup) {
    this.lookup = (name) => (this.macros.has(name) ? this.macros.get(name) : shared(name));
  }

  run(tokens: Token[], wantsCode: boolean): this {
    const expander = new Expander(this.lookup, 300_000 + 20 * tokens.length);
    for (let index = 0; index < tokens.length;) {
      const token = tokens[index]!;
      if (token.text === '#' && token.gap === '\n') {
        const start = ++index;
        while (index < tokens.length && tokens[index]!.gap !== '\n') index++;
        this.directive(tokens[start]?.text, tokens.slice(start + 1, index));
      } else if (!wantsCode || this.groups.at(-1)?.read === false) index++;
      else {
        const from = this.output.length;
        index = expander.step(tokens, index, this.output);
        for (let each = from; each < this.output.length; each++) this.countBracket(each);
      }
    }
    return this;
  }

  private countBracket(index: number): void {
    const { text, at } = this.output[index]!;
    const { brackets } = this;
    if (text.length > 1) return;
    if (text === '}' || text === ')' || text === ']') brackets.pop();
    const isInFunction = brackets.length > 0 && brackets[brackets.length - 1]!;
    if (text === '{' || text === '(' || text === '[') {
      const before = text === '{' && !isInFunction ? (this.output[index - 1]?.text ?? '') : '';
      const opensBody = /^(\)|const|override|noexcept)$/.test(before);
      if (opensBody) this.openBody = index;
      if (brackets.push(isInFunction || opensBody || text !== '{' || before === '=') > MOST_NESTED_BRACKETS) {
        throw new Refusal(`brackets nest more than ${MOST_NESTED_BRACKETS} deep`, at);
      }
    } else if (!isInFunction && (text === '}' || text === ';')) {
      if (text === '}' && this.openBody > this.head)
        this.bodies.push({ head: this.head, open: this.openBody, close: index });
      this.head = index;
    }
  }

  private directive(name: string | undefined, line: Token[]): void {
    const group = this.groups.at(-1);
    if (name === 'if' || name === 'ifdef' || name === 'ifndef') {
      const { length: from } = this.output;
      this.groups.push({ compiled: false, read: false, settled: false, depth: this.brackets.length, from });
      this.enterBranch(name, line);
    } else if (group && (name === 'elif' || name === 'else' || name === 'endif')) {
      this.dropIfUnbalanced(group);
      if (name === 'endif') this.groups.pop();
      else this.enterBranch(name, line);
    } else if (name === 'define' && group?.read !== false) {
      const entry = readMacro(line);
      // A definition for another system fills a gap, but never replaces the one for Linux.
      if (entry && (group?.compiled !== false || (entry[1].parameters && !this.lookup(entry[0])))) {
        this.macros.set(...entry);
      }
    } else if (name === 'undef' && line[0] && group?.compiled !== false) this.macros.set(line[0].text, undefined);
  }

  private enterBranch(name: string, line: Token[]): void {
    const [group, outer] = [this.groups.at(-1)!, this.groups.at(-2)];
    const isDefined = this.lookup(line[0]?.text ?? '') !== undefined;
    const met = name === 'else' || (name.endsWith('def') ? isDefined === (name === 'ifdef') : holds(line, this.lookup));
    const chosen = met && !group.settled;
    const isObsolete = /^0$|(NODE|V8)_\w*VERSION/.test(spell(line));
    const isWholeFunctions = this.brackets.at(-1) !== true && this.brackets.length === group.depth;
    group.settled ||= chosen;
    group.compiled = chosen && outer?.compiled !== false;
    group.read = outer?.read !== false && (chosen || (isWholeFunctions && !isObsolete && name !== 'else'));
    group.from = this.output.length;
  }

  /** A branch that is not compiled and opens a bracket is one of several beginnings of the same thing. */
  private dropIfUnbalanced(group: Group): void {
    if (group.compiled || !group.read || group.settled || this.brackets.length <= group.depth) return;
    this.output.length = group.from;
    while (this.bodies.length > 0 && this.bodies.at(-1)!.close >= group.from) this.bodies.pop();
    this.head = this.openBody = Math.min(this.head, group.from);
    this.brackets.length = group.depth;
  }
}

export function preprocess(tokens: Token[], shared: MacroLookup): Expanded {
  const { output, bodies } = new Preprocessor(shared).run(tokens, true);
  return new Expanded(output, bodies);
}

/** The macros that a header leaves defined. */
export const macrosOf = (tokens: Token[], shared: MacroLookup): Map<string, Macro | undefined> =>
  new Preprocessor(shared).run(tokens, false).macros;
