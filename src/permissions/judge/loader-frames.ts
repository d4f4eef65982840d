// Reads from the stack who asked for a module, and who handled its text on the way. The parent that a `require` names
// proves nothing, since any code can reach `require.main`. The price of using the stack is that this file must know the
// names of the functions in Node's loader.
import type { AnyFunction } from '../../kernel/primordials.js';
import type { CallStack } from './call-stack.js';
import type { Principal } from './principals.js';

// Each of these is tested against a frame of Node's, written as its script and its function.
/** It runs a module's code. Whoever required that module has no part in what the code does. */
const EVALUATES = /^node:internal\/modules\/(cjs\/loader .*_compile$|esm\/module_job |esm\/translators loadCJSModule$)/;
/** It passes on the request of its own caller, as the `require` of each module does. */
const RELAYS =
  /^node:internal\/modules\/(helpers |run_main |esm\/translators requireFn$|cjs\/loader .*_preloadModules$)/;
/** It loads a CommonJS file for an `import`, which was judged as it was resolved. */
const IMPORTS = /^node:internal\/modules\/esm\/translators /;
const STARTS_PROGRAM = /^node:internal\/(main\/|process\/pre_execution)/;
const CALLS_HANDLER = /^node:internal\/modules\/cjs\/loader (.*\.)?load$/;

export interface Requester {
  /** `node` for an entry, a preload or an import. Absent if the stack holds no `require`, or none with a caller. */
  asker: Principal | 'node' | undefined;
  /** The code between that `require` and the loader, innermost first. With no `require`, the loader's callers. */
  between: Principal[];
  hasRequire: boolean;
}

export function findRequester(stack: CallStack, above: AnyFunction): Requester {
  const found: Requester = { asker: undefined, between: [], hasRequire: false };
  stack.walk(above, (frame) => {
    if (typeof frame !== 'string') {
      if (found.hasRequire) found.asker = frame;
      else found.between.push(frame);
    } else if (EVALUATES.test(frame)) return true;
    else if (RELAYS.test(frame)) found.hasRequire = true;
    else if ((found.hasRequire ? STARTS_PROGRAM : IMPORTS).test(frame)) found.asker = 'node';
    return found.asker;
  });
  return found;
}

/** The code that has run since Node chose a handler for the file that is loading, or since a module began to run. */
export function callersInLoad(stack: CallStack, above: AnyFunction): Principal[] {
  const callers = new Set<Principal>();
  stack.walk(above, (frame) =>
    typeof frame === 'string'
      ? CALLS_HANDLER.test(frame) || EVALUATES.test(frame) || undefined
      : void callers.add(frame),
  );
  return [...callers];
}
