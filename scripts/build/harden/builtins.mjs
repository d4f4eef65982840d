// Makes code call the copies of built-ins that were captured at start-up. Types tell `list.at` from `anything.at`.
import { SymbolFlags } from 'typescript/sync';
import { SyntaxKind, isInLanguage, isInNode, isInOptionalChain, isWritten } from './source.mjs';

/** @import { Node, Replacement, Source } from './source.mjs' */

const CLASSES = new Set(
  `Array ArrayBuffer BigInt BigInt64Array BigUint64Array DataView Date FinalizationRegistry Float32Array Float64Array
  Function Int8Array Int16Array Int32Array Map Number Promise RegExp Set SharedArrayBuffer String Symbol Uint8Array
  Uint16Array Uint32Array WeakMap WeakRef WeakSet`.split(/\s+/),
);
const GLOBALS = new Set([
  ...CLASSES,
  ...`AggregateError Atomics Boolean Buffer Error JSON Math Object Proxy RangeError Reflect SyntaxError TypeError
  decodeURIComponent encodeURIComponent isFinite isNaN parseFloat parseInt`.split(/\s+/),
]);
/** Their static methods build an instance of `this`. */
const NEEDS_RECEIVER = /^(Promise|\w+\dArray)$/;
const COLLECTIONS = new Set(['Map', 'Set', 'WeakMap', 'WeakSet']);

/** @param {string} word */
const capitalized = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** The name of the global that `node` refers to. @param {Node} node @param {Source} source @returns {string | undefined} */
function globalNamed(node, source) {
  if (node.kind !== SyntaxKind.Identifier || !GLOBALS.has(node.text) || node.parent.name === node) return undefined;
  const declarations = source.checker.getSymbolAtLocation(node)?.declarations ?? [];
  return declarations.some((place) => isInLanguage(place) || isInNode(place)) ? node.text : undefined;
}

/** @param {string} owner @param {string} name @param {Source} source */
function staticMethod(owner, name, source) {
  const capture = NEEDS_RECEIVER.test(owner) ? `${owner}.${name}.bind(${owner})` : `${owner}.${name}`;
  return source.builtin(owner + capitalized(name), capture);
}

/** @param {import('typescript/sync').Symbol | undefined} symbol */
const isFunction = (symbol) =>
  symbol !== undefined && (symbol.flags & (SymbolFlags.Method | SymbolFlags.Function)) !== 0;

/** The built-in class whose member `access` reads. @param {Node} access @param {Source} source */
function classOfMember(access, source) {
  const declarations = source.checker.getSymbolAtLocation(access)?.declarations ?? [];
  if (!declarations.every(isInLanguage)) return undefined;
  const owners = declarations.map((place) => /** @type {Node} */ (place.resolve()).parent.name?.text ?? '');
  const classes = new Set(owners.map((owner) => owner.replace(/^(Readonly|Callable|Newable)/, '')));
  if (![...classes].every((name) => CLASSES.has(name))) return undefined;
  // All typed arrays share their methods.
  if (classes.size <= 1 || [...classes].every((name) => /\dArray$/.test(name))) return [...classes][0];
  throw new Error(
    `src/${source.name}: \`${access.getText()}\` may be a member of ${[...classes].join(' or ')}, so the build ` +
      'cannot choose a captured copy. Narrow the type first.',
  );
}

/** `list.at(-1)` becomes `ArrayPrototypeAt(list, -1)`. @type {Replacement} */
function callCapturedMethod(call, source) {
  if (call.kind !== SyntaxKind.CallExpression) return undefined;
  const access = call.expression;
  if (access.kind !== SyntaxKind.PropertyAccessExpression || access.expression.kind === SyntaxKind.SuperKeyword) return;
  const owner = classOfMember(access, source);
  const name = access.name.text;
  // Stanchion replaces this one itself, to hide checkpoints.
  if (!owner || (owner === 'Function' && name === 'toString')) return undefined;
  const method = source.builtin(`${owner}Prototype${capitalized(name)}`, `uncurry(${owner}.prototype.${name})`);
  const receiver = source.print(access.expression);
  const args = source.printArguments(call);
  if (owner === 'String' && args.length > 0 && !source.isSealed) {
    const isRegExp = source.typesOf(call.arguments[0]).every((type) => type.getSymbol()?.name === 'RegExp');
    if (isRegExp) args[0] = `${source.helper('intactRegExp')}(${args[0]})`;
  }
  return isInOptionalChain(access)
    ? `${source.helper('boundTo')}(${receiver}, ${method})?.(${args.join(', ')})`
    : `${method}(${[receiver, ...args].join(', ')})`;
}

/** `Math.max` becomes `MathMax`, and `map.size` becomes `MapPrototypeGetSize(map)`. @type {Replacement} */
function readCapturedMember(access, source) {
  if (access.kind !== SyntaxKind.PropertyAccessExpression || isWritten(access)) return undefined;
  const name = access.name.text;
  const global = globalNamed(access.expression, source);
  if (global) {
    const symbol = source.checker.getSymbolAtLocation(access);
    // Buffer is Node's, whose methods need their receiver. A program may set Error.prepareStackTrace.
    const isCapturable = isFunction(symbol) && global !== 'Buffer' && name !== 'prepareStackTrace';
    if (isCapturable) return staticMethod(global, name, source);
  }
  const owner = name === 'size' ? classOfMember(access, source) : undefined;
  if (!owner) return undefined;
  const capture = `uncurry(Object.getOwnPropertyDescriptor(${owner}.prototype, 'size').get)`;
  const getter = source.builtin(`${owner}PrototypeGetSize`, capture);
  const receiver = source.print(access.expression);
  return isInOptionalChain(access)
    ? `${source.helper('boundTo')}(${receiver}, ${getter})?.()`
    : `${getter}(${receiver})`;
}

/** @type {Replacement} */
function readCapturedGlobal(node, source) {
  const global = source.isSealed ? undefined : globalNamed(node, source);
  if (!global || isWritten(node)) return undefined;
  const { parent } = node;
  // `const { max } = Math` may run late, in a file that loads on first use.
  if (parent.initializer === node && parent.name.kind === SyntaxKind.ObjectBindingPattern && global !== 'Buffer') {
    const type = source.checker.getTypeAtLocation(node);
    const names = [...parent.name.elements].map((element) => (element.propertyName ?? element.name).text);
    if (names.every((name) => name && isFunction(source.checker.getPropertyOfType(type, name)))) {
      return `{ ${names.map((name) => `${name}: ${staticMethod(global, name, source)}`).join(', ')} }`;
    }
  }
  // In each file, the name `Object` is left to the lines that the compiler adds.
  return global === 'Object' ? source.helper('ObjectConstructor') : source.builtin(global, `globalThis.${global}`);
}

/** `new Set(items)` and `new Proxy(target, handler)` consult prototypes. @type {Replacement} */
function constructWithHelper(node, source) {
  if (node.kind !== SyntaxKind.NewExpression || !node.arguments?.length || source.isSealed) return undefined;
  const global = globalNamed(node.expression, source);
  if (global !== 'Proxy' && !COLLECTIONS.has(global ?? '')) return undefined;
  return `${source.helper(`create${global}`)}(${source.printArguments(node).join(', ')})`;
}

export const replacements = [callCapturedMethod, readCapturedMember, readCapturedGlobal, constructWithHelper];
