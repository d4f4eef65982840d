// Learns how long the callbacks that finish take in each function, so that a hot spot leaves honest calls their time.
// It sees only callbacks of a millisecond or more that the watchdog happens to sample, so it costs others nothing.
import { Slot, interrupt } from '../../host/interrupt.js';
import { isProgram } from '../../host/native.js';
import type { Stack } from '../frames.js';
import type { Limit } from '../limits.js';

const MAX_FUNCTIONS = 2000;
const KEPT_TIMES = 8;
const INNERMOST_FRAMES = 12;
/** A time counts once another has come this close to it. An attacker who tries ever longer inputs repeats none. */
const SIMILAR = 1.5;

/** The longest times of each function, longest first. The function that was seen last comes last. */
const times = new Map<string, number[]>();
let sighted: { limit: Limit; serial: number; names: Set<string> } | undefined;
let onFinished: ((names: Set<string>, ms: number) => void) | undefined;

export function whenSightedCallbackFinishes(listener: typeof onFinished): void {
  onFinished = listener;
}

/** The addon times the callback that was sighted last. That is read once another is running. */
export function recordFinishedCallback(): void {
  const { state } = interrupt();
  if (!sighted || sighted.serial === state[Slot.Serial]) return;
  const { limit, names } = sighted;
  const ms = state[Slot.SightedMs];
  sighted = undefined;
  if (limit.stoppedOwners !== undefined || limit.strikes > 0 || ms >= limit.budgetMs) return;
  for (const name of names) {
    const longest = [...(times.get(name) ?? []), ms].sort((a, b) => b - a).slice(0, KEPT_TIMES);
    times.delete(name);
    times.set(name, longest);
    if (times.size > MAX_FUNCTIONS) times.delete(times.keys().next().value!);
  }
  onFinished?.(names, ms);
}

/** Notes the functions in which the running callback has been found. */
export function noteSighting(limit: Limit, { frames }: Stack): void {
  const { state } = interrupt();
  recordFinishedCallback();
  sighted ??= { limit, serial: state[Slot.Serial], names: new Set() };
  state[Slot.Sighted] = 1;
  for (const { file, name } of frames.slice(0, INNERMOST_FRAMES)) if (isProgram(file)) sighted.names.add(name);
}

/** The longest that callbacks in this function have been taking, or 0. */
export function usualMs(name: string): number {
  recordFinishedCallback();
  return times.get(name)?.find((ms, index, all) => (all[index + 1] ?? 0) * SIMILAR >= ms) ?? 0;
}
