import { warn } from '../../kernel/events.js';
import { QUIET_MS } from '../../budgets/time/hot-spots/heat.js';
import type { RedisLink } from '../offenders/redis-link.js';
import { type Finding, encodeFinding, startSharing } from './sharing.js';

const CAPACITY = 200;

/** Hot spots have a stream of their own, so they push no ban out, and a release that knows only bans never sees them. */
export function shareThroughStore(link: RedisLink, key: string, root: string): void {
  const sharing = startSharing(root);
  const send = link.carry<Finding>(
    {
      key,
      capacity: CAPACITY,
      keptMs: 2 * QUIET_MS,
      encode: encodeFinding,
      receive: (fields, delayMs) => sharing.receive(fields, delayMs),
      restore: () => [],
    },
    (cause) => {
      const problem = `The store refuses ${key} (${cause.trim()}), so each instance finds its own hot spots.`;
      warn('STANCHION_HOT_SPOTS_NOT_SHARED', `${problem} Let the store's user read and write that key as a stream.`);
    },
  );
  sharing.links.push(send);
}
