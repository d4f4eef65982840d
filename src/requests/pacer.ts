// Slows a client that asks again as soon as it has been turned away. A refusal costs nearly as much as a plain request,
// so after the first few each is held for most of a round.
import { runUnder } from './owner.js';

/** A client gets this many refusals at once, and earns one back each round. */
const PROMPT_REFUSALS = 10;
const ROUND_MS = 1000;
const MAX_WAITING = 1024;

/** Multiples of this fall evenly between whole numbers. */
const GOLDEN_RATIO = 0.618_034;

const { setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());

export class Pacer {
  readonly #spent = new Map<unknown, number>();
  #waiting = 0;
  #held = 0;
  #isInRound = false;

  /** Counts a refusal, and says whether it is to be held. It touches no timer, so an interrupt may call it. */
  spend(client: unknown): boolean {
    const spent = Math.min(this.#spent.get(client) ?? 0, PROMPT_REFUSALS) + 1;
    this.#spent.set(client, spent);
    this.#beginRound();
    return spent > PROMPT_REFUSALS;
  }

  /** Calls `send` within a round, or at once if too many are waiting. */
  hold(send: () => void): void {
    if (this.#waiting >= MAX_WAITING) return send();
    this.#waiting++;
    // Clients that were released together would come back together, and the loop would serve nobody else meanwhile.
    const ms = ROUND_MS * (1 - ((this.#held++ * GOLDEN_RATIO) % 1) / 4);
    const release = (): void => (this.#waiting--, send());
    (runUnder(null, setTimeout, undefined, [release, Math.round(ms)]) as NodeJS.Timeout).unref();
  }

  #beginRound(): void {
    if (this.#isInRound) return;
    this.#isInRound = true;
    soon(() => (runUnder(null, setTimeout, undefined, [() => this.#endRound(), ROUND_MS]) as NodeJS.Timeout).unref());
  }

  #endRound(): void {
    this.#isInRound = false;
    for (const [client, spent] of this.#spent) {
      if (spent > 1) this.#spent.set(client, spent - 1);
      else this.#spent.delete(client);
    }
    if (this.#spent.size > 0) this.#beginRound();
  }
}
