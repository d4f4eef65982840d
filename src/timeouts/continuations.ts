// Gives continuations within one call from the event loop their own budgets. The precise watchdog does this always.
// The lazy one does it only for the rest of a call that has grown long and holds several callbacks.
import { createHook, executionAsyncResource } from 'node:async_hooks';
import { types } from 'node:util';
import { Slot } from '../host/interrupt.js';
import { hiddenField } from '../kernel/hidden-field.js';
import type { AnyFunction } from '../kernel/primordials.js';
import type { Limit, Limits } from './limits.js';
import { isLastResort } from './strikes.js';

/** A continuation, with those that it queues in turn. They share a budget, or an endless chain would never expire. */
interface Chain {
  turn: number;
  steps: number;
  /** Absent while each step still has a budget of its own. */
  limit: Limit | undefined;
  pausedAt: number;
}

const PRECISE_OWN_BUDGET_STEPS = 32;
const { isPromise } = types;
const { setImmediate } = globalThis;
const chainOf = hiddenField<Chain>();

function kindOf(resource: object): 'timer' | 'continuation' | 'other' {
  if (isPromise(resource)) return 'continuation';
  if ('_onTimeout' in resource || '_onImmediate' in resource) return 'timer';
  // Ticks and microtasks have these. An AsyncResource of the program's runs inside a callback, not beside it.
  return 'callback' in resource && ('args' in resource || chainOf.get(resource)) ? 'continuation' : 'other';
}

function createTracker(limits: Limits, ownBudgetSteps: number, first?: Chain): ReturnType<typeof createHook> {
  const { native } = limits;
  const { state } = native;
  let running = first;
  /** Continuations that were queued before tracking began. The first one carries on the running callback's clock. */
  let adoptNext = first !== undefined;

  function switchTo(chain: Chain): void {
    const shares = ++chain.steps > ownBudgetSteps;
    if (chain === running && chain.limit) return;
    if (running?.limit) running.pausedAt = native.now();
    running = chain;
    native.begin();
    if (chain.limit) {
      chain.limit.refund(state[Slot.Start] - chain.pausedAt);
      limits.ambient = chain.limit;
      // The watchdog could miss a chain whose steps are shorter than its own.
      if (chain.limit.deadline <= state[Slot.Start]) native.alarm[0] = 1;
    } else if (shares) {
      chain.limit = limits.ambient;
    }
  }

  /** A tiny continuation is rarely sampled, and the optimizer can inline a tick's callback into Node's own loop. */
  function strikeOnEntry(tick: { callback?: AnyFunction }): void {
    if (isPromise(tick)) return native.seek();
    const { callback } = tick;
    if (typeof callback !== 'function') return;
    tick.callback = (...args) => native.callOpaquely(callback.bind(undefined, ...args), true);
  }

  return createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'PROMISE' && type !== 'TickObject' && type !== 'Microtask') return;
      if (running?.turn === state[Slot.Turn]) chainOf.set(resource, running);
      else if (type === 'Microtask') chainOf.set(resource, { turn: -1, steps: 0, limit: undefined, pausedAt: 0 });
    },
    before() {
      const resource = executionAsyncResource();
      const kind = kindOf(resource);
      if (kind === 'other' || limits.scope) return;
      const adopted = adoptNext ? first : undefined;
      adoptNext = false;
      if (kind === 'timer') {
        state[Slot.Turn]++;
        running = undefined;
        return native.begin();
      }
      const chain = chainOf.get(resource) ?? adopted;
      const turn = state[Slot.Turn];
      switchTo(chain?.turn === turn ? chain : { turn, steps: 0, limit: undefined, pausedAt: 0 });
      if (running?.limit?.noticedAt !== undefined && isLastResort(running.limit, native.now())) strikeOnEntry(resource);
    },
  });
}

export function trackContinuationsAlways(limits: Limits): void {
  limits.native.state[Slot.Tracked] = 1;
  createTracker(limits, PRECISE_OWN_BUDGET_STEPS).enable();
}

export function trackContinuationsForNow(limits: Limits): void {
  const { state } = limits.native;
  const { ambient } = limits;
  if (state[Slot.Tracked] || ambient.purpose !== 'callback' || limits.scope) return;
  const tracker = createTracker(limits, 0, { turn: state[Slot.Turn], steps: 0, limit: ambient, pausedAt: 0 });
  setImmediate(() => {
    tracker.disable();
    state[Slot.Tracked] = 0;
  }).unref();
  tracker.enable();
  state[Slot.Tracked] = 1;
}
