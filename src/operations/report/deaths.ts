// Gathers the processes that died, and ties them to the leaks that they reported before.
import { culpritOf } from '../../identity/culprit.js';
import { maskMessage } from '../secrets.js';
import { type Fields, amountOf, textOf } from './fields.js';
import { Tally } from './tally.js';

const MAX_KEPT = 2000;
/** A leak is reported just short of the limit, so an end that comes much later has another cause. */
const LEAK_TO_DEATH_MS = 3_600_000;

export interface Moment {
  pid: number;
  time: number;
}

interface Death extends Moment {
  cells: string[];
}

const follows = (death: Moment, leak: Moment): boolean =>
  death.pid === leak.pid && death.time >= leak.time && death.time - leak.time <= LEAK_TO_DEATH_MS;

/** Logs may be read in any order, so the latest are picked by their time. */
function keepLatest<Item extends Moment>(items: Item[], item: Item): void {
  if (Number.isNaN(item.time) || items.push(item) < 2 * MAX_KEPT) return;
  items.sort((a, b) => b.time - a.time).length = MAX_KEPT;
}

export class Deaths {
  /** By what the log says of the cause, and the line of code. */
  readonly causes = new Tally();
  readonly #deaths: Death[] = [];
  readonly #leaks: Moment[] = [];

  add(event: Fields, time: number, count: number, fallback: string): void {
    const cells = [maskMessage(textOf(event.message)) || fallback, textOf(event.location ?? culpritOf(event.stack))];
    this.causes.add(cells, count);
    keepLatest(this.#deaths, { pid: amountOf(event.pid), time, cells });
  }

  noteLeak(event: Fields, time: number): void {
    keepLatest(this.#leaks, { pid: amountOf(event.pid), time });
  }

  /** The latest death in one row of `causes`. */
  latest([cause, line]: string[]): (Moment & { followsLeak: boolean }) | undefined {
    const alike = this.#deaths.filter(({ cells }) => cells[0] === cause && cells[1] === line);
    const death = alike.sort((a, b) => b.time - a.time)[0];
    return death && { ...death, followsLeak: this.#leaks.some((leak) => follows(death, leak)) };
  }

  /** The latest leak after which its process logged no end. SIGKILL leaves no other trace. */
  latestOpenLeak(): Moment | undefined {
    const leaks = this.#leaks.sort((a, b) => b.time - a.time);
    return leaks.find((leak) => !this.#deaths.some((death) => follows(death, leak)));
  }
}
