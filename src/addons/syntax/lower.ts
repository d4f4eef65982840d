import { ExpressionLowering, splitName } from './lower-expression.js';
import { child, type Parse, type Syntax } from './parser.js';
import type { Expanded } from './preprocess.js';
import { type Expression, Routine, simpleType, type Span, type Statement, type Variable } from './tree.js';

const MARKS: Record<string, string> = { pointer_declarator: '*', reference_declarator: '&', array_declarator: '[]' };

/** Collects a file's functions, in the checker's own tree. */
export class Lowering extends ExpressionLowering {
  readonly routines: Routine[] = [];
  /** Stretches outside any function that did not parse. */
  readonly unparsed: Syntax[] = [];
  private enclosing = '';

  private readonly postponed: Map<number, Span>;

  constructor(
    private readonly expanded: Expanded,
    private readonly parse: Parse,
  ) {
    super(expanded.text);
    this.postponed = new Map(expanded.sideBodies().map((body) => [body.start, body]));
    // Of a postponed body the parser sees `{;}`. Empty braces could be an initializer.
    const stretches = [{ start: 0, end: this.text.length }];
    for (const { start, end } of this.postponed.values()) {
      const semicolon = this.text.indexOf(';', start);
      stretches.at(-1)!.end = start + 1;
      stretches.push({ start: semicolon, end: semicolon + 1 }, { start: end - 1, end: this.text.length });
    }
    this.collect(parse(this.expanded.forParser, stretches));
  }

  private collect(node: Syntax, owner = ''): void {
    if (node.type === 'function_definition') this.definition(node, owner);
    else if (node.type === 'lambda_expression') this.lambda(node);
    else {
      if (node.type === 'ERROR') this.unparsed.push(node);
      const isClass = node.type === 'class_specifier' || node.type === 'struct_specifier';
      const inner = isClass ? simpleType(this.textOf(child(node, 'name'))) : owner;
      for (const each of node.children) this.collect(each, inner);
    }
  }

  private definition(node: Syntax, owner: string): void {
    const body = child(node, 'body') ?? node.children.find((each) => each.type === 'try_statement');
    let declarator = child(node, 'declarator');
    let marks = '';
    for (; declarator && declarator.type !== 'function_declarator'; declarator = declarator.children.at(-1)) {
      marks += MARKS[declarator.type] ?? '';
    }
    // `class EXPORT Name { ... }` with an unknown macro reads as a function without parameters.
    if (body && !declarator) this.collect(body, this.textOf(child(node, 'declarator')));
    if (!body || !declarator) return;
    const { name, scope } = splitName(this.textOf(child(declarator, 'declarator')));
    this.enclosing = name;
    this.routine(node, declarator, body, name, simpleType(scope) || owner, this.textOf(child(node, 'type')) + marks);
  }

  protected lambda(node: Syntax): Routine {
    return this.routine(
      node,
      child(node, 'declarator'),
      child(node, 'body')!,
      `lambda in ${this.enclosing}`,
      '',
      'auto',
    );
  }

  private routine(
    node: Syntax,
    declarator: Syntax | undefined,
    block: Syntax,
    name: string,
    owner: string,
    type: string,
  ): Routine {
    const trailing = declarator?.children.find((each) => each.type === 'trailing_return_type');
    const parameters = (child(declarator, 'parameters')?.children ?? []).map((each) => {
      const parameter = this.variable(this.textOf(child(each, 'type')), child(each, 'declarator'));
      const fallback = child(each, 'default_value');
      return fallback ? { ...parameter, value: this.expression(fallback) } : parameter;
    });
    const initializers = node.children.find((each) => each.type === 'field_initializer_list')?.children ?? [];
    const [start, end] = [node.start, node.end];
    const later = this.postponed.get(block.start);
    const lower = (): Statement => {
      const damageBefore = this.damage.length;
      const syntax = (later && this.parse(this.expanded.forParser, [later]).children[0]) ?? block;
      const statements = [...initializers.map((each) => this.initializer(each)), this.statement(syntax)];
      routine.damage = this.damage.slice(damageBefore);
      return statements.length > 1 ? { kind: 'block', body: statements, start, end } : statements[0]!;
    };
    const returns = trailing ? this.textOf(trailing).slice(2).trim() : type;
    const named = parameters.filter((parameter) => parameter.type !== 'void');
    const routine: Routine = new Routine({ name, owner, returns, parameters: named, start, end }, lower);
    if (!later) routine.load();
    this.routines.push(routine);
    return routine;
  }

  private initializer(node: Syntax): Statement {
    const { start, end } = node;
    const [name, args] = [this.textOf(node.children[0]), this.expressions(node.children.at(-1))];
    const right = args.length === 1 ? args[0]! : this.construction(name, args, 'stack', node);
    // In `data(data)` the first name is the member, although a parameter hides it everywhere else.
    const object: Expression = { kind: 'name', name: 'this', start, end: start };
    const left: Expression = { kind: 'member', object, name, start, end: start + name.length };
    return { kind: 'evaluate', value: { kind: 'assign', operator: '=', left, right, start, end }, start, end };
  }

