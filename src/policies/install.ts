import type { Settings } from '../config/settings.js';
import { wrapTypeTests } from './membrane/type-tests.js';

export function installPolicies(settings: Settings): void {
  wrapTypeTests();
  if (!settings.config.policies?.size) return;
  (require('./from-config.js') as typeof import('./from-config.js')).attachPolicies(settings);
}
