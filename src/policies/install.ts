import type { Settings } from '../config/settings.js';

export function installPolicies(_settings: Settings): void {}
