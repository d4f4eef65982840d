import { unguarded } from '../host/wrap.js';

/**
 * The real built-in. `process.getBuiltinModule` would give the view of whichever library is on the stack. Node 21 lacks
 * that function, and a program that imports a policy must still load there under `--mode off`.
 */
export const builtinModule: NodeJS.Process['getBuiltinModule'] = unguarded(process.getBuiltinModule ?? require);
