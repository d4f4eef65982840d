import { child, type Syntax } from './parser.js';
import type { Call, Expression, Routine, Span } from './tree.js';

/** Splits `a::B<c>::d<e>` into the scope `a::B<c>`, the name `d` and the type argument `e`. */
export function splitName(written: string): Pick<Call, 'name' | 'scope' | 'typeArgument'> {
  if (!/[:< ]/.test(written)) return { scope: '', name: written, typeArgument: '' };
  const text = written.replace(/^template\s+/, '').replace(/\s+/g, ' ');
  let [depth, nameAt, argumentAt] = [0, 0, -1];
  for (let index = 0; index < text.length; index++) {
    if (text[index] === '<' && depth++ === 0) argumentAt = index;
    else if (text[index] === '>') depth--;
    else if (depth === 0 && text.startsWith('::', index)) [nameAt, argumentAt] = [index + 2, -1];
  }
  return {
    scope: text.slice(0, Math.max(0, nameAt - 2)).trim(),
    name: text.slice(nameAt, argumentAt < 0 ? undefined : argumentAt).trim(),
    typeArgument: argumentAt < 0 ? '' : text.slice(argumentAt + 1, -1).trim(),
  };
}

export function newCall(
  callee: string,
  args: Expression[],
  { start, end }: Span,
  receiver?: Expression,
  arrow = false,
  creates?: Call['creates'],
): Call {
  const { name, scope, typeArgument } = splitName(callee);
  return { kind: 'call', name, scope, typeArgument, receiver, arrow, args, creates, start, end };
}

/** Turns the grammar's expressions into the checker's. */
export abstract class ExpressionLowering {
  /** Where syntax errors begin, in the order they were met. */
  readonly damage: number[] = [];

  constructor(protected readonly text: string) {}

  protected abstract lambda(node: Syntax): Routine;

  protected textOf(node: Span | undefined): string {
    return node ? this.text.slice(node.start, node.end) : '';
  }

  protected expressions(node: Syntax | undefined): Expression[] {
    return node?.children.map((each) => this.expression(each)) ?? [];
  }

  protected construction(type: string, args: Expression[], creates: Call['creates'], span: Span): Call {
    return newCall(type, args, span, undefined, false, creates);
  }

  protected expression(node: Syntax): Expression {
    const { start, end, children } = node;
    const first = children[0];
    const last = children.at(-1);
    for (const each of children) if (each.type === 'ERROR') this.damage.push(each.start);
    switch (node.type) {
      case 'identifier':
      case 'type_identifier':
      case 'qualified_identifier':
      case 'template_function':
      case 'this':
        return { kind: 'name', name: this.textOf(node), start, end };
      case 'parenthesized_expression':
        if (first?.type === 'compound_statement') break;
        return { kind: 'group', operand: this.expression(last!), start, end };
      case 'call_expression':
        return this.call(node, first!, this.expressions(last));
      case 'field_expression':
        return { kind: 'member', object: this.expression(first!), name: this.textOf(last), start, end };
      case 'subscript_expression':
        return {
          kind: 'index',
          object: this.expression(first!),
          index: this.expression(last!.children[0] ?? last!),
          start,
          end,
        };
      case 'unary_expression':
      case 'pointer_expression':
      case 'update_expression': {
        const operator = (this.text.slice(start, last!.start) + this.text.slice(last!.end, end)).trim();
        return {
          kind: 'unary',
          operator: operator === 'not' ? '!' : operator,
          operand: this.expression(last!),
          start,
          end,
        };
      }
      case 'binary_expression':
      case 'assignment_expression': {
        const written = this.text.slice(first!.end, last!.start).trim();
        const operator = written === 'and' ? '&&' : written === 'or' ? '||' : written;
        const kind = node.type === 'binary_expression' ? 'binary' : 'assign';
        return { kind, operator, left: this.expression(first!), right: this.expression(last!), start, end };
      }
      case 'conditional_expression': {
        const [test, yes, no] = this.expressions(node);
        return { kind: 'choice', test: test!, yes: no ? yes! : test!, no: no ?? yes!, start, end };
      }
      case 'cast_expression':
        return { kind: 'cast', type: this.textOf(first), operand: this.expression(last!), start, end };
      case 'new_expression': {
        const length = child(node, 'declarator')?.children[0];
        const args = length ? [this.expression(length)] : this.expressions(child(node, 'arguments'));
        return this.construction(length ? 'new[]' : this.textOf(child(node, 'type')), args, 'heap', node);
      }
      case 'compound_literal_expression':
        return this.construction(this.textOf(first), this.expressions(last), 'stack', node);
      case 'delete_expression':
        return this.construction('delete', this.expressions(node), undefined, node);
      case 'lambda_expression':
        return { kind: 'lambda', routine: this.lambda(node), start, end };
      case 'ERROR':
        this.damage.push(start);
    }
    if (children.length === 0) return { kind: 'literal', text: this.textOf(node), start, end };
    return { kind: 'list', items: this.expressions(node), start, end };
  }

  private call(span: Span, callee: Syntax, args: Expression[]): Expression {
    if (callee.type === 'field_expression') {
      const object = callee.children[0]!;
      const field = callee.children.at(-1)!;
      const arrow = this.text.slice(object.end, field.start).includes('->');
      return newCall(this.textOf(field), args, span, this.expression(object), arrow);
    }
    if (callee.children.length > 0) return newCall('()', args, span, this.expression(callee));
    const call = newCall(this.textOf(callee), args, span);
    const isCast = callee.type === 'primitive_type' || /^(static|reinterpret|const|dynamic)_cast$/.test(call.name);
    if (!isCast || !args[0]) return call;
    return { kind: 'cast', type: call.typeArgument || call.name, operand: args[0], start: span.start, end: span.end };
  }
}
