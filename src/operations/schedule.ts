// Lets code that hears of an event put its work off. An event may be published from a V8 interrupt, or with no stack
// left, where little can be done safely.
import { type Owner, type StanchionEvent, subscribe } from '../kernel/events.js';

// Captured at load, so that neither fake timers nor a permission guard stand in the way.
const { setImmediate, setTimeout } = globalThis;
const { uptime } = process;
const settled = Promise.resolve();
const MAX_BACKLOG = 1000;

/** Milliseconds on a clock that is never set back. */
export const now = (): number => uptime() * 1000;

/**
 * Runs `work` as a callback of its own. An interrupt may have stopped Node in the middle of changing its timer
 * lists, so they are touched only from a microtask.
 */
export function later(work: () => void): void {
  void settled.then(() => void setImmediate(work));
}

/** Like `later`, after a delay that does not keep the process alive. */
export function after(ms: number, work: () => void): void {
  void settled.then(() => void setTimeout(work, ms).unref());
}

/** A function that has `work` run once, `ms` after the first of any number of calls. */
export function batched(ms: number, work: () => void): () => void {
  let due = false;
  return () => {
    if (due) return;
    after(ms, () => {
      due = false;
      work();
    });
    due = true;
  };
}

/**
 * Subscribes a listener that must never throw into the publisher. An event can come with no stack left,
 * so one that fails is tried again from an empty stack. Returns a function that retries at once.
 */
export function subscribeSafely(listener: (event: StanchionEvent, owner: Owner | undefined) => void): () => void {
  const backlog: [StanchionEvent, Owner | undefined][] = [];
  const retry = (): void => {
    for (const [event, owner] of backlog.splice(0)) {
      try {
        listener(event, owner);
      } catch {
        // The stack was not the cause, and nothing here is worth the program's life.
      }
    }
  };
  subscribe((event, owner) => {
    try {
      listener(event, owner);
    } catch {
      if (backlog.length < MAX_BACKLOG) backlog[backlog.length] = [event, owner];
      try {
        later(retry);
      } catch {
        // The retry at exit still finds it.
      }
    }
  });
  return retry;
}
