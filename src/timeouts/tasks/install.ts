import type { Settings } from '../../config/settings.js';

export function installTaskTimeouts(_settings: Settings): void {}
