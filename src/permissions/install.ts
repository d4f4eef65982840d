import type { Settings } from '../config/settings.js';

export function installPermissions(settings: Settings): void {
  const { STANCHION_PERMISSION_FLAGS: flags, STANCHION_LEARN: learning } = process.env;
  if (!settings.config.permissions && !flags && !learning) return;
  (require('./activate.js') as typeof import('./activate.js')).activatePermissions(settings);
}
