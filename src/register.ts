import { exitOnUserError } from './cli/user-error.js';
import { readSettings } from './config/settings.js';
import { protect } from './protect.js';

try {
  protect(readSettings());
} catch (error) {
  exitOnUserError(error);
}
