import type { Settings } from '../config/settings.js';

export function installPolicies(settings: Settings): void {
  if (!settings.config.policies?.size) return;
  (require('./from-config.js') as typeof import('./from-config.js')).attachPolicies(settings);
}
