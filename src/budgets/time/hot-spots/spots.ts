// Keeps the table of hot spots. A stall that takes a whole budget is an outage if it comes every second, and an
// attacker can change address but cannot change which code is flawed. So a line that has had to be stopped twice in a
// short time becomes hot, and code that is found there is cut short within milliseconds (see cut.ts).
//
// That can hit an honest call to the same code. So each spot's limit is the longest that is safe: it leaves room for
// the times that honest calls have been seen to take, and is looser the rarer the attack is.
import { activeSettings } from '../../../config/active.js';
import { culpritOf } from '../../../identity/culprit.js';
import { Slot, interrupt } from '../../../host/interrupt.js';
import { packageOfScript } from '../../../identity/packages.js';
import type { MemoryFacts } from '../../../kernel/errors.js';
import { publish } from '../../../kernel/events.js';
import { runUnder } from '../../../requests/owner.js';
import { isProgram } from '../../../host/native.js';
import type { Frame, Stack } from '../frames.js';
import { Heat, QUIET_MS, turningMs, watchesHotSpots } from './heat.js';
import { usualMs, whenSightedCallbackFinishes } from './usual-times.js';

/** A regexp, a loop or an allocation: the line that the error came from. */
export interface Place {
  file: string;
  line: number;
  /** The function, as frames.ts names it. */
  name: string;
  /** Whether the error came at a checkpoint, so that the slow code is what follows it and not this line alone. */
  isCheckpoint: boolean;
}

/** V8 does not say where a function ends, and the anonymous ones of a file all have one name. */
const LINES_IN_ANONYMOUS_LOOP = 40;

/** Whether the code of this frame is at work in the place. */
export function isAt(place: Place, { name, line }: Frame): boolean {
  if (name !== place.name) return false;
  if (!place.isCheckpoint) return line === place.line;
  return name !== `${place.file} ` || (line >= place.line && line < place.line + LINES_IN_ANONYMOUS_LOOP);
}

/** While any place is hot, a callback is looked at once it has run for this long. */
export const FIRST_LOOK_MS = 1;
const MAX_PLACES = 200;
/** The share of the event loop's time that one place's attack may take, before the cost of failing its requests. */
const ATTACK_SHARE = 0.05;
const HONEST_MULTIPLE = 2;
/** The limit starts here and halves this often, so that honest calls which were never sampled can show themselves. */
const TIGHTENING_FROM_MS = 32;
const HALVING_MS = 160;
const SWEEP_MS = 1000;

const { setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());

export class Spot {
  readonly heat = new Heat();
  /** The time that honest calls are left. */
  honestMs = 0;
  cuts = 0;
  /** The largest budget that has been overrun here. */
  budgetMs = 0;
  /** Set where it was memory that ran out. */
  memory: (MemoryFacts & { kind: string }) | undefined;

  constructor(readonly place: Place) {}

