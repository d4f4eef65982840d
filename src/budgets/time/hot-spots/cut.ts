// Gives code that is found at a hot spot a limit of milliseconds. The limit runs from when that request was first seen
// there, and its error may be thrown nowhere else.
import { MemoryError, type Overrun, TimeoutError } from '../../../kernel/errors.js';
import type { Owner } from '../../../kernel/events.js';
import { captureStackTrace } from '../../../kernel/primordials.js';
import { ownerOfThisTurn } from '../../../requests/owner.js';
import { slowRepeatedFailures } from '../../../requests/slowing.js';
import { defaultBudget } from '../budget-rule.js';
import type { Stack } from '../frames.js';
import { Limit, type Limits } from '../limits.js';
import { turningMs } from './heat.js';
import { FIRST_LOOK_MS, type Spot, hotSpots, innermostOfProgram, isAt, noteCut } from './spots.js';
import { noteSighting } from './usual-times.js';

/** Once its time is up, code must be seen at the very place for this long. */
const WINDOW_MS = 0.5;
/** A long callback that is elsewhere is looked at again after this share of its time so far. */
const LOOK_AGAIN_SHARE = 1 / 4;

export class Cut extends Limit {
  constructor(
    readonly spot: Spot,
    owner: Owner | undefined,
    start: number,
    budgetMs: number,
  ) {
    super('hot-spot', start, budgetMs);
    this.owner = owner;
  }

  override get windowMs(): number {
    return WINDOW_MS;
  }

  override get sightingsInWindow(): number {
    return 2;
  }

  override allowsErrorAt(stack: Stack): boolean {
    const frame = innermostOfProgram(stack);
    return frame?.name === this.spot.place.name && frame.line === this.spot.place.line;
  }
}

function createCut(limits: Limits, spot: Spot, owner: Owner | undefined, now: number): Cut {
  const cut = new Cut(spot, owner, now - FIRST_LOOK_MS, spot.limitMs(turningMs()));
  const { memory } = spot;
  function createError(caller: Function): Overrun {
    const what = `callback was cut short after ${Math.round(cut.budgetMs)} ms, in code that keeps running`;
    const facts = {
      kind: 'callback',
      budgetMs: Math.round(cut.budgetMs),
      elapsedMs: limits.native.now() - cut.start,
    } as const;
    const error = memory
      ? new MemoryError(memory, `${what} out of memory`)
      : new TimeoutError(facts, `${what} over its budget`);
    captureStackTrace(error, caller);
    noteCut(spot);
    if (owner) slowRepeatedFailures(owner);
    // Whatever comes back to the place starts afresh.
    limits.ambient.cut = undefined;
    limits.ambient.lookAt = limits.native.now() + FIRST_LOOK_MS;
    return error;
  }
  cut.cause = { createError, facts: { hotSpot: true, ...(memory && { kind: memory.kind }) } };
  return cut;
}

/** Call it in each review that finds no other limit expired. Gives the limit of a hot spot, if that has. */
export function expiredCut(limits: Limits, readStack: () => Stack): Limit | undefined {
  const { ambient, native } = limits;
  const now = native.now();
  if (now < ambient.lookAt) return undefined;
  const owner = ownerOfThisTurn();
  let cut = ambient.cut?.owner === owner ? (ambient.cut as Cut | undefined) : undefined;
  // The stall's own samples tell whether the code is still there.
  if (cut?.stall?.frames.some((frame) => isAt(cut!.spot.place, frame))) return cut;
  const stack = readStack();
  noteSighting(ambient, stack);
  const time = turningMs();
  // A route or package that was given a longer budget keeps it, until code has overrun that one here too.
  const applies = ({ heat, budgetMs }: Spot): boolean =>
    heat.isHot(time) && ambient.budgetMs <= Math.max(budgetMs, defaultBudget());
  const spot = hotSpots().find((each) => applies(each) && stack.frames.some((frame) => isAt(each.place, frame)));
  if (cut?.spot !== spot) cut = spot && createCut(limits, spot, owner, now);
  ambient.cut = cut;
  if (cut && cut.deadline <= now) return cut;
  ambient.lookAt = cut?.deadline ?? now + Math.max(FIRST_LOOK_MS, (now - ambient.start) * LOOK_AGAIN_SHARE);
  limits.publish();
  return undefined;
}
