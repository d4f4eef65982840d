// The few forms of C and C++ that the checker tells apart. Offsets are into the preprocessed text.

export interface Span {
  start: number;
  end: number;
}

export interface Call extends Span {
  kind: 'call';
  /** `Nan::To<v8::Object>(x)` has the scope `Nan`, the name `To` and the type argument `v8::Object`. */
  name: string;
  scope: string;
  typeArgument: string;
  receiver?: Expression;
  /** Whether the receiver is followed by `->`, as V8's handles are and node-addon-api's values are not. */
  arrow: boolean;
  args: Expression[];
  /** Set for `new T(...)` and for `T name(...)`. */
  creates?: 'heap' | 'stack';
}

export type Expression =
  | Call
  | (Span &
      (
        | { kind: 'name'; name: string }
        | { kind: 'literal'; text: string }
        | { kind: 'member'; object: Expression; name: string }
        | { kind: 'index'; object: Expression; index: Expression }
        | { kind: 'unary'; operator: string; operand: Expression }
        | { kind: 'binary' | 'assign'; operator: string; left: Expression; right: Expression }
        | { kind: 'choice'; test: Expression; yes: Expression; no: Expression }
        | { kind: 'cast'; type: string; operand: Expression }
        | { kind: 'group'; operand: Expression }
        | { kind: 'lambda'; routine: Routine }
        | { kind: 'list'; items: Expression[] }
      ));

export interface Variable {
  name: string;
  /** With a trailing `*`, `&` or `[]` where the declarator has one. */
  type: string;
  value?: Expression;
  length?: Expression;
}

export type Statement = Span &
  (
    | { kind: 'block'; body: Statement[] }
    | { kind: 'declare'; variables: Variable[] }
    | { kind: 'evaluate'; value: Expression }
    | { kind: 'if'; setup?: Statement; test: Expression; yes: Statement; no?: Statement }
    | { kind: 'loop'; setup?: Statement; test?: Expression; step?: Expression; body: Statement; testsLast: boolean }
    | { kind: 'switch'; test: Expression; body: Statement[] }
    | { kind: 'case'; value?: Expression; body: Statement[] }
    | { kind: 'try'; body: Statement; handlers: Statement[] }
    | { kind: 'return' | 'throw'; value?: Expression }
    | { kind: 'break' | 'continue' }
    | { kind: 'goto'; label: string }
    | { kind: 'label'; label: string; body: Statement[] }
  );

export type Loop = Statement & { kind: 'loop' };
export type Node = Expression | Statement;

/** A function, method or lambda. */
export class Routine implements Span {
  declare readonly name: string;
  /** Its class, if it has one. */
  declare readonly owner: string;
  /** Empty for a constructor, and `auto` where the compiler deduces it. */
  declare readonly returns: string;
  declare readonly parameters: Variable[];
  declare readonly start: number;
  declare readonly end: number;
  /** Where each part that did not parse begins. */
  damage: number[] = [];
  private parsed: Statement | undefined;

  constructor(
    head: Pick<Routine, 'name' | 'owner' | 'returns' | 'parameters' | 'start' | 'end'>,
    private readonly parse: () => Statement,
  ) {
    Object.assign(this, head);
  }

  get fullName(): string {
    return this.owner ? `${this.owner}::${this.name}` : this.name;
  }

  get isLoaded(): boolean {
    return this.parsed !== undefined;
  }

  load(): Statement {
    return (this.parsed ??= this.parse());
  }

  /** A constructor's initializers come first, as assignments. */
  get body(): Statement {
    return this.load();
  }
}

const present = (...nodes: (Node | undefined)[]): Node[] => nodes.filter((each) => each !== undefined);

export function childrenOf(node: Node): Node[] {
  switch (node.kind) {
    case 'call':
      return node.receiver ? [node.receiver, ...node.args] : node.args;
    case 'member':
      return [node.object];
    case 'index':
      return [node.object, node.index];
    case 'unary':
    case 'cast':
    case 'group':
      return [node.operand];
    case 'binary':
    case 'assign':
      return [node.left, node.right];
    case 'choice':
      return [node.test, node.yes, node.no];
    case 'list':
      return node.items;
    case 'block':
    case 'label':
    case 'case':
      return node.body;
    case 'declare':
      return node.variables.flatMap((variable) => present(variable.length, variable.value));
    case 'evaluate':
    case 'return':
    case 'throw':
      return present(node.value);
    case 'if':
      return present(node.setup, node.test, node.yes, node.no);
    case 'loop':
      return present(node.setup, node.test, node.step, node.body);
    case 'switch':
      return [node.test, ...node.body];
    case 'try':
      return [node.body, ...node.handlers];
    default:
      return [];
  }
}

/** A node and everything in it, in source order. It does not enter lambdas. */
export function descendants(node: Node, found: Node[] = []): Node[] {
  found.push(node);
  for (const each of childrenOf(node)) descendants(each, found);
  return found;
}

export function pathTo(from: Node, target: Node): Node[] | undefined {
  if (from === target) return [from];
  for (const each of childrenOf(from)) {
    const rest = each.start <= target.start && target.end <= each.end ? pathTo(each, target) : undefined;
    if (rest) return [from, ...rest];
  }
  return undefined;
}

export const namesIn = (node: Node): string[] =>
  descendants(node).flatMap((each) => (each.kind === 'name' ? [each.name] : []));

/** The variables that a round of the loop assigns, increments or decrements. */
export function namesChangedIn({ body, step, test }: Loop): Set<string> {
  const names = new Set<string>();
  for (const part of present(body, step, test).flatMap((each) => descendants(each))) {
    const steps = part.kind === 'unary' && /\+\+|--/.test(part.operator);
    const target = part.kind === 'assign' ? part.left : steps ? part.operand : undefined;
    if (target?.kind === 'name') names.add(target.name);
  }
  return names;
}

export const ungrouped = (node: Expression): Expression => (node.kind === 'group' ? ungrouped(node.operand) : node);

/** `v8::Local<v8::Array>` gives `Array`, and `const Napi::Buffer<char>&` gives `Buffer`. */
export function simpleType(type: string): string {
  const inner = /\b(?:Local|Handle|MaybeLocal)\s*<(.*)>/.exec(type)?.[1] ?? type;
  return /(\w+)\W*$/.exec(inner.split('<')[0]!.slice(-200))?.[1] ?? '';
}
