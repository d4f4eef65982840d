import { channel } from 'node:diagnostics_channel';
import { addRequestGate } from '../requests/gates.js';

const listening = channel('tracing:net.server.listen:asyncStart');

/**
 * Calls `work` once this thread starts a server. The preload also runs in scripts, tools and child processes,
 * which should neither connect to a store nor take a port.
 */
export function onceServing(work: () => void): void {
  const { nextTick } = process;
  let noticed = false;
  const notice = (): false => {
    if (!noticed) nextTick(work);
    noticed = true;
    return false;
  };
  listening.subscribe(notice);
  // A server that is handed its connections, as for sticky sessions, never listens.
  addRequestGate(notice);
}
