import type { Offenders } from './offenders/offenders.js';
import type { RedisLink } from './offenders/redis-link.js';

/** The parts that the config turned on in this thread, for metrics and for 'stanchion/operations'. */
export const running: { offenders?: Offenders; store?: RedisLink } = {};
