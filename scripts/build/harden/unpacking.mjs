// Loops, spreads and destructuring consult prototypes too. Each gets its value through a helper.
import { mayLack } from './pollution.mjs';
import { SyntaxKind, isWritten } from './source.mjs';

/** @import { Node, Replacement, Source, Wrapping } from './source.mjs' */

const TAKES_ITERABLE = /^(\w*Array\.from|Object\.fromEntries|Promise\.(all|allSettled|any|race))$/;

/** @param {Node} node */
const isPattern = (node) =>
  node?.kind === SyntaxKind.ObjectBindingPattern || node?.kind === SyntaxKind.ArrayBindingPattern;

/** @type {Wrapping} */
function iterateSafely(node, text, source) {
  const { parent } = node;
  const isIterated =
    (parent?.kind === SyntaxKind.SpreadElement && !isWritten(node)) ||
    (parent?.kind === SyntaxKind.ForOfStatement && parent.expression === node && !parent.awaitModifier) ||
    (parent?.kind === SyntaxKind.YieldExpression && parent.asteriskToken && parent.expression === node) ||
    (parent?.right === node && parent.left.kind === SyntaxKind.ArrayLiteralExpression && isWritten(parent.left)) ||
    (parent?.arguments?.[0] === node && TAKES_ITERABLE.test(parent.expression.getText()));
  return isIterated ? `${source.helper('iterable')}(${text})` : undefined;
}

/** The names that an object pattern reads and the object may lack. @param {Node} pattern @param {Source} source */
function optionalKeys(pattern, source) {
  const type = source.checker.getTypeAtLocation(pattern);
  return [...pattern.elements]
    .filter((element) => !element.dotDotDotToken)
    .map((element) => (element.propertyName ?? element.name).text)
    .filter((name) => name !== undefined && mayLack(type, name, source));
}

/** Whether a pattern's value must pass through a helper. @param {Node} pattern @param {Source} source @returns {boolean} */
function needsHelper(pattern, source) {
  if (!isPattern(pattern)) return false;
  if (pattern.kind === SyntaxKind.ArrayBindingPattern || optionalKeys(pattern, source).length > 0) return true;
  return [...pattern.elements].some((element) => needsHelper(element.name, source));
}

/** A pattern with no initializer to wrap gives its place to this variable, and is unpacked later. @param {Node} pattern */
const standIn = (pattern) => `packed${pattern.getStart()}`;

/**
 * The declarators that unpack `value` into `pattern` and the patterns inside it.
 * @param {Node} pattern @param {string} value @param {Source} source @returns {string}
 */
function unpack(pattern, value, source) {
  if (pattern.kind === SyntaxKind.ArrayBindingPattern) value = `${source.helper('iterable')}(${value})`;
  else {
    const keys = optionalKeys(pattern, source).map((key) => `'${key}'`);
    if (keys.length > 0) value = `${source.helper('unpollutedView')}(${value}, [${keys.join(', ')}])`;
  }
  const inner = [...pattern.elements].map((element) => element.name).filter((name) => needsHelper(name, source));
  const later = inner.map((name) => unpack(name, standIn(name), source));
  return [`${source.printChildren(pattern)} = ${value}`, ...later].join(', ');
}

/** A later parameter's default may use what a pattern binds, so that pattern cannot move into the body. @param {Node} pattern */
function mustStay(pattern) {
  const { parent } = pattern;
  if (parent.kind !== SyntaxKind.Parameter) return false;
  const bound = pattern.getText().match(/\w+/g) ?? [];
  const later = [...parent.parent.parameters].filter((parameter) => parameter.pos > parent.pos);
  const used = later.flatMap((parameter) => parameter.initializer?.getText().match(/\w+/g) ?? []);
  return !parent.parent.body || used.some((name) => bound.includes(name));
}

/** @type {Replacement} */
function replacePattern(node, source) {
  if (node.kind === SyntaxKind.VariableDeclaration && node.initializer && needsHelper(node.name, source)) {
    return unpack(node.name, source.print(node.initializer), source);
  }
  return needsHelper(node, source) && !mustStay(node) ? standIn(node) : undefined;
}

/** Unpacks the patterns of parameters, of a loop's variable and of a `catch` as the body begins. @type {Wrapping} */
function unpackInBody(node, text, source) {
  const { parent } = node;
  let declarations = [];
  if (parent?.body === node) declarations = parent.parameters ?? [];
  else if (parent?.kind === SyntaxKind.ForOfStatement && parent.statement === node)
    declarations = parent.initializer.declarations ?? [];
  else if (parent?.block === node && parent.variableDeclaration) declarations = [parent.variableDeclaration];
  const patterns = [...declarations]
    .map(({ name }) => name)
    .filter((name) => needsHelper(name, source) && !mustStay(name));
  if (patterns.length === 0) return undefined;
  const statement = `let ${patterns.map((pattern) => unpack(pattern, standIn(pattern), source)).join(', ')};`;
  if (parent.body !== node) return `{\n${statement}\n${text}\n}`;
  return node.kind === SyntaxKind.Block ? `{\n${statement}${text.slice(1)}` : `{\n${statement}\nreturn ${text};\n}`;
}

export const replacements = [replacePattern];
export const wrappings = [iterateSafely, unpackInBody];
