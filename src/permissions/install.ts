import type { Settings } from '../config/settings.js';

export function installPermissions(_settings: Settings): void {}
