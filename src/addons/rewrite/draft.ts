import type { Unit } from '../project/program.js';
import { spell, type Token } from '../syntax/tokens.js';
import { type Expression, type Node, type Span, ungrouped } from '../syntax/tree.js';
import type { Edit } from './change.js';
import { LeftAlone, type Placement } from './placement.js';

const OPPOSITE = new Map(Object.entries({ '==': '!=', '!=': '==' }));
const isTight = ({ kind }: Expression): boolean =>
  ['name', 'literal', 'call', 'member', 'index', 'group'].includes(kind);

/** The edits for one repair, in the indentation and line endings of the code around it. */
export class Draft {
  readonly edits: Edit[] = [];
  private readonly text: string;
  private readonly newline: string;
  private readonly span: Span;
  private isBraced: boolean;

  constructor(
    private readonly unit: Unit,
    readonly placement: Placement,
  ) {
    this.text = unit.source.text;
    this.span = this.spanOf(placement.anchor);
    this.newline = this.text[this.text.indexOf('\n', this.span.start) - 1] === '\r' ? '\r\n' : '\n';
    this.isBraced = ['block', 'case', 'label'].includes(placement.ancestors.at(-1)!.kind);
  }

  /** Where an expression is in the file, if it lies within one argument of a macro call. */
  private inArgument(node: Node): Span | undefined {
    const tokens = this.unit.expanded.tokensIn(node);
    const isCopied = ({ invocation, definition, at, text }: Token, index: number): boolean =>
      invocation !== undefined &&
      !definition &&
      this.text.startsWith(text, at) &&
      at > (tokens[index - 1]?.at ?? invocation.start);
    if (node.kind !== 'call' || !tokens.every(isCopied)) return undefined;
    return { start: tokens[0]!.at, end: tokens.at(-1)!.at + tokens.at(-1)!.text.length };
  }

  /** Widened to whole macro calls. */
  private spanOf(node: Node): Span {
    const inArgument = this.inArgument(node);
    if (inArgument) return inArgument;
    const [first, last] = [this.unit.expanded.tokenAt(node.start), this.unit.expanded.tokenAt(node.end - 1)];
    return { start: first.invocation?.start ?? first.at, end: last.invocation?.end ?? last.at + last.text.length };
  }

  /** Whether the node begins and ends where the file's own text or whole macro calls do. */
  isWritten(node: Node): boolean {
    const { expanded } = this.unit;
    const [first, last] = [expanded.indexAt(node.start), expanded.indexAt(node.end - 1)];
    const continues = (index: number, step: number): boolean => {
      const { invocation } = expanded.tokens[index]!;
      return invocation !== undefined && expanded.tokens[index + step]?.invocation === invocation;
    };
    return (!continues(first, -1) && !continues(last, 1)) || this.inArgument(node) !== undefined;
  }

  /** The node as it was written, or as the macro expands it. */
  code(expression: Expression): string {
    const node = ungrouped(expression);
    if (this.isWritten(node)) {
      const { start, end } = this.spanOf(node);
      if (/^\s*#/m.test(this.text.slice(start, end))) throw new LeftAlone('a preprocessor directive runs through it');
      return this.text.slice(start, end);
    }
    if (node.kind === 'binary') return `${this.operand(node.left)} ${node.operator} ${this.operand(node.right)}`;
    const tokens = this.unit.expanded.tokensIn(node);
    return spell(tokens).replace(/(?<![\w>)\]])\((\w+(?:\[\w+\]|\.\w+\(\))?)\)(?=->|\.)/g, '$1');
  }

  operand(node: Expression): string {
    return isTight(ungrouped(node)) ? this.code(node) : `(${this.code(node)})`;
  }

  negated(expression: Expression): string {
    const node = ungrouped(expression);
    if (node.kind === 'unary' && node.operator === '!') return this.operand(node.operand);
    const opposite = node.kind === 'binary' ? OPPOSITE.get(node.operator) : undefined;
    return node.kind === 'binary' && opposite
      ? `${this.operand(node.left)} ${opposite} ${this.operand(node.right)}`
      : `!${this.operand(node)}`;
  }

  replace(node: Node, text: string): void {
    if (!this.isWritten(node))
      throw new LeftAlone(
        `it is inside the macro ${this.unit.expanded.tokenAt(node.start).invocation?.name ?? 'that it ends in'}`,
      );
    this.edits.push({ ...this.spanOf(node), text });
  }

  before(lines: string[], { declares = false } = {}): void {
    const { anchor, ancestors } = this.placement;
    const parent = ancestors.at(-1)!;
    if (!declares && parent.kind === 'if' && parent.no === anchor && anchor.kind === 'if' && lines.at(-1) === '}') {
      return this.insert(this.span.start, `${this.layout(lines)} else `);
    }
    // A jump to the next case may not cross a declaration.
    if (declares && parent.kind === 'case' && anchor.kind !== 'declare') this.isBraced = false;
    this.within(() => this.insert(this.span.start, this.layout(lines) + this.separator));
  }

  after(lines: string[]): void {
    // A comment that trails the statement stays with it.
    const trailing =
      this.isBraced && this.startsLine
        ? /^[ \t]*\/\/[^\r\n]*/.exec(this.text.slice(this.span.end, this.span.end + 400))
        : null;
    this.within(() => this.insert(this.span.end + (trailing?.[0].length ?? 0), this.separator + this.layout(lines)));
  }

  instead(lines: string[]): void {
    this.within(() => this.replace(this.placement.anchor, this.layout(lines)));
  }

  private insert(at: number, text: string): void {
    this.edits.push({ start: at, end: at, text });
  }

  private within(edit: () => void): void {
    if (this.isBraced) return edit();
    const { expanded } = this.unit;
    const previous = expanded.tokens[expanded.indexAt(this.placement.anchor.start) - 1]!;
    const isOwnLine =
      this.startsLine && !previous.invocation && !this.text.slice(previous.at, this.span.start).includes('#');
    if (isOwnLine) this.insert(previous.at + previous.text.length, ' {');
    else this.insert(this.span.start, '{ ');
    edit();
    this.insert(this.span.end, isOwnLine ? `${this.newline}${this.indentAt(previous.at)}}` : ' }');
  }

  private indentAt(offset: number): string {
    const start = this.text.lastIndexOf('\n', offset - 1) + 1;
    return /^[ \t]*/.exec(this.text.slice(start, offset))![0];
  }

  private get startsLine(): boolean {
    return this.text[this.span.start - this.indentAt(this.span.start).length - 1] === '\n';
  }

  private get separator(): string {
    return this.startsLine ? this.newline + this.indentAt(this.span.start) : ' ';
  }

  private layout(lines: string[]): string {
    if (!this.startsLine) return lines.map((line) => line.replace(/^\t+/, '')).join(' ');
    const body = this.spanOf(this.placement.ancestors[0]!).start;
    const outer = this.indentAt(body);
    const first = /\n([ \t]+)[^\s#]/.exec(this.text.slice(body, this.span.start + 1))?.[1] ?? '';
    const step = first.slice(outer.length) || '  ';
    return lines.map((line) => line.replace(/^\t+/, (tabs) => step.repeat(tabs.length))).join(this.separator);
  }
}
