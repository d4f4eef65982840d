// Learns how long the callbacks that finish take at each line of each function, so that a hot spot leaves honest calls their time.
// It sees only callbacks of a millisecond or more that the watchdog happens to sample, so it costs others nothing.
import { Slot, interrupt } from '../../../host/interrupt.js';
import { isProgram } from '../../../host/native.js';
import type { Frame, Stack } from '../frames.js';
import type { Limit } from '../limits.js';

const MAX_LINES = 4000;
const KEPT_TIMES = 8;
const INNERMOST_FRAMES = 12;
/** A time counts once another has come this close to it. An attacker who tries ever longer inputs repeats none. */
const SIMILAR = 1.5;

/** The longest times at each line, longest first. The line that was seen last comes last. */
const times = new Map<string, { frame: Frame; longest: number[] }>();
let sighted: { limit: Limit; serial: number; frames: Map<string, Frame> } | undefined;
let onFinished: ((frames: Frame[], ms: number) => void) | undefined;

const longestFirst = (a: number, b: number): number => b - a;

export function whenSightedCallbackFinishes(listener: typeof onFinished): void {
  onFinished = listener;
}

/** The addon times the callback that was sighted last. That is read once another is running. */
export function recordFinishedCallback(): void {
  const { state } = interrupt();
  if (!sighted || sighted.serial === state[Slot.Serial]) return;
  const { limit, frames } = sighted;
  const ms = state[Slot.SightedMs];
  sighted = undefined;
  if (limit.ownersStoppedInCallback !== undefined || limit.stops > 0 || ms >= limit.budgetMs) return;
  for (const [key, frame] of frames) {
    const longest = [...(times.get(key)?.longest ?? []), ms].sort(longestFirst).slice(0, KEPT_TIMES);
    times.delete(key);
    times.set(key, { frame, longest });
    if (times.size > MAX_LINES) times.delete(times.keys().next().value!);
  }
  onFinished?.([...frames.values()], ms);
}

/** Notes the lines at which the running callback has been found. */
export function noteSighting(limit: Limit, { frames }: Stack): void {
  const { state } = interrupt();
  recordFinishedCallback();
  sighted ??= { limit, serial: state[Slot.Serial], frames: new Map() };
  state[Slot.Sighted] = 1;
  for (const frame of frames.slice(0, INNERMOST_FRAMES)) {
    if (isProgram(frame.file)) sighted.frames.set(`${frame.name} ${frame.line}`, frame);
  }
}

/** The longest that callbacks have been taking which were found where `isThere` says, or 0. */
export function usualMs(isThere: (frame: Frame) => boolean): number {
  recordFinishedCallback();
  // One callback may have been seen at several lines, and counts once.
  const all = new Set([...times.values()].flatMap(({ frame, longest }) => (isThere(frame) ? longest : [])));
  return [...all].sort(longestFirst).find((ms, index, sorted) => (sorted[index + 1] ?? 0) * SIMILAR >= ms) ?? 0;
}
