// Gathers the hot spots, and the calls that were cut short at them.
import { formatCount } from './budget-advice.js';
import { type Fields, textOf } from './fields.js';
import { sourceLine } from './source-line.js';
import { type Row, Tally } from './tally.js';

const MAX_PLACES = 2000;

export class HotSpots {
  /** Counts the times that each place became hot. */
  readonly heated = new Tally();
  readonly #cuts = new Map<string, number>();
  /** The code is shown only for these, since whoever can write to the store chooses the others. */
  readonly #seenHere = new Set<string>();

  add(event: Fields, count: number, fallback: string): void {
    if (event.state !== 'hot') return;
    const place = textOf(event.location ?? event.operation) || fallback;
    this.heated.add([place, textOf(event.package), textOf(event.kind)], count);
    if (event.remote !== true && this.#seenHere.size < MAX_PLACES) this.#seenHere.add(place);
  }

  noteCut(place: string, count: number): void {
    if (this.#cuts.size >= MAX_PLACES && !this.#cuts.has(place)) return;
    this.#cuts.set(place, (this.#cuts.get(place) ?? 0) + count);
  }

  cutsAt(place: string): number {
    return this.#cuts.get(place) ?? 0;
  }

  /** Adds to a row of `heated` how many calls were cut short there, and the code. */
  detailed({ cells, count }: Row): Row {
    const place = cells[0]!;
    const cuts = this.cutsAt(place);
    const code = cuts > 0 || this.#seenHere.has(place) ? sourceLine(place) : '';
    return { cells: [...cells, `${formatCount(cuts)} cut short`, code], count };
  }
}
