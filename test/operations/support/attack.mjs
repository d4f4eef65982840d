import http from 'node:http';
import { get } from './server.mjs';

export const loopbackAddresses = (first, count) => Array.from({ length: count }, (_, n) => `127.0.0.${first + n}`);

/**
 * From each address to each port, asks for `url` again as soon as it is answered. `statuses` counts the answers,
 * `allRefused()` says whether every loop's last answer was 429, and `stop()` resolves when all have ended.
 */
export function keepAsking(ports, addresses, url) {
  const agent = new http.Agent({ keepAlive: true });
  const statuses = {};
  const last = [];
  let stopped = false;
  const targets = ports.flatMap((port) => addresses.map((from) => ({ port, from })));
  const loops = targets.map(async ({ port, from }, at) => {
    while (!stopped) {
      const { status, code } = await get(port, url, { from, agent }).catch((error) => error);
      last[at] = status ?? code;
      statuses[last[at]] = (statuses[last[at]] ?? 0) + 1;
      if (code === 'ECONNREFUSED') return;
    }
  });
  return {
    statuses,
    allRefused: () => targets.every((_, at) => last[at] === 429),
    async stop() {
      stopped = true;
      await Promise.all(loops);
      agent.destroy();
    },
  };
}
