import fs from 'node:fs';
import type { Redis } from 'ioredis';
import type { OffendersConfig } from '../../config/sections/operations.js';
import type { Settings } from '../../config/settings.js';
import { storeAddress } from '../../config/store-url.js';
import { isMainThread } from '../../host/thread.js';
import { exitOnUserError } from '../../kernel/user-error.js';
import { withoutTimeout } from '../../budgets/time/budget.js';
import { sampleFinelyFor } from '../../budgets/time/budget-rule.js';
import { prepareToStopCode } from '../../budgets/time/install.js';
import { addRequestGate } from '../../requests/gates.js';
import { resolvePeer } from '../peers.js';
import { subscribeSafely } from '../schedule.js';
import { onceServing } from '../serving.js';
import { running } from '../state.js';
import { linkCluster } from './cluster-link.js';
import { keyModuleError, loadKeyModule } from './key-function.js';
import { type Link, decodeNotice, encodeNotice } from './notice.js';
import { Offenders } from './offenders.js';
import type { RedisLink } from './redis-link.js';

/** The events that earn their owner a strike. */
const FAULTS = new Set(['timeout', 'crash', 'memory']);
/** Loop time is sampled at least as finely as for a budget of this length. */
const COARSEST_BUDGET_MS = 1000;

/** No caller is left to catch the error, and serving on would ban whole addresses in place of users. */
function loadKeyModuleOrExit(file: string): void {
  try {
    loadKeyModule(file);
  } catch (error) {
    exitOnUserError(error);
  }
}

function carryBans(link: RedisLink, key: string, offenders: Offenders): Link {
  const { maxClients, strikes, banMs, windowMs } = offenders.rules;
  return link.carry({
    key,
    capacity: maxClients * (strikes + 1),
    keptMs: Math.max(banMs, windowMs),
    encode: encodeNotice,
    receive(fields, delayMs) {
      const notice = decodeNotice(fields, delayMs);
      if (notice) offenders.receive(notice);
    },
    restore: () => offenders.ownBans(),
  });
}

/** It needs the watchdog, which is not yet running if every callback budget is off. */
function chargeForLoopTime(offenders: Offenders, settings: Settings): void {
  if (offenders.loopTimeMs === Infinity || !(isMainThread || settings.config.timeouts?.workers)) return;
  prepareToStopCode(settings);
  sampleFinelyFor(Math.min(offenders.loopTimeMs, COARSEST_BUDGET_MS));
  const { measureLoopTime } =
    require('../../budgets/time/loop-time.js') as typeof import('../../budgets/time/loop-time.js');
  measureLoopTime((owner, ms) => offenders.noteLoopTime(owner, ms));
}

/** In audit mode nobody is banned, and the settings are checked all the same. */
export function installOffenders(config: OffendersConfig, settings: Settings): void {
  const { root, mode } = settings;
  const { key, store, namespace = 'stanchion' } = config;
  const address = store && storeAddress(store);
  const clientFile = address && resolvePeer('ioredis', root, 'offenders.store');
  if (key !== undefined && !fs.existsSync(key)) throw keyModuleError(key, 'does not exist');
  if (mode === 'audit') return;

  const offenders = (running.offenders = new Offenders(config));
  const receive = offenders.receive.bind(offenders);
  addRequestGate((owner, headers) => offenders.gate(owner, headers));
  subscribeSafely((event, owner) => {
    if (FAULTS.has(event.type)) offenders.noteFault(event, owner);
  });
  chargeForLoopTime(offenders, settings);
  process.prependListener('exit', () => offenders.refusals.report());
  offenders.links.push(linkCluster(offenders.table, receive));

  // By then the program has set up its environment, and the module loads under the same permissions as the rest.
  if (key !== undefined) onceServing(() => loadKeyModuleOrExit(key));
  if (!address || !clientFile) return;
  const loadClient = (): typeof Redis => withoutTimeout(() => require(clientFile) as typeof Redis);
  const redis = require('./redis-link.js') as typeof import('./redis-link.js');
  const link = (running.store = new redis.RedisLink({ address, loadClient }));
  offenders.links.push(carryBans(link, `${address.keyPrefix}${namespace}:offenders`, offenders));
  if (settings.config.timeouts?.hotSpots !== false) {
    const { shareThroughStore } = require('../hot-spots/store.js') as typeof import('../hot-spots/store.js');
    shareThroughStore(link, `${address.keyPrefix}${namespace}:hot-spots`, root);
  }
  onceServing(() => link.start());
}