  #tighteningMs(now: number): number {
    return TIGHTENING_FROM_MS / 2 ** Math.floor((now - this.heat.hotSince) / HALVING_MS);
  }

  /** How long code may run here. The rarer the attack, the longer, so that nothing is cut that need not be. */
  limitMs(now: number): number {
    const affordableMs = (now - this.heat.lastOverrunAt) * ATTACK_SHARE;
    return Math.max(FIRST_LOOK_MS, this.honestMs, this.#tighteningMs(now), affordableMs);
  }

  /** A call that finishes can stop the tightening. It cannot undo it, or an attacker could raise the limit in steps. */
  noteFinished(ms: number, now: number): void {
    this.honestMs = Math.max(this.honestMs, Math.min(ms * HONEST_MULTIPLE, this.#tighteningMs(now)));
  }
}

const spots = new Map<string, Spot>();
let hot: Spot[] = [];

export const hotSpots = (): readonly Spot[] => hot;

export const innermostOfProgram = ({ frames }: Stack): Frame | undefined => frames.find(({ file }) => isProgram(file));

function spotAt(place: Place): Spot {
  const key = `${place.name} ${place.line}`;
  const spot = spots.get(key) ?? new Spot(place);
  spots.delete(key);
  spots.set(key, spot);
  if (spots.size > MAX_PLACES) spots.delete(spots.keys().next().value!);
  return spot;
}

function announce(spot: Spot, state: 'hot' | 'cooled', message: string, more: object): void {
  const { file, line } = spot.place;
  const location = culpritOf(`  at ${file}:${line}`) ?? `generated code:${line}`;
  const facts = { state, kind: spot.memory ? 'memory' : 'callback', location, package: packageOfScript(file) };
  publish('hot-spot', { message: `${location} ${message}`, ...facts, enforced: isEnforcing(), ...more });
}

const isEnforcing = (): boolean => activeSettings()!.mode === 'enforce';

function sweep(): void {
  const now = turningMs();
  const isStillHot = (spot: Spot): boolean =>
    spot.heat.isHot(now) && spots.get(`${spot.place.name} ${spot.place.line}`) === spot;
  for (const spot of hot.filter((each) => !isStillHot(each))) {
    announce(spot, 'cooled', `has its whole budget again, after ${spot.cuts} calls were cut short`, {
      cuts: spot.cuts,
    });
  }
  hot = hot.filter(isStillHot);
  if (hot.length > 0) sweepLater();
  else interrupt().state[Slot.LookAfter] = Infinity;
}

function sweepLater(): void {
  (runUnder(null, setTimeout, undefined, [sweep, SWEEP_MS]) as NodeJS.Timeout).unref();
}

let onHot: ((place: Place, memory: Spot['memory']) => void) | undefined;

/** Tells `listener` of each place that this thread finds hot. */
export function whenPlaceHeats(listener: typeof onHot): void {
  onHot = listener;
}

function heatUp(spot: Spot, isRemote: boolean): void {
  spot.honestMs = usualMs((frame) => isAt(spot.place, frame)) * HONEST_MULTIPLE;
  if (hot.includes(spot)) return;
  spot.cuts = 0;
  if (hot.length === 0) soon(sweepLater);
  hot = [...hot, spot];
  if (isEnforcing()) {
    interrupt().stopSampling();
    interrupt().state[Slot.LookAfter] = FIRST_LOOK_MS;
  }
  const limitMs = Math.round(Math.max(FIRST_LOOK_MS, spot.honestMs));
  const why = isRemote ? 'is under attack on another instance' : 'keeps running over';
  const message = `${why}, and is cut short after as little as ${limitMs} ms until it has been quiet for ${QUIET_MS / 1000} s`;
  announce(spot, 'hot', message, { limitMs, ...(isRemote && { remote: true }) });
}

export interface Stopped {
  stack: Stack;
  isCheckpoint: boolean;
  tookMs: number;
  budgetMs: number;
  memory: Spot['memory'];
}

/** Notes that the code on this stack has had to be stopped. */
export function noteOverrunAt({ stack, isCheckpoint, tookMs, budgetMs, memory }: Stopped): void {
  const frame = watchesHotSpots() ? innermostOfProgram(stack) : undefined;
  if (!frame) return;
  const spot = spotAt({ file: frame.file, line: frame.line, name: frame.name, isCheckpoint });
  const { place } = spot;
  spot.memory = memory;
  spot.budgetMs = Math.max(spot.budgetMs, budgetMs);
  if (!spot.heat.noteOverrun(turningMs(), tookMs)) return;
  heatUp(spot, false);
  onHot?.(place, memory);
}

export function noteCut(spot: Spot): void {
  spot.cuts++;
  spot.heat.noteCut(turningMs());
}

/** Makes a place hot that another instance has found so. */
export function adoptHotSpot(place: Place, memory: Spot['memory']): void {
  const spot = spotAt(place);
  if (!watchesHotSpots() || spot.heat.isHot(turningMs())) return;
  spot.memory = memory;
  spot.heat.lastOverrunAt = spot.heat.hotSince = turningMs();
  heatUp(spot, true);
}

whenSightedCallbackFinishes((frames, ms) => {
  for (const spot of hot) if (frames.some((frame) => isAt(spot.place, frame))) spot.noteFinished(ms, turningMs());
});
