// A membrane wraps every object that passes between a library and the program, in both directions. That lets wildcard
// rules see every access, and lets `revoke` cut all references at once. This file keeps one proxy for each object, so
// that `===` still works, and link.ts has the traps. The values in shared-values.ts cross unwrapped.
import { PermissionError } from '../../kernel/errors.js';
import { publish } from '../../kernel/events.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { blame } from '../../requests/containment.js';
import { currentOwner } from '../../requests/owner.js';
import { isObject } from '../is-object.js';
import type { RuleNode } from '../rules/rule-tree.js';
import type { CallWrapper } from '../rules/rule.js';
import { seeThroughProxies } from './internal-slots.js';
import { warnIfLoadedLate } from './late-loading.js';
import { Link, links } from './link.js';
import { shadowMaker } from './shadow.js';
import { isShared } from './shared-values.js';

export type Direction = 'in' | 'out';

export interface MembraneHooks {
  /** Sees each real object as it first crosses. */
  onCross?: ((original: object, proxy: object, direction: Direction) => void) | undefined;
  /** The wildcard rules for the members of a real object. */
  rulesFor?: ((original: object) => RuleNode | undefined) | undefined;
  aroundCalls?: CallWrapper | undefined;
}

const makeShadow = shadowMaker((proxy) => {
  const link = links.get(proxy);
  return link && !link.forth.membrane.revoked ? link.original : Symbol('revoked');
});

/** One direction of a membrane. */
export class Crossing {
  back!: Crossing;
  readonly #counterparts = hiddenField<object>();

  constructor(
    readonly membrane: Membrane,
    readonly direction: Direction,
  ) {}

  /** What the far side gets for a value: the same proxy every time, or its own object back. */
  carry<Value>(value: Value): Value {
    if (!isObject(value)) return value;
    const known = this.#counterparts.get(value);
    if (known) return known as Value;
    const link = links.get(value);
    if (link?.forth === this.back) return link.original as Value;
    return link?.forth === this || isShared(value) ? value : (this.#wrap(value) as Value);
  }

  carryAll(values: readonly unknown[]): unknown[] {
    const carried = [];
    for (let index = 0; index < values.length; index++) carried.push(this.carry(values[index]));
    return carried;
  }

  /** Makes `face` what the far side gets for `original` from now on. */
  alias(original: object, face: object): void {
    this.#counterparts.set(original, face);
    this.back.#counterparts.set(face, original);
  }

  #wrap(original: object): object {
    const link = new Link(original, this, makeShadow(original));
    this.#counterparts.set(original, link.proxy);
    warnIfLoadedLate(original, this.membrane.library);
    this.membrane.hooks.onCross?.(original, link.proxy, this.direction);
    return link.proxy;
  }
}

/** Keeps two object graphs apart: each side reaches the other's objects only through proxies. */
export class Membrane {
  readonly inward: Crossing = new Crossing(this, 'in');
  readonly outward: Crossing = new Crossing(this, 'out');
  revoked = false;

  constructor(
    readonly library: string,
    readonly hooks: MembraneHooks = {},
  ) {
    seeThroughProxies();
    this.inward.back = this.outward;
    this.outward.back = this.inward;
  }

  /** The error for using a revoked reference. */
  refusal(): PermissionError {
    const facts = { package: this.library, permission: 'policy', resource: 'a revoked reference' };
    const error = new PermissionError(facts, `A reference to or from ${this.library} was used after revoke()`);
    const owner = currentOwner();
    publish('denial', { message: error.message, ...facts, code: error.code, enforced: true }, owner);
    blame(error, owner);
    return error;
  }
}
