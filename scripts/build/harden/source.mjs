// One source file as the rewrites see it: its syntax, its types, and the names that the rewritten text needs.
import * as ts from 'typescript/ast';

/** @typedef {any} Node The compiler's tree has a type for each kind of node, and the rewrites check kinds as they go. */
/** @typedef {(node: Node, source: Source) => string | undefined} Replacement New text for a node, if it needs any. */
/** @typedef {(node: Node, text: string, source: Source) => string | undefined} Wrapping The same, around its text. */

export const { SyntaxKind } = ts;

/** @param {{ path: string }} declaration */
export const isInLanguage = ({ path }) => /\/lib\.[\w.]+\.d\.ts$/.test(path);
/** @param {{ path: string }} declaration */
export const isInNode = ({ path }) => path.includes('/@types/node/');

/** @param {Node} node */
export const isCallee = (node) => node.parent.kind === SyntaxKind.CallExpression && node.parent.expression === node;

/** Whether `node` is skipped when an earlier `?.` finds nothing. @param {Node} node */
export const isInOptionalChain = (node) => (node.flags & ts.NodeFlags.OptionalChain) !== 0;

/** Whether `node` is assigned to, counted up or down, or deleted. @param {Node} node @returns {boolean} */
export function isWritten(node) {
  const { parent } = node;
  switch (parent.kind) {
    case SyntaxKind.BinaryExpression: {
      const operator = parent.operatorToken.kind;
      return parent.left === node && operator >= SyntaxKind.FirstAssignment && operator <= SyntaxKind.LastAssignment;
    }
    case SyntaxKind.PrefixUnaryExpression:
    case SyntaxKind.PostfixUnaryExpression:
      return parent.operator === SyntaxKind.PlusPlusToken || parent.operator === SyntaxKind.MinusMinusToken;
    case SyntaxKind.PropertyAssignment:
      return parent.initializer === node && isWritten(parent.parent);
    case SyntaxKind.ArrayLiteralExpression:
    case SyntaxKind.AsExpression:
    case SyntaxKind.NonNullExpression:
    case SyntaxKind.ParenthesizedExpression:
    case SyntaxKind.SpreadElement:
      return isWritten(parent);
    default:
      return parent.kind === SyntaxKind.DeleteExpression;
  }
}

export class Source {
  /** What the file takes from kernel/intrinsics.js. @type {Set<string>} */
  helpers = new Set();
  /** The built-ins that it uses, and the expression that captures each. @type {Map<string, string>} */
  builtins = new Map();
  /** Nodes that stay as they were written. @type {Set<Node>} */
  untouched = new Set();

  /**
   * @param {Node} tree
   * @param {import('typescript/sync').Checker} checker
   * @param {string} name The path below src/.
   * @param {{ replacements: Replacement[], wrappings: Wrapping[] }} rewrites
   */
  constructor(tree, checker, name, rewrites) {
    this.tree = tree;
    this.checker = checker;
    this.name = name;
    this.rewrites = rewrites;
    /** The file runs in a realm of its own, whose built-ins nobody can reach. Only what it is given can be polluted. */
    this.isSealed = /^permissions\/judge\/(?!grant-set)/.test(name);
    /** The Judge uses the file too, so it takes its built-ins from whichever realm loads it. See permissions/sealed-realm.ts. */
    this.followsRealm = /^(permissions\/judge\/|identity\/|io\/|host\/paths\.)/.test(name);
  }

  /** @param {string} name */
  helper(name) {
    this.helpers.add(name);
    return name;
  }

  /** @param {string} name @param {string} capture */
  builtin(name, capture) {
    this.builtins.set(name, capture);
    return name;
  }

  /** The members of the node's type if that is a union, or else the type alone. @param {Node} node @returns {any[]} */
  typesOf(node) {
    const type = /** @type {any} */ (this.checker.getTypeAtLocation(node));
    return type.isUnionType() ? type.getTypes() : [type];
  }

  /** The rewritten text of `node`. @param {Node} node @returns {string} */
  print(node) {
    if (this.untouched.has(node) || ts.isTypeNode(node)) {
      if (node.kind !== SyntaxKind.ExpressionWithTypeArguments) return node.getText();
    }
    let text;
    for (const replace of this.rewrites.replacements) text ??= replace(node, this);
    text ??= this.printChildren(node);
    for (const wrap of this.rewrites.wrappings) text = wrap(node, text, this) ?? text;
    return text;
  }

  /** The text of `node` with its children rewritten. @param {Node} node */
  printChildren(node) {
    let at = node === this.tree ? 0 : node.getStart();
    let text = '';
    node.forEachChild((/** @type {Node} */ child) => {
      if (child.getStart() >= child.end) return;
      text += this.tree.text.slice(at, child.getStart()) + this.print(child);
      at = child.end;
    });
    return text + this.tree.text.slice(at, node.end);
  }

  /** @param {Node} call */
  printArguments(call) {
    return [...call.arguments].map((argument) => this.print(argument));
  }
}
