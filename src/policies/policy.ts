// The public builder of policies. A policy is a list of rules. Each rule names a member, such as `fs.writeFile`, and
// has steps that watch, change or deny its use.
//
// This file only records the rules and checks how they are written, so that a mistake throws at the line that made it.
// It loads none of the code that applies them (boundary/boundary.ts), because every program that imports Stanchion
// loads it.
import { StanchionError } from '../kernel/errors.js';
import type { AnyFunction } from '../kernel/primordials.js';
import { parseMember } from './rules/member.js';
import type { CallWrapper, Reason, Rule, RuleContext, Step } from './rules/rule.js';

export interface PolicyOptions {
  /** Puts a two-way membrane around the library, for wildcard rules and `revoke`. */
  membrane?: boolean;
  /** Dependencies that stay outside the boundary, so that the library and the program share one copy. */
  share?: readonly string[];
  /** Lets rules name members that do not exist here without being reported. */
  optional?: boolean;
  /** Runs around each call into the library, and must return what `call` returns. */
  aroundCalls?: CallWrapper;
}

export type PolicyLike = Policy | BuiltPolicy | readonly PolicyLike[];

// A rule can name any member, so only its author knows these types.
// oxlint-disable-next-line no-explicit-any
type Any = any;
export type OnParameters = [object: Any, value: Any, context: RuleContext];
export type BeforeParameters = [object: Any, args: Any[], context: RuleContext];
export type AfterParameters = [object: Any, args: Any[], result: Any, context: RuleContext];
type Constant = string | number | bigint | boolean | null | Record<string, unknown> | unknown[] | Uint8Array;

export function invalidPolicy(problem: string): StanchionError {
  return new StanchionError('ERR_STANCHION_POLICY', problem);
}

/** A finished policy. It never changes, and can guard any number of libraries. */
export class BuiltPolicy {
  constructor(
    readonly rules: readonly Rule[],
    readonly membrane: boolean,
    readonly share: readonly string[],
    readonly callWrappers: readonly CallWrapper[],
  ) {
    Object.freeze(this);
  }

  and(...others: PolicyLike[]): BuiltPolicy {
    return Policy.all(this, ...others);
  }
}

const OPTION_TYPES: Record<string, (value: unknown) => boolean> = {
  membrane: (value) => typeof value === 'boolean',
  optional: (value) => typeof value === 'boolean',
  share: (value) => Array.isArray(value) && value.every((name) => typeof name === 'string'),
  aroundCalls: (value) => typeof value === 'function',
};

/** Builds a policy. `on`, `before` and `after` start a rule, and the other methods add steps to the latest one. */
export class Policy<Parameters extends unknown[] = Any[]> {
  readonly #options: PolicyOptions;
  readonly #rules: (Rule & { steps: Step[] })[] = [];

  constructor(options: PolicyOptions = {}) {
    if (typeof options !== 'object' || options === null) {
      throw invalidPolicy('new Policy() takes an object, such as { membrane: true }.');
    }
    for (const [name, value] of Object.entries(options)) {
      if (Object.hasOwn(OPTION_TYPES, name) && (value === undefined || OPTION_TYPES[name]!(value))) continue;
      throw invalidPolicy(
        `new Policy() cannot take that "${name}". Its options are membrane and optional (true or false), ` +
          'share (a list of package names) and aroundCalls (a function).',
      );
    }
    this.#options = { ...options };
  }

  /** The conjunction of policies: every rule runs, in order, and a denial by any of them stands. */
  static all(...policies: PolicyLike[]): BuiltPolicy {
    const parts = policies.map((policy): BuiltPolicy => {
      if (policy instanceof BuiltPolicy) return policy;
      if (policy instanceof Policy) return policy.build();
      if (Array.isArray(policy)) return Policy.all(...policy);
      const advice = typeof policy === 'function' ? 'Call the function to get its policy.' : 'Use new Policy().';
      throw invalidPolicy(`Expected a policy or a list of policies, and got ${typeof policy}. ${advice}`);
    });
    return new BuiltPolicy(
      parts.flatMap(({ rules }) => rules),
      parts.some(({ membrane }) => membrane),
      parts.flatMap(({ share }) => share),
      parts.flatMap(({ callWrappers }) => callWrappers),
    );
  }

