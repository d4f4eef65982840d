// Says whether one place is under attack. A client can change its input and its address, but not which code is flawed.
import { activeSettings } from '../../../config/active.js';
import { isListening } from '../../../requests/listening.js';

/** A second overrun within this time makes a place hot, and this long without one cools it. */
export const QUIET_MS = 10_000;
/**
 * What is cut short never shows whether it would have finished, so slow honest calls could keep a place hot for ever.
 * After this long it cools, and only an overrun of the whole budget heats it again.
 */
const LONGEST_HEAT_MS = 60_000;

const { uptime } = process;

export const wallMs = (): number => uptime() * 1000;

/** A job has no other clients to protect. */
export const watchesHotSpots = (): boolean => isListening() && activeSettings()?.config.timeouts?.hotSpots !== false;

export class Heat {
  lastOverrunAt = -Infinity;
  /** Infinity while it is not hot. */
  hotSince = Infinity;

  isHot(now: number): boolean {
    return now >= this.hotSince && now - this.lastOverrunAt < QUIET_MS && now - this.hotSince < LONGEST_HEAT_MS;
  }

  /** Notes work that ran for `tookMs`, and then had to be stopped. True if that has made the place hot. */
  noteOverrun(now: number, tookMs: number): boolean {
    const wasHot = this.isHot(now);
    const isRepeat = now - tookMs - this.lastOverrunAt < QUIET_MS;
    this.lastOverrunAt = now;
    if (wasHot) return false;
    this.hotSince = isRepeat ? now : Infinity;
    return isRepeat;
  }
}
