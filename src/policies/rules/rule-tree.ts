// Arranges rules as a tree by the path of their members, so that a wrapper finds the rules for a property in one
// look-up.
import { type CallGuard, type ReadGuard, callGuard, readGuard } from './guards.js';
import { fits, isPattern } from './member.js';
import type { Rule } from './rule.js';

/** Wildcards match keys that input can choose, so the cache of them has an end. */
const MAX_CACHED_KEYS = 2000;

/** The rules at and below one member, compiled as they are first reached. */
export class RuleNode {
  readonly call: CallGuard | undefined;
  readonly read: ReadGuard | undefined;
  /** The rules on members of this member. */
  readonly below: readonly Rule[];
  readonly #children = new Map<string, RuleNode | undefined>();

  constructor(
    readonly library: string,
    readonly path: readonly string[],
    readonly rules: readonly Rule[],
  ) {
    const own = rules.filter((rule) => rule.path.length === path.length);
    const context = Object.freeze({ package: library, member: path.join('.') });
    this.call = callGuard(own, context);
    this.read = readGuard(own, context);
    this.below = rules.filter((rule) => rule.path.length > path.length);
  }

  child(key: PropertyKey): RuleNode | undefined {
    if (this.below.length === 0 || typeof key !== 'string') return undefined;
    const known = this.#children.get(key);
    if (known || this.#children.has(key)) return known;
    const depth = this.path.length;
    const rules = this.below.filter(({ path }) => fits(path[depth]!, key));
    const node = rules.length > 0 ? new RuleNode(this.library, [...this.path, key], rules) : undefined;
    const named = rules.some(({ path }) => !isPattern(path[depth]!));
    if (named || this.#children.size < MAX_CACHED_KEYS) this.#children.set(key, node);
    return node;
  }

  descend(path: readonly string[]): RuleNode | undefined {
    return path.reduce<RuleNode | undefined>((node, key) => node?.child(key), this);
  }

  /** The rules here that concern any of `owners`, as if all had named the first. Their order is kept. */
  merged(owners: readonly (readonly string[])[]): RuleNode {
    const [main = []] = owners;
    const rules = this.rules.flatMap((rule) => {
      const owner = owners.find((path) => path.every((name, index) => fits(rule.path[index] ?? '', name)));
      return owner ? [{ ...rule, path: [...main, ...rule.path.slice(owner.length)] }] : [];
    });
    return new RuleNode(this.library, main, rules);
  }
}
