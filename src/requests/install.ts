import type { Settings } from '../config/settings.js';
import { wrapBuiltins } from '../host/wrap.js';
import { interrupt } from '../host/interrupt.js';
import { installConnectionHooks } from './connections.js';
import { followOwners } from './following.js';
import { installServerHooks } from './http.js';
import { installListeningHooks } from './listening.js';
import { installOutboundHooks } from './outbound.js';
import { startTracking, trackWithAsyncHooks } from './owner.js';
import { followTicks } from './ticks.js';

/** Gives every request and accepted connection an owner, and follows it as far as the config allows. */
export function installOwnership({ config }: Settings): void {
  const tracking = config.timeouts?.trackRequests;
  if (tracking !== false) {
    startTracking();
    interrupt().keepRejectionData();
    followTicks();
    wrapBuiltins(followOwners);
    installOutboundHooks();
  }
  if (tracking === true) trackWithAsyncHooks();
  installListeningHooks();
  installConnectionHooks();
  installServerHooks();
}
