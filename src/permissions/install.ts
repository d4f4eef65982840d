import path from 'node:path';
import type { Settings } from '../config/settings.js';

export function installPermissions(settings: Settings): void {
  const { STANCHION_PERMISSION_FLAGS: flags, STANCHION_LEARN: learning } = process.env;
  if (!settings.config.permissions && !flags && !learning) return;
  const { quickRequire } = require('./quick-require.js') as typeof import('./quick-require.js');
  (quickRequire(path.join(__dirname, 'activate.js')) as typeof import('./activate.js')).activatePermissions(settings);
}
