// Sends the hot spots that this thread finds to other instances, and adopts theirs. An adopted one is not sent on.
import { realpathSync } from 'node:fs';
import { activeSettings } from '../../config/active.js';
import { guardsMemory } from '../../config/settings.js';
import { Slot } from '../../host/interrupt.js';
import { QUIET_MS } from '../../budgets/time/hot-spots/heat.js';
import { adoptHotSpot, hotSpots, whenPlaceHeats } from '../../budgets/time/hot-spots/spots.js';
import { adoptHotOperation, whenOperationHeats } from '../../budgets/time/hot-spots/tasks.js';
import { runningLimits } from '../../budgets/time/limits.js';
import { origin } from '../origin.js';
import { later, now } from '../schedule.js';
import { type Fields, type HotSpot, amountIn, decodeHotSpot, encodeHotSpot } from './notice.js';

/** Each one is looked for in every long callback, so the fleet may not add them without end. */
const MAX_HOT = 50;

export interface Finding {
  fields: Fields;
  /** When the spot became hot, on this process's clock. */
  at: number;
}

/** A finding travels with its age and not its time, so machines need not agree on the time. */
export const encodeFinding = ({ fields, at }: Finding): Fields => ({ ...fields, origin, age: Math.round(now() - at) });

/** Node names a module by its real path, and a deploy often reaches the project through a link. */
function realFolder(folder: string): string {
  try {
    return realpathSync(folder);
  } catch {
    return folder;
  }
}

function adopt(spot: HotSpot): void {
  if ('operation' in spot) return adoptHotOperation(spot.operation, spot.estimate);
  const limits = runningLimits();
  if (!limits || hotSpots().length >= MAX_HOT) return;
  // Another instance must not bring back a guard that is turned off here.
  const isGuarded = spot.memory ? guardsMemory(activeSettings()!) : limits.native.state[Slot.Budget] < Infinity;
  if (isGuarded) adoptHotSpot(spot.place, spot.memory);
}

class Sharing {
  readonly links: ((finding: Finding) => void)[] = [];

  constructor(private readonly root: string) {
    whenPlaceHeats((place, memory) => this.#note({ place, memory }));
    whenOperationHeats((operation, estimate) => this.#note({ operation, estimate }));
  }

  /** `delayMs` is how long the notice lay in the store. */
  receive(fields: Record<string, unknown>, delayMs = 0): void {
    // After this long the spot may have cooled where it was found.
    const isFresh = amountIn(fields.age ?? 0) + Math.max(0, delayMs) < QUIET_MS;
    const spot = isFresh && fields.origin !== origin ? decodeHotSpot(fields, this.root) : undefined;
    if (spot) adopt(spot);
  }

  /** Runs in the middle of the stalled callback, so it only takes a note. */
  #note(spot: HotSpot): void {
    const at = now();
    later(() => {
      const fields = encodeHotSpot(spot, this.root);
      if (fields) for (const link of this.links) link({ fields, at });
    });
  }
}

let sharing: Sharing | undefined;

/** A cluster and a store use the same one. */
export const startSharing = (root: string): Sharing => (sharing ??= new Sharing(realFolder(root)));
