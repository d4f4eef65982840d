import { channel } from 'node:diagnostics_channel';

const listening = channel('tracing:net.server.listen:asyncStart');

/**
 * Calls `work` once this thread starts a server. The preload also runs in scripts, tools and child processes,
 * which should neither connect to a store nor take a port.
 */
export function onFirstListen(work: () => void): void {
  const { nextTick } = process;
  let done = false;
  const notice = (): void =>
    // Unsubscribing during a publish would make Node skip the next subscriber.
    nextTick(() => {
      if (done) return;
      done = true;
      listening.unsubscribe(notice);
      work();
    });
  listening.subscribe(notice);
}