  /** Starts a rule on reading a property. */
  on(member: string): Policy<OnParameters> {
    return this.#start('on', member);
  }

  /** Starts a rule that runs before a call. */
  before(member: string): Policy<BeforeParameters> {
    return this.#start('before', member);
  }

  /** Starts a rule that runs once a call has returned. */
  after(member: string): Policy<AfterParameters> {
    return this.#start('after', member);
  }

  /** Runs the rule's later steps only if `test` holds. */
  if(test: (...parameters: Parameters) => unknown): this {
    return this.#add('if', test);
  }

  /** Observes. In a `before` rule, changes to `args` reach the call. */
  do(action: (...parameters: Parameters) => unknown): this {
    return this.#add('do', action);
  }

  /** Replaces the arguments of a call. */
  args(replace: (...parameters: Parameters) => unknown[]): this {
    return this.#add('args', replace, 'before');
  }

  /** Replaces the value or the result. In a `before` rule, the call is not made. */
  return(replace?: ((...parameters: Parameters) => unknown) | Constant): this {
    return this.#add('return', typeof replace === 'function' ? replace : () => replace);
  }

  /** Leaves the call out, and reports success the way that API does: to its callback or its promise. */
  skip(): this {
    return this.#add('skip', () => {}, 'before');
  }

  /** Fails the read or the call with a PermissionError, and logs a denial. */
  deny(reason?: Reason | ((...parameters: Parameters) => Reason)): this {
    return this.#add('deny', typeof reason === 'function' ? reason : () => reason);
  }

  /** Logs a denial and goes on to the next step. In audit mode the rule ends here. */
  report(reason?: Reason | ((...parameters: Parameters) => Reason)): this {
    return this.#add('report', typeof reason === 'function' ? reason : () => reason);
  }

  and(...others: PolicyLike[]): BuiltPolicy {
    return Policy.all(this as Policy, ...others);
  }

  build(): BuiltPolicy {
    const idle = this.#rules.find(({ steps }) => (steps.at(-1)?.type ?? 'if') === 'if');
    if (idle) {
      throw invalidPolicy(`.${idle.kind}('${idle.member}') does nothing. End it with .do(), .return() or .deny().`);
    }
    const { membrane = false, share = [], aroundCalls } = this.#options;
    const rules = this.#rules.map((rule) => ({ ...rule, steps: [...rule.steps] }));
    return new BuiltPolicy(rules, membrane, [...share], aroundCalls ? [aroundCalls] : []);
  }

  #start<Next extends unknown[]>(kind: Rule['kind'], member: string): Policy<Next> {
    const path = parseMember(member);
    if (!path) {
      const examples = "'IncomingMessage.url', 'fs.writeFile' or 'fs.write*'";
      throw invalidPolicy(`.${kind}() cannot take the member "${String(member)}". Write it like ${examples}.`);
    }
    this.#rules.push({ kind, member, path, steps: [], optional: this.#options.optional ?? false, author: this });
    return this as Policy as Policy<Next>;
  }

  #add(type: Step['type'], run: unknown, onlyIn?: Rule['kind']): this {
    const rule = this.#rules.at(-1);
    if (!rule) throw invalidPolicy(`.${type}() has no rule. Start one with .on(), .before() or .after().`);
    const where = `.${type}() in .${rule.kind}('${rule.member}')`;
    if (typeof run !== 'function') throw invalidPolicy(`${where} got ${typeof run}. Pass a function.`);
    if (onlyIn && rule.kind !== onlyIn) throw invalidPolicy(`${where} has no call to change. Use .${onlyIn}().`);
    if (rule.steps.at(-1)?.type === 'deny') throw invalidPolicy(`${where} would never run. Put it before .deny().`);
    rule.steps.push({ type, run: run as AnyFunction });
    return this;
  }
}
