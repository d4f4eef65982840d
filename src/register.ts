import { exitOnUserError } from './cli/user-error.js';
import { activeSettings } from './config/active.js';
import { readSettings } from './config/settings.js';
import { protect } from './protect.js';
import { optInToCallbackTimeouts } from './timeouts/install.js';

try {
  const settings = activeSettings() ?? readSettings();
  protect(settings);
  // A Worker opts in by importing this file itself. Inheriting the flag that loads it is not a choice.
  if (!module.isPreloading && !process.env.NODE_OPTIONS?.includes('stanchion')) optInToCallbackTimeouts(settings);
} catch (error) {
  exitOnUserError(error);
}
