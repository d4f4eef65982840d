// Finds where continuations begin. The precise watchdog always watches promises. Ticks take async hooks, which slow
// everything down, so either watchdog turns those on only for the rest of a call that has grown long.
import { createHook, executionAsyncResource } from 'node:async_hooks';
import { types } from 'node:util';
import { Slot } from '../../host/interrupt.js';
import { Existing, hiddenField } from '../../kernel/hidden-field.js';
import { type Chain, Chains, newChain } from './chains.js';
import type { Limits } from './limits.js';

const PRECISE_OWN_BUDGET_STEPS = 32;
const { isPromise } = types;
const { setImmediate } = globalThis;
const { getBuiltinModule } = process;
const chainOf = hiddenField<Chain>();

let precise: Chains | undefined;
let tracked: Chains | undefined;

/** The chains that hooks are following now, if any. */
export const followedChains = (): Chains | undefined => tracked ?? precise;

/** A `hiddenField` with code of its own, which V8 can specialize to promises. */
class ChainedPromise extends Existing {
  readonly #chain: Chain | undefined;

  constructor(promise: object, chain: Chain | undefined) {
    super(promise);
    this.#chain = chain;
  }

  static chainOf(promise: object): Chain | undefined {
    return #chain in promise ? promise.#chain : undefined;
  }
}

export function trackPromises(limits: Limits): void {
  const chains = (precise = new Chains(limits, PRECISE_OWN_BUDGET_STEPS));
  const { state } = limits.native;
  state[Slot.Precise] = 1;
  // While the loop is only sampled, no clock runs. The hooks must stay all the same: V8 tells of no continuation whose
  // `await` came before them.
  getBuiltinModule('node:v8').promiseHooks.createHook({
    init: (promise) => void (state[Slot.Sampling] || new ChainedPromise(promise, chains.running)),
    before: (promise) => void (state[Slot.Sampling] || chains.step(ChainedPromise.chainOf(promise))),
  });
}

function kindOf(resource: object): 'timer' | 'promise' | 'tick' | 'other' {
  if (isPromise(resource)) return precise ? 'other' : 'promise';
  if ('_onTimeout' in resource || '_onImmediate' in resource) return 'timer';
  // Ticks and microtasks have these. An AsyncResource of the program's runs inside a callback, not beside it.
  return 'callback' in resource && ('args' in resource || chainOf.get(resource)) ? 'tick' : 'other';
}

function createTracker(chains: Chains): ReturnType<typeof createHook> {
  const { native } = chains.limits;
  /** The next continuation may have been queued before tracking began, and then carries on the running one's chain. */
  let adopter = chains.running;
  return createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'TickObject' && type !== 'Microtask' && (precise || type !== 'PROMISE')) return;
      const chain = chains.running ?? (type === 'Microtask' ? newChain(-1) : undefined);
      if (chain) chainOf.set(resource, chain);
    },
    before() {
      const resource = executionAsyncResource();
      const kind = kindOf(resource);
      if (kind === 'other' || chains.limits.scope) return;
      const queuedBy = chainOf.get(resource) ?? adopter;
      adopter = undefined;
      if (kind === 'timer') native.begin();
      else chains.step(queuedBy, kind === 'tick' ? resource : undefined);
    },
  });
}

/** `amongTicks` says that the running code may be any one of several ticks that have shared a clock so far. */
export function trackContinuationsForNow(limits: Limits, amongTicks: boolean): void {
  const { state } = limits.native;
  const { ambient } = limits;
  if (state[Slot.Tracked] || ambient.purpose !== 'callback' || limits.scope) return;
  const chains = (tracked = precise ?? new Chains(limits, 0));
  if (!precise || ambient.stall !== undefined || ambient.stops > 0) {
    chains.running = newChain(state[Slot.Turn], ambient);
  } else if (amongTicks && !chains.running?.limit) {
    limits.native.begin();
  }
  const tracker = createTracker(chains);
  setImmediate(() => {
    tracker.disable();
    tracked = undefined;
    state[Slot.Tracked] = 0;
  }).unref();
  tracker.enable();
  state[Slot.Tracked] = 1;
}
