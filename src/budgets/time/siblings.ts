// Gives a clock each to continuations that merely run one after the other, where no hook announces them: under the
// lazy watchdog, and for any `await` that came before the hooks. A sample leaves a mark in the running continuation's
// context, which only it and those that it queues can see. A later sample that finds no mark has met another.
import { type ContinuationLocal, continuationLocal, nodeCarriesLocals } from '../../host/continuation-local.js';
import { Slot } from '../../host/interrupt.js';
import { followedChains, trackContinuationsForNow } from './continuations.js';
import type { Limit, Limits } from './limits.js';

/** A long chain can lose the mark at every sample, so in a drain of this many periods hooks follow the chains. */
const PERIODS_IN_LONG_DRAIN = 3;
const STACK_DEPTH = 200;

export class Siblings {
  #marks: ContinuationLocal<number> | undefined;
  #mark = 0;
  /** The limit of the continuation that was marked, and the steps that hooks had announced by then. */
  #marked: Limit | undefined;
  #steps = 0;
  #turn = -1;
  #drainSeenAt = 0;

  constructor(readonly limits: Limits) {}

  /** Code that has entered another context for a while hides the mark, and drops a new one as it leaves. */
  #isInBorrowedContext(): boolean {
    const borrowers = nodeCarriesLocals ? /^node:async_hooks$|continuation-local\.js$/ : /continuation-local\.js$/;
    return this.limits.native.stackFiles(STACK_DEPTH).some((file) => borrowers.test(file));
  }

  /** Call it in each review. It starts a new clock if another continuation is running than at the last one. */
  separate(): void {
    const { limits } = this;
    const { native, ambient } = limits;
    const { state } = native;
    if (state[Slot.Precise] || ambient.purpose !== 'callback' || limits.scope || !native.isInContinuation()) return;
    const marks = (this.#marks ??= continuationLocal());
    const chains = followedChains();
    const isAnnounced = chains !== undefined && chains.steps !== this.#steps;
    const isMarked = this.#marked === ambient;
    if (isMarked && !isAnnounced && marks.get() === this.#mark) return;
    if (this.#isInBorrowedContext()) return;

    const now = native.now();
    if (this.#turn !== state[Slot.Turn] && !isMarked) this.#drainSeenAt = now;
    this.#turn = state[Slot.Turn];
    if (chains) {
      if (isMarked && !isAnnounced) chains.step(undefined);
    } else if (isMarked || now - ambient.start > PERIODS_IN_LONG_DRAIN * state[Slot.Period]) {
      native.begin();
      if (now - this.#drainSeenAt > PERIODS_IN_LONG_DRAIN * state[Slot.Period]) trackContinuationsForNow(limits, false);
    }
    this.#marked = limits.ambient;
    this.#steps = followedChains()?.steps ?? 0;
    marks.set(++this.#mark);
  }
}
