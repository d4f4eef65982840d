// Says whether one place is under attack. A client can change its input and its address, but not which code is flawed.
import { activeSettings } from '../../../config/active.js';
import { runUnder } from '../../../requests/owner.js';
import { isListening } from '../../../requests/listening.js';

/** A second overrun within this time makes a place hot, and this long without one cools it. */
export const QUIET_MS = 10_000;
/**
 * What is cut short never shows whether it would have finished, so slow honest calls could keep a place hot for ever.
 * After this long it cools, and only an overrun of the whole budget heats it again.
 */
const LONGEST_HEAT_MS = 60_000;

const TICK_MS = 250;

const { uptime } = process;
const { setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());
/** When the next tick is due, by `uptime`. The clock ticks only while some place has had an overrun lately. */
let tickDueAt = Infinity;
let ticksUntil = 0;
let stalledMs = 0;

/**
 * The time for which the loop has been turning. A stall elsewhere is no quiet: by the wall clock, attacks on a few places
 * could take turns, each letting the others cool, and every request would get a whole budget.
 */
export const turningMs = (): number => Math.min(uptime() * 1000, tickDueAt) - stalledMs;

function planTick(): void {
  (runUnder(null, setTimeout, undefined, [tick, TICK_MS]) as NodeJS.Timeout).unref();
}

function tick(): void {
  const now = uptime() * 1000;
  stalledMs += Math.max(now - tickDueAt, 0);
  tickDueAt = now - stalledMs < ticksUntil ? now + TICK_MS : Infinity;
  if (tickDueAt < Infinity) planTick();
}

/** An interrupt may have stopped Node in the middle of changing its timers, so they are touched from a microtask. */
function keepTicking(until: number): void {
  ticksUntil = until;
  if (tickDueAt < Infinity) return;
  tickDueAt = uptime() * 1000 + TICK_MS;
  soon(planTick);
}

/** A job has no other clients to protect. */
export const watchesHotSpots = (): boolean => isListening() && activeSettings()?.config.timeouts?.hotSpots !== false;

export class Heat {
  lastOverrunAt = -Infinity;
  /** Infinity while it is not hot. */
  hotSince = Infinity;

  isHot(now: number): boolean {
    return now >= this.hotSince && now - this.lastOverrunAt < QUIET_MS && now - this.hotSince < LONGEST_HEAT_MS;
  }

  noteCut(now: number): void {
    this.lastOverrunAt = now;
    keepTicking(now + QUIET_MS);
  }

  /** Notes work that ran for `tookMs`, and then had to be stopped. True if that has made the place hot. */
  noteOverrun(now: number, tookMs: number): boolean {
    const wasHot = this.isHot(now);
    const isRepeat = now - tookMs - this.lastOverrunAt < QUIET_MS;
    this.noteCut(now);
    if (wasHot) return false;
    this.hotSince = isRepeat ? now : Infinity;
    return isRepeat;
  }
}
