import type { Settings } from '../config/settings.js';
import { installRequestHooks } from './requests.js';

export function installCallbackTimeouts(_settings: Settings): void {
  installRequestHooks();
}
