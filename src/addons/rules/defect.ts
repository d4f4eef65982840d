import type { Trigger } from '../flow/call-shape.js';
import type { Origin, Risk, Site } from '../flow/value.js';
import type { Call, Expression, Node, Routine } from '../syntax/tree.js';
import type { RuleName, Severity } from './catalog.js';

/** What the rewriter has to do. `at` is the code that must no longer be reached with a bad value. */
export type Repair =
  | { kind: 'type'; at: Node; subject: Expression | string; type: string; label: string; replaces?: Call }
  | { kind: 'wrapped'; at: Node; subject: Expression; label: string }
  | { kind: 'assertion'; at: Call; isStatus: boolean; label: string; expected?: string }
  | { kind: 'result'; at: Expression; risk: Risk; unwrappedBy?: Call }
  | { kind: 'discarded'; at: Call; risk: Risk }
  | { kind: 'contextless'; at: Call; risk: Risk }
  | { kind: 'return'; at: Node };

/** A finding, while it still points into the syntax tree. */
export interface Defect {
  rule: RuleName;
  severity: Severity;
  site: Site;
  message: string;
  fix: string;
  origin?: Origin;
  fromJson?: boolean;
  trigger?: Trigger;
  repair?: Repair;
}

/** A binding through which a defect was reached, and the arguments that it takes. */
export interface Route {
  binding: Routine;
  trigger?: Trigger;
  fromJson: boolean;
}

export interface ReachedDefect extends Defect {
  routes: Route[];
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