  private variable(base: string, declarator: Syntax | undefined): Variable {
    const variable: Variable = { name: '', type: base };
    for (let node = declarator; node; node = child(node, 'declarator') ?? node.children.at(-1)) {
      if (node.type === 'identifier') variable.name = this.textOf(node);
      variable.type += MARKS[node.type.replace('abstract_', '')] ?? '';
      const [size, value, parameters] = [child(node, 'size'), child(node, 'value'), child(node, 'parameters')];
      if (size) variable.length = this.expression(size);
      if (value && value.type !== 'argument_list') variable.value = this.expression(value);
      else if (value) variable.value = this.construction(base, this.expressions(value), 'stack', node);
      else if (parameters) {
        const args = parameters.children.map((each) => this.misreadArgument(each));
        variable.value = this.construction(base, args, 'stack', node);
      }
    }
    return variable;
  }

  /** Without types, the grammar reads `Utf8String text(info[0])` as a function that takes an array. */
  private misreadArgument(node: Syntax): Expression {
    const { start, end } = node;
    const [type, declarator] = [child(node, 'type'), child(node, 'declarator')];
    if (!type) return { kind: 'literal', text: this.textOf(node), start, end };
    const [object, size] = [this.expression(type), child(declarator, 'size')];
    if (size) return { kind: 'index', object, index: this.expression(size), start, end };
    const inner = child(declarator, 'parameters')?.children.map((each) => this.misreadArgument(each));
    return inner ? this.construction(this.textOf(type), inner, undefined, node) : object;
  }

  private declaration(node: Syntax): Statement & { kind: 'declare' } {
    const type = this.textOf(child(node, 'type'));
    const variables = node.children
      .filter((each) => each.field === 'declarator')
      .map((each) => this.variable(type, each));
    const value = child(node, 'value');
    if (value && variables[0]) variables[0].value = this.expression(value);
    return { kind: 'declare', variables, start: node.start, end: node.end };
  }

  private condition(clause: Syntax): { setup?: Statement; test: Expression } {
    const value = child(clause, 'value') ?? clause;
    if (value.type === 'declaration') {
      const setup = this.declaration(value);
      return {
        setup,
        test: { kind: 'name', name: setup.variables[0]?.name ?? '', start: value.start, end: value.end },
      };
    }
    const initializer = child(clause, 'initializer')?.children[0];
    return { setup: initializer && this.statement(initializer), test: this.expression(value) };
  }

  private statement(node: Syntax): Statement {
    const { start, end, children } = node;
    const inner = (field: string): Statement =>
      this.statement(child(node, field) ?? { ...node, type: '', children: [] });
    const optional = (part: Syntax | undefined): Expression | undefined => part && this.expression(part);
    const rest = (): Statement[] => children.filter((each) => !each.field).map((each) => this.statement(each));
    if (node.type !== 'compound_statement')
      for (const each of children) if (each.type === 'ERROR') this.damage.push(each.start);
    switch (node.type) {
      case 'declaration':
        return this.declaration(node);
      case 'expression_statement':
        if (!children[0]) break;
        return { kind: 'evaluate', value: this.expression(children[0]), start, end };
      case 'if_statement': {
        const otherwise = child(node, 'alternative')?.children.at(-1);
        const condition = this.condition(child(node, 'condition')!);
        return {
          kind: 'if',
          ...condition,
          yes: inner('consequence'),
          no: otherwise && this.statement(otherwise),
          start,
          end,
        };
      }
      case 'while_statement':
      case 'do_statement': {
        const testsLast = node.type === 'do_statement';
        return {
          kind: 'loop',
          ...this.condition(child(node, 'condition')!),
          body: inner('body'),
          testsLast,
          start,
          end,
        };
      }
      case 'for_statement': {
        const first = child(node, 'initializer');
        const setup =
          first &&
          this.statement(
            first.type === 'declaration' ? first : { ...first, type: 'expression_statement', children: [first] },
          );
        const [test, step] = [optional(child(node, 'condition')), optional(child(node, 'update'))];
        return { kind: 'loop', setup, test, step, body: inner('body'), testsLast: false, start, end };
      }
      case 'for_range_loop': {
        const range = child(node, 'right')!;
        const setup = { ...this.declaration(node), end: range.start };
        const test = this.construction('range', [this.expression(range)], undefined, range);
        return { kind: 'loop', setup, test, body: inner('body'), testsLast: false, start, end };
      }
      case 'switch_statement': {
        const body = child(node, 'body')?.children.map((each) => this.statement(each)) ?? [];
        return { kind: 'switch', test: this.condition(child(node, 'condition')!).test, body, start, end };
      }
      case 'case_statement':
        return { kind: 'case', value: optional(child(node, 'value')), body: rest(), start, end };
      case 'try_statement': {
        const clauses = children.filter((each) => each.type === 'catch_clause');
        return {
          kind: 'try',
          body: inner('body'),
          handlers: clauses.map((each) => this.statement(each.children.at(-1)!)),
          start,
          end,
        };
      }
      case 'return_statement':
      case 'throw_statement':
        return {
          kind: node.type === 'return_statement' ? 'return' : 'throw',
          value: optional(children[0]),
          start,
          end,
        };
      case 'break_statement':
      case 'continue_statement':
        return { kind: node.type === 'break_statement' ? 'break' : 'continue', start, end };
      case 'goto_statement':
        return { kind: 'goto', label: this.textOf(children[0]), start, end };
      case 'labeled_statement':
        return { kind: 'label', label: this.textOf(children[0]), body: rest(), start, end };
      case 'compound_statement':
        return { kind: 'block', body: rest(), start, end };
      case 'ERROR':
        this.damage.push(start);
        break;
      case 'function_definition':
        // An unknown macro before a block, such as `FOR_EACH(item) { ... }`, or a method of a misread class.
        return inner('body');
      default:
        this.collect(node);
    }
    return { kind: 'block', body: [], start, end };
  }
}
