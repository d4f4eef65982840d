import { unguarded } from '../host/intercept.js';

/** The real built-in. `process.getBuiltinModule` would give the view of whichever library is on the stack. */
export const builtinModule: NodeJS.Process['getBuiltinModule'] = unguarded(process.getBuiltinModule);
