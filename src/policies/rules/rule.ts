import type { AnyFunction } from '../../kernel/primordials.js';

/** The last argument of every rule callback. */
export interface RuleContext {
  /** The library that the policy guards. */
  readonly package: string;
  /** The member that matched, with wildcards filled in. */
  readonly member: string;
}

/** A sentence for the log, or what the PermissionError should name in place of the member. */
export type Reason = string | { permission: string; resource: string };

export type CallWrapper = (call: () => unknown) => unknown;

export interface Step {
  readonly type: 'if' | 'do' | 'args' | 'return' | 'skip' | 'deny' | 'report';
  readonly run: AnyFunction;
}

export interface Rule {
  readonly kind: 'on' | 'before' | 'after';
  /** As its author wrote it. */
  readonly member: string;
  readonly path: readonly string[];
  readonly steps: readonly Step[];
  readonly optional: boolean;
  /** The same for all rules of one policy. */
  readonly author: object;
}
