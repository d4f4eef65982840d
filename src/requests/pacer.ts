// Slows a client that asks again as soon as it has been turned away. A refusal costs nearly as much as a plain request,
// so after the first few each is held until the end of a round.
import { runUnder } from './owner.js';

/** A client gets this many refusals at once, and earns one back each round. */
const PROMPT_REFUSALS = 10;
const ROUND_MS = 1000;
const MAX_WAITING = 1024;

const { setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());

export class Pacer {
  readonly #spent = new Map<unknown, number>();
  readonly #waiting: (() => void)[] = [];
  #isInRound = false;

  /** Counts a refusal, and says whether it is to be held. It touches no timer, so an interrupt may call it. */
  spend(client: unknown): boolean {
    const spent = Math.min(this.#spent.get(client) ?? 0, PROMPT_REFUSALS) + 1;
    this.#spent.set(client, spent);
    this.#beginRound();
    return spent > PROMPT_REFUSALS;
  }

  /** Calls `send` at the end of this round, or at once if too many are waiting. */
  hold(send: () => void): void {
    if (this.#waiting.length >= MAX_WAITING) return send();
    this.#waiting.push(send);
    this.#beginRound();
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
    for (const send of this.#waiting.splice(0)) send();
  }
}
