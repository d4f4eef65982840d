export type Kind = 'crash' | 'type' | 'memory';

export interface Rule {
  kind: Kind;
  summary: string;
}

export const RULES = {
  'hard-check': { kind: 'crash', summary: 'A value from JavaScript decides a CHECK, an assert or an abort' },
  'assert-on-status': { kind: 'crash', summary: 'An assert on a Node-API status that JavaScript can make fail' },
  'unchecked-conversion': { kind: 'crash', summary: 'The result of a call that can throw is used without a check' },
  'unchecked-cast': { kind: 'type', summary: 'A value is used as a type that nothing has checked' },
  'unchecked-unwrap': { kind: 'type', summary: 'An argument is unwrapped without a check of its class' },
  'ignored-status': { kind: 'memory', summary: "A Node-API call's output is used although the call may have failed" },
  'numeric-range': { kind: 'memory', summary: 'A number from JavaScript is a size or an index without bounds' },
  'stale-pointer': { kind: 'memory', summary: "A buffer's address is used after JavaScript had the chance to free it" },
  'buffer-escapes-to-worker': {
    kind: 'memory',
    summary: "A buffer's address goes to a worker and nothing keeps the buffer",
  },
  'throw-without-return': { kind: 'crash', summary: 'The function carries on after it throws a JavaScript error' },
  'pending-exception': { kind: 'crash', summary: 'The function carries on after JavaScript may have thrown' },
  'risky-build-flag': { kind: 'crash', summary: 'A build setting turns errors into aborts or removes a defence' },
} as const satisfies Record<string, Rule>;

export type RuleName = keyof typeof RULES;

/** An error ends the process or corrupts memory for some call. A warning may, depending on code the checker cannot see. */
export type Severity = 'error' | 'warning';
