// Stops a copy that a bundler made. It has no native library beside it, and would not share the preload's budgets.
// The entry point imports this first, since in a bundle other files fail as they load, for reasons that tell nothing.
import { bundledError } from '../bundled-error.js';

// Loaders give each module its file name. Bundlers give it none, though some of them fake `__filename`.
if (typeof module.filename !== 'string') throw bundledError();
