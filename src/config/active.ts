import type { Settings } from './settings.js';

let active: Settings | undefined;

/** The settings that the preload applied to this thread, or undefined when Stanchion is used only as a library. */
export function activeSettings(): Settings | undefined {
  return active;
}

export function activate(settings: Settings): void {
  active = settings;
}
