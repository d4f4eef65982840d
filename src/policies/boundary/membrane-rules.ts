// Applies a boundary's wildcard rules and class rules to what crosses its membrane.
import { hiddenField } from '../../kernel/hidden-field.js';
import { getPrototypeOf } from '../../kernel/primordials.js';
import { classNames } from '../builtin-classes.js';
import { Membrane, type MembraneHooks } from '../membrane/membrane.js';
import { RuleNode } from '../rules/rule-tree.js';
import type { Rule } from '../rules/rule.js';
import type { Boundary } from './boundary.js';

function membraneHooks({ name, classRules, aroundCalls }: Boundary, wildcards: readonly Rule[]): MembraneHooks {
  const tree = new RuleNode(name, [], wildcards);
  const byPrototype = new WeakMap<object, RuleNode>();
  const unhookable = hiddenField<RuleNode>();

  function wildcardsFor(original: object): RuleNode {
    const prototype = (getPrototypeOf(original) as object | null) ?? Object.prototype;
    let node = byPrototype.get(prototype);
    if (!node)
      byPrototype.set(prototype, (node = tree.merged([...classNames(prototype), 'Object'].map((owner) => [owner]))));
    return node;
  }

  const onCross: MembraneHooks['onCross'] = (original, proxy, direction) => {
    if (typeof original === 'function') return;
    const left = classRules!.putRulesOn(original, direction);
    // A getter of the holder may read them for the library, on this side of the membrane.
    if (direction === 'in') classRules!.putRulesOnHeld(original);
    if (!left) return classRules!.shareRulesWithProxy(original, proxy);
    unhookable.set(original, new RuleNode(name, left.path, [...left.rules, ...wildcardsFor(original).rules]));
  };
  const rulesFor = (original: object): RuleNode | undefined =>
    unhookable.get(original) ?? (wildcards.length > 0 ? wildcardsFor(original) : undefined);
  return {
    aroundCalls,
    onCross: classRules && onCross,
    rulesFor: classRules || wildcards.length > 0 ? rulesFor : undefined,
  };
}

export const createMembrane = (boundary: Boundary, wildcards: readonly Rule[]): Membrane =>
  new Membrane(boundary.name, membraneHooks(boundary, wildcards));
