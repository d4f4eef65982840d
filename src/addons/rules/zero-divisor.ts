// An integer division by zero raises SIGFPE on x86, which ends the process. Floating-point division does not.
import { triggerOf } from '../flow/call-shape.js';
import type { Run } from '../flow/run.js';
import { fact, type Value, YES } from '../flow/value.js';
import { integerIn } from '../syntax/tokens.js';
import type { Expression } from '../syntax/tree.js';
import { capitalized } from './defect.js';

type Arithmetic = 'int' | 'double' | undefined;

const ofType = (type: string): Arithmetic =>
  /double|float|Number/.test(type)
    ? 'double'
    : /\b(unsigned|long|short|s?size_t|u_?int\w*|int\w*|Integer|(Ui|I)nt32)\b/.test(type)
      ? 'int'
      : undefined;

/** Whether an expression is an integer or a floating-point number, where the code at hand shows it. */
export function arithmeticOf(run: Run, node: Expression): Arithmetic {
  switch (node.kind) {
    case 'literal':
      return integerIn(node.text) !== undefined || node.text.startsWith('sizeof')
        ? 'int'
        : /^[\d.]/.test(node.text)
          ? 'double'
          : undefined;
    case 'name':
      return ofType(run.frame.locals.get(node.name)?.type ?? '');
    case 'cast':
      return ofType(node.type);
    case 'group':
    case 'unary':
      return arithmeticOf(run, node.operand);
    case 'binary': {
      const sides = [arithmeticOf(run, node.left), arithmeticOf(run, node.right)];
      return sides.includes('double') ? 'double' : sides.includes(undefined) ? undefined : 'int';
    }
    case 'call':
      if (/^((Ui|I)nt(32|64|eger)Value|\w*Length|length|size|strlen)$/.test(node.name)) return 'int';
      if (/^(Double|Float|Number)Value$/.test(node.name)) return 'double';
      if (node.name === 'To' || node.name === 'As') return ofType(node.typeArgument);
      return node.receiver && /^(From(Just|Maybe)|To(Local)?Checked|Value)$/.test(node.name)
        ? arithmeticOf(run, node.receiver)
        : undefined;
    default:
      return undefined;
  }
}

function isFloatMember(run: Run, node: Expression): boolean {
  const declaration = new RegExp(`\\b(double|float)\\b[\\w, ]{0,80}\\b${/\w*$/.exec(run.textOf(node))![0]}\\b`);
  return [...run.context.program.units.values()].some(({ expanded }) => declaration.test(expanded.text));
}

export function checkDivisor(run: Run, node: Expression & { kind: 'binary' | 'assign' }, divisor: Value): void {
  const { nonzero, origin, reads = [] } = divisor;
  if (!nonzero || !origin || !run.state || run.state.cases(nonzero) === YES) return;
  if (reads.some((read) => run.vouched.has(read))) return;
  const isRemainder = node.operator.startsWith('%');
  const [left, right] = isRemainder ? ['int', 'int'] : [arithmeticOf(run, node.left), arithmeticOf(run, node.right)];
  // The type of a member is not known, so it is taken for the integer that the dividend is.
  if (left === 'double' || (right ?? (origin.trust === 'stored' && !isFloatMember(run, node.right) && left)) !== 'int')
    return;
  run.report({
    rule: 'zero-divisor',
    severity: left === 'int' && !reads.some((read) => run.handedOver.has(read)) ? 'error' : 'warning',
    site: run.site(node),
    origin,
    fromJson: true,
    trigger: triggerOf(run, origin, undefined, 0),
    message: `${capitalized(origin.label)} is a divisor and can be 0; an integer division by zero ends the process.`,
    fix: 'Throw a RangeError and return if it is 0.',
  });
  run.state.assume(fact(nonzero, YES));
}
