// Gives the continuations within one call from the event loop budgets of their own.
import { Cell, Slot } from '../../host/interrupt.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import type { Limit, Limits } from './limits.js';

/** A continuation, with those that it queues in turn. They share a budget, or an endless chain would never expire. */
export interface Chain {
  turn: number;
  steps: number;
  /** Absent while each step still has a budget of its own. */
  limit: Limit | undefined;
  pausedAt: number;
}

export interface Tick {
  callback?: AnyFunction;
}

export const newChain = (turn: number, limit?: Limit): Chain => ({ turn, steps: 0, limit, pausedAt: 0 });

export class Chains {
  /** How many continuations have begun. */
  steps = 0;
  #running: Chain | undefined;
  /** The addon changes the serial when it starts a callback, which is no step of the running chain. */
  #serial = -1;

  constructor(
    readonly limits: Limits,
    readonly ownBudgetSteps: number,
  ) {}

  /** The chain that what is queued now belongs to. */
  get running(): Chain | undefined {
    return this.#serial === this.limits.native.state[Slot.Serial] ? this.#running : undefined;
  }

  set running(chain: Chain | undefined) {
    this.#running = chain;
    this.#serial = this.limits.native.state[Slot.Serial];
  }

  /** Call it as a continuation is about to run. `tick` is absent for a promise's. */
  step(queuedBy: Chain | undefined, tick?: Tick): void {
    const { limits } = this;
    const { native } = limits;
    const { state } = native;
    if (limits.scope) return;
    this.steps++;
    // What the addon started may have been another timer.
    if (this.#serial !== state[Slot.Serial]) state[Slot.Turn]++;
    const chain = queuedBy?.turn === state[Slot.Turn] ? queuedBy : newChain(state[Slot.Turn]);
    this.#switchTo(chain);
    if (tick && chain.limit?.stall?.isElusive) this.#reviewOnEntry(tick);
  }

  #switchTo(chain: Chain): void {
    const { limits, running } = this;
    const { native } = limits;
    const { state } = native;
    const shares = ++chain.steps > this.ownBudgetSteps;
    if (chain === running && chain.limit) return;
    if (running?.limit) running.pausedAt = native.now();
    native.begin();
    this.running = chain;
    if (chain.limit) {
      chain.limit.refund(state[Slot.Start] - chain.pausedAt);
      limits.ambient = chain.limit;
      // The watchdog could miss a chain whose steps are shorter than its own.
      if (chain.limit.watchedFrom <= state[Slot.Start]) native.raiseAlarm();
    } else if (shares) {
      chain.limit = limits.ambient;
    }
  }

  /** A tiny continuation is rarely sampled, and the optimizer can inline a tick's callback into Node's own loop. */
  #reviewOnEntry(tick: Tick): void {
    const { native } = this.limits;
    const { callback } = tick;
    if (typeof callback !== 'function' || native.alarm[Cell.EntryLooks]! <= 0) return;
    native.alarm[Cell.EntryLooks]!--;
    tick.callback = (...args) => native.callReviewed(callback.bind(undefined, ...args));
  }
}
