// Stopped code often leaves a lot behind, such as the output of a zlib bomb. glibc keeps such memory once it is freed.
import { runningLimits } from './limits.js';

/** V8 frees buffers on another thread, a little after the collection that found them. */
const AFTER_COLLECTION_MS = 500;
const { setTimeout } = globalThis;
let waiting = false;

const collections = new FinalizationRegistry<undefined>(() => {
  setTimeout(() => {
    waiting = false;
    runningLimits()?.native.releaseFreeMemory();
  }, AFTER_COLLECTION_MS).unref();
});
const watchForCollection = collections.register.bind(collections);

/** Gives free memory back to the system after the next full garbage collection. */
export function releaseLeftovers(): void {
  if (!waiting) watchForCollection({}, undefined);
  waiting = true;
}
