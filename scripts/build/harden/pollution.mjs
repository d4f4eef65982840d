// Keeps properties that were added to Object.prototype out of reads that may find nothing of the object's own.
import { SymbolFlags, TypeFlags } from 'typescript/sync';
import { SyntaxKind, isCallee, isInLanguage, isInNode, isInOptionalChain, isWritten } from './source.mjs';

/** @import { Node, Replacement, Source, Wrapping } from './source.mjs' */

/**
 * These files judge the options that a program passes to Node. Node honours an inherited `host` or `flag`, so they
 * must see it too, or pollution would get a call past them.
 */
const READS_AS_NODE_DOES =
  /(^|\/src\/)(io\/(destinations|dispatchers|file-arguments|network-uses)\.ts$|(permissions\/guards|policies\/(membrane|ready-made))\/)/;
const MAY_BE_MISSING = TypeFlags.Undefined | TypeFlags.Unknown | TypeFlags.Any;

/** @param {Source} source */
export const readsAsNodeDoes = (source) => READS_AS_NODE_DOES.test(source.name);

/** A class's field is always the instance's own. @param {any} place */
const isClassField = (place) =>
  place.kind === SyntaxKind.PropertyDeclaration && !/\bdeclare\b/.test(place.resolve().getText());

/** Whether an object of `type` may lack the property. @param {any} type @param {string} name @param {Source} source */
export function mayLack(type, name, source) {
  if (type.flags & TypeFlags.Any) return false;
  const symbol = source.checker.getPropertyOfType(source.checker.getNonNullableType(type), name);
  if (!symbol) return !readsAsNodeDoes(source);
  if (!(symbol.flags & SymbolFlags.Optional)) return false;
  // Node's types describe the program's options too.
  const isExempt = (/** @type {any} */ place) =>
    isInNode(place) || READS_AS_NODE_DOES.test(place.path) || (!isInLanguage(place) && isClassField(place));
  return !symbol.declarations.some(isExempt);
}

/** @param {Node} node */
const isFilledIfMissing = ({ parent }) =>
  [SyntaxKind.QuestionQuestionEqualsToken, SyntaxKind.BarBarEqualsToken].includes(parent.operatorToken?.kind);

/** `call.path` becomes `unpolluted(call, 'path').path`. @type {Replacement} */
function readOptionalProperty(access, source) {
  if (access.kind !== SyntaxKind.PropertyAccessExpression || access.name.kind !== SyntaxKind.Identifier) return;
  const written = isWritten(access);
  if (written && !isFilledIfMissing(access)) return undefined;
  const symbol = source.checker.getSymbolAtLocation(access);
  const name = access.name.text;
  if (symbol && symbol.name === name && !(symbol.flags & SymbolFlags.Optional)) return undefined;
  if (!mayLack(source.checker.getTypeAtLocation(access.expression), name, source)) return undefined;
  const helper = source.helper(written ? 'shadowPollution' : 'unpolluted');
  return `${helper}(${source.print(access.expression)}, '${name}')${isInOptionalChain(access) ? '?.' : '.'}${name}`;
}

/** `args[at]` becomes `elementAt(args, at)`, and `table[name]` becomes `lookUp(table, name)`. @type {Replacement} */
function readOptionalElement(access, source) {
  if (access.kind !== SyntaxKind.ElementAccessExpression || access.parent.kind === SyntaxKind.NonNullExpression) return;
  const { checker } = source;
  const { expression: object, argumentExpression: key } = access;
  const isIndex = source.typesOf(key).every((type) => type.flags & TypeFlags.NumberLike);
  if (!isIndex && readsAsNodeDoes(source)) return undefined;
  const isPlainKey = key.kind === SyntaxKind.Identifier || key.kind === SyntaxKind.NumericLiteral;
  if (isWritten(access)) {
    if (!isFilledIfMissing(access) || !isPlainKey) return undefined;
    return `${source.helper('shadowPollution')}(${source.print(object)}, ${key.text})[${key.text}]`;
  }
  if (!source.typesOf(access).some((type) => type.flags & MAY_BE_MISSING)) return undefined;
  if (isInOptionalChain(access) || isCallee(access)) {
    const dot = isInOptionalChain(access) ? '?.' : '';
    return isPlainKey
      ? `${source.helper('unpolluted')}(${source.print(object)}, ${key.text})${dot}[${key.text}]`
      : undefined;
  }
  const isList = (/** @type {any} */ type) =>
    type.flags & TypeFlags.StringLike || checker.isArrayType(type) || checker.isTupleType(type);
  // A typed array never looks for an index in its prototype.
  if (isIndex && !source.typesOf(object).every(isList)) return undefined;
  // Written out, this lets V8 do without the array of a function's rest arguments.
  if (object.kind === SyntaxKind.Identifier && key.kind === SyntaxKind.NumericLiteral) {
    return `(${object.text}.length > ${key.text} ? ${object.text}[${key.text}] : undefined)`;
  }
  return `${source.helper(isIndex ? 'elementAt' : 'lookUp')}(${source.print(object)}, ${source.print(key)})`;
}

/** @type {Replacement} */
function listOrTestKeys(node, source) {
  if (node.kind === SyntaxKind.ForInStatement && !readsAsNodeDoes(source)) {
    const keys = `${source.helper('enumerableKeys')}(${source.print(node.expression)})`;
    return `for (${source.print(node.initializer)} of ${keys}) ${source.print(node.statement)}`;
  }
  if (node.kind !== SyntaxKind.BinaryExpression || node.operatorToken.kind !== SyntaxKind.InKeyword) return undefined;
  if (node.left.kind === SyntaxKind.PrivateIdentifier || readsAsNodeDoes(source)) return undefined;
  return `${source.helper('hasProperty')}(${source.print(node.left)}, ${source.print(node.right)})`;
}

/** The options that Stanchion passes to Node, and its property descriptors, inherit nothing. @type {Wrapping} */
function detachLiteral(node, text, source) {
  if (node.kind !== SyntaxKind.ObjectLiteralExpression || isWritten(node)) return undefined;
  const isArgument = node.parent.kind === SyntaxKind.CallExpression || node.parent.kind === SyntaxKind.NewExpression;
  const names = [...node.properties].map((property) => property.name?.text);
  // A descriptor that is an argument is dealt with by the captured `defineProperty`. This one is a trap's result.
  if (!isArgument) return names.includes('configurable') ? `${source.helper('ownDescriptor')}(${text})` : undefined;
  const wanted = /** @type {any} */ (source.checker.getContextualType(node));
  const types = wanted?.isUnionType() ? wanted.getTypes() : wanted ? [wanted] : [];
  const isOptionOfNode = (/** @type {any} */ symbol) =>
    symbol.flags & SymbolFlags.Optional && symbol.declarations.some(isInNode);
  const isForNode = types.some((/** @type {any} */ type) =>
    source.checker.getPropertiesOfType(type).some(isOptionOfNode),
  );
  return isForNode && !names.includes('__proto__') ? `{ __proto__: null,${text.slice(1)}` : undefined;
}

export const replacements = [readOptionalProperty, readOptionalElement, listOrTestKeys];
export const wrappings = [detachLiteral];
