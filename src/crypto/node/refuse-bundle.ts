// Stops a copy that a bundler made. It has no native library beside it, and would not share the preload's budgets.
// The entry point imports this first, since in a bundle other files fail as they load, for reasons that tell nothing.
import { bundledError } from '../bundled-error.js';

/**
 * Loaders give each module its file name. Bundlers give it none, though some of them fake `__filename`.
 * It is exported because Rollup's CommonJS plugin breaks this file if it exports nothing.
 */
export const isBundled = typeof module.filename !== 'string';

if (isBundled) throw bundledError();
