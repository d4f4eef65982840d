// Values that follow running code into the promise continuations that it queues, without the cost of async hooks.
import { AsyncLocalStorage } from 'node:async_hooks';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { interrupt } from './interrupt.js';

export interface ContinuationLocal<Value> {
  get(): Value | undefined;
  /** The value that held where the addon took this continuation data. */
  getIn(data: unknown): Value | undefined;
  /**
   * Holds for the rest of the running callback or continuation, and for the continuations that it goes on to queue.
   * It calls none of the program's code, so an interrupt may use it.
   *
   * Unless `nodeCarriesLocals`, a value set outside a continuation is also seen by the ticks of the same callback. On
   * Node 20, so do continuations with no local that were queued while callbacks were not marked. `run` never strays.
   */
  set(value: Value | undefined): void;
  /** Holds while `callee` runs, and for the continuations that it queues. Any `set` inside may end with it. */
  run(value: Value | undefined, callee: AnyFunction, self: unknown, args: ArrayLike<unknown>): unknown;
}

/**
 * Whether Node keeps AsyncLocalStorage in V8's continuation data, and carries that into timers, ticks and I/O callbacks
 * too. Only the older AsyncLocalStorage, which is built on async hooks, has this method.
 */
export const nodeCarriesLocals = !('_propagate' in AsyncLocalStorage.prototype);

function readUnder<Value>(data: unknown, get: () => Value): Value {
  const { continuationData, setContinuationData } = interrupt();
  const outer = continuationData();
  setContinuationData(data);
  const value = get();
  setContinuationData(outer);
  return value;
}

interface DataAccess {
  current(): unknown;
  set(data: unknown): void;
}

/** The class of Node's own continuation data can read and write that without leaving JavaScript, as the addon cannot. */
function fastestAccess(storage: AsyncLocalStorage<unknown>): DataAccess {
  const { continuationData, setContinuationData } = interrupt();
  const outer = continuationData();
  storage.enterWith(undefined);
  const Frame = (continuationData() as { constructor: Partial<DataAccess> }).constructor;
  setContinuationData(outer);
  return { current: Frame.current ?? continuationData, set: Frame.set ?? setContinuationData };
}

/**
 * Node's continuation data is a Map from each storage to its value, and making one takes a small request 2%. Where no
 * other storage has a value, this stands in for it. Node reads it by these methods, and copies it to add another.
 */
class LoneValue {
  constructor(
    readonly storage: object,
    readonly value: unknown,
  ) {}

  has(storage: object): boolean {
    return storage === this.storage;
  }

  get(storage: object): unknown {
    return storage === this.storage ? this.value : undefined;
  }

  /** Only another storage is ever disabled. */
  disable(): void {}

  [Symbol.iterator](): Iterator<unknown> {
    let steps = 0;
    return { next: () => ({ done: steps++ > 0, value: [this.storage, this.value] }) };
  }
}

/** Whether this Node can read and copy a LoneValue. If it could not, the program's own storages would fail. */
function takesLoneValues(storage: AsyncLocalStorage<unknown>): boolean {
  const other = new AsyncLocalStorage();
  return readUnder(new LoneValue(storage, true), () => {
    try {
      other.disable();
      return other.getStore() === undefined && other.run(1, () => storage.getStore()) === true;
    } catch {
      return false;
    }
  });
}

function storageLocal<Value>(): ContinuationLocal<Value> {
  const storage = new AsyncLocalStorage<Value | undefined>();
  // Tracers patch the prototype.
  const get = storage.getStore.bind(storage);
  const set = storage.enterWith.bind(storage);
  const { current: readData, set: writeData } = fastestAccess(storage);
  const mayStandAlone = takesLoneValues(storage);
  return {
    get,
    getIn: (data) => readUnder(data, get),
    set,
    run(value, callee, self, args) {
      const before = readData();
      const outer = before === undefined ? undefined : get();
      if (outer === value) return apply(callee, self, args);
      if (before === undefined && mayStandAlone) writeData(new LoneValue(storage, value));
      else set(value);
      const during = readData();
      try {
        return apply(callee, self, args);
      } finally {
        // `enterWith` copies a Map. That is needed only to keep what `callee` has entered in another storage.
        if (readData() === during) writeData(before);
        else set(outer);
      }
    },
  };
}

/** V8 has room for one value, so the locals share a list. Continuations hold on to it, so it is never changed. */
interface Binding {
  readonly local: object;
  readonly value: unknown;
  readonly next: Binding | undefined;
}

function without(list: Binding | undefined, local: object): Binding | undefined {
  if (list === undefined) return undefined;
  return list.local === local ? list.next : { local: list.local, value: list.value, next: without(list.next, local) };
}

const { nextTick } = process;
const clear = (): void => interrupt().setContinuationData(null);

/**
 * What was set outside a continuation would last into the next callback. The `await` keeps an interrupt out of Node's
 * tick queue, and on Node 20 it ends the value for the continuations behind it.
 */
async function clearSoon(): Promise<void> {
  await undefined;
  nextTick(clear);
}

function engineLocal<Value>(): ContinuationLocal<Value> {
  const current = (): Binding | undefined => (interrupt().continuationData() ?? undefined) as Binding | undefined;
  const local: ContinuationLocal<Value> = {
    get() {
      let binding = current();
      while (binding !== undefined && binding.local !== local) binding = binding.next;
      return binding?.value as Value | undefined;
    },
    getIn: (data) => readUnder(data, local.get),
    set(value) {
      interrupt().setContinuationData({ local, value, next: without(current(), local) });
      void clearSoon();
    },
    run(value, callee, self, args) {
      const { continuationData, setContinuationData } = interrupt();
      const outer = continuationData() as Binding | null | undefined;
      setContinuationData({ local, value, next: without(outer ?? undefined, local) });
      try {
        return apply(callee, self, args);
      } finally {
        setContinuationData(outer);
      }
    },
  };
  return local;
}

export const continuationLocal: <Value>() => ContinuationLocal<Value> = nodeCarriesLocals ? storageLocal : engineLocal;
