// Every rule, with the words that the reports use for it.
export type Kind = 'crash' | 'type' | 'memory';

export interface Rule {
  kind: Kind;
  summary: string;
  /** What goes wrong, for a reader who has only the alert. */
  explanation: string;
  remedy: string;
  /** On the scale of CVSS, by which GitHub ranks alerts. An abort on request scores 7.5. */
  score: number;
}

export const RULES = {
  'hard-check': {
    kind: 'crash',
    summary: 'A value from JavaScript decides a CHECK, an assert or an abort',
    explanation:
      'A failed CHECK or assert ends the whole process, and no try in JavaScript catches it. node-gyp leaves assert on in release builds.',
    remedy: 'Test the same condition with an if, throw a TypeError and return.',
    score: 7.5,
  },
  'assert-on-status': {
    kind: 'crash',
    summary: 'An assert on a Node-API status that JavaScript can make fail',
    explanation:
      'Node-API reports an argument of the wrong type through its status. An assert on that status turns the mistake into an abort.',
    remedy: 'Throw a TypeError and return unless the status is napi_ok.',
    score: 7.5,
  },
  'unchecked-conversion': {
    kind: 'crash',
    summary: 'The result of a call that can throw is used without a check',
    explanation:
      'A conversion, a property access or a call can run JavaScript that throws, and then has no result. Unwrapping or using the missing result ends the process.',
    remedy: 'Return early if the result is empty. The exception is already pending.',
    score: 7.5,
  },
  'unchecked-cast': {
    kind: 'type',
    summary: 'A value is used as a type that nothing has checked',
    explanation:
      'A cast of a handle checks nothing. A value of another type is read as this one, which gives garbage or crashes the process.',
    remedy: 'Test the type first, and throw a TypeError and return if it is wrong.',
    score: 7.5,
  },
  'unchecked-unwrap': {
    kind: 'type',
    summary: 'An argument is unwrapped without a check of its class',
    explanation:
      'Unwrapping trusts that the object is of the expected native class. Any other object gives a null pointer, an abort or the memory of another class.',
    remedy: "Check the object with its FunctionTemplate's HasInstance, or with a type tag. instanceof is not enough.",
    score: 7.5,
  },
  'ignored-status': {
    kind: 'memory',
    summary: "A Node-API call's output is used although the call may have failed",
    explanation:
      'A Node-API call that fails leaves its outputs as they were. An unset length or pointer then leads to memory that the addon does not own.',
    remedy: 'Throw a TypeError and return unless the status is napi_ok.',
    score: 8.1,
  },
  'numeric-range': {
    kind: 'memory',
    summary: 'A number from JavaScript is a size, an index or a count of steps without bounds',
    explanation:
      'JavaScript chooses how far the addon reads or writes, so it can disclose or overwrite other memory of the process.',
    remedy: 'Throw a RangeError and return unless the number lies within the memory that it refers to.',
    score: 8.8,
  },
  'stale-pointer': {
    kind: 'memory',
    summary: "A buffer's address is used after JavaScript had the chance to free it",
    explanation:
      'A getter, a conversion or a callback can shrink or detach a buffer. An address that was taken earlier then points to freed memory.',
    remedy: 'Convert and read every other value first, and take the address and the length last.',
    score: 7,
  },
  'buffer-escapes-to-worker': {
    kind: 'memory',
    summary: "A buffer's address goes to a worker and nothing keeps the buffer",
    explanation:
      'The garbage collector can free the buffer once the call returns, while the worker still reads or writes it.',
    remedy: 'Copy the bytes, or store a strong reference to the buffer in the worker.',
    score: 6.5,
  },
  'throw-without-return': {
    kind: 'crash',
    summary: 'The function carries on after it throws a JavaScript error',
    explanation:
      'A throw only records the error. The C++ code after it runs with the input or state that was refused, and many API calls fail while the error is pending.',
    remedy: 'Return after the throw.',
    score: 6.5,
  },
  'pending-exception': {
    kind: 'crash',
    summary: 'The function carries on after JavaScript may have thrown',
    explanation:
      'A setter or a conversion can throw. A function that does not look goes on with made-up values, and its later calls into JavaScript fail.',
    remedy: 'Check the result and return early.',
    score: 5.3,
  },
  'risky-build-flag': {
    kind: 'crash',
    summary: 'A build setting turns errors into aborts or removes a defence',
    explanation: 'The setting makes a mistake in the addon or in its caller do more harm than it otherwise would.',
    remedy: 'Remove the setting from the build file.',
    score: 3.7,
  },
  'zero-divisor': {
    kind: 'crash',
    summary: 'A number from JavaScript is an integer divisor and can be 0',
    explanation: 'An integer division or remainder by zero raises SIGFPE on x86, which ends the process.',
    remedy: 'Throw a RangeError and return if the number is 0.',
    score: 7.5,
  },
  'oversized-result': {
    kind: 'crash',
    summary: "A result can outgrow V8's limit for a string, and is unwrapped without a check",
    explanation:
      'V8 makes no string of more than about 512 MB. Code that repeats or expands its input can get there from a small one, and ToLocalChecked then aborts.',
    remedy: 'Throw a RangeError and return if the new string is empty.',
    score: 5.9,
  },
  'throw-at-termination': {
    kind: 'crash',
    summary: 'A throw in a Worker that is being terminated aborts the process',
    explanation:
      'Nothing can be thrown once worker.terminate() has been called. node-addon-api treats the failed throw as fatal, for the main thread too.',
    remedy: 'Add NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS to the defines in binding.gyp.',
    score: 3.7,
  },
} as const satisfies Record<string, Rule>;

export type RuleName = keyof typeof RULES;

/** An error ends the process or corrupts memory for some call. A warning may, depending on code the checker cannot see. */
export type Severity = 'error' | 'warning';
