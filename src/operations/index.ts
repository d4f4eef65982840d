import { activeSettings } from '../config/active.js';
import { StanchionError } from '../kernel/errors.js';
import { addressKey, parseAddress } from './offenders/address.js';
import { digestKey } from './offenders/key-function.js';
import { now } from './schedule.js';
import { running } from './state.js';
import { Births } from './telemetry/births.js';
import { takeSnapshot } from './telemetry/metrics.js';
import { formatPrometheus } from './telemetry/prometheus.js';

export type { StanchionEvent } from '../kernel/events.js';
export { type OffenderKey, setOffenderKey } from './offenders/key-function.js';
export { PROMETHEUS_CONTENT_TYPE } from './telemetry/prometheus.js';

export interface Ban {
  /** An IPv4 address, an IPv6 /64, or the digest of a name from the key function. */
  client: string;
  remainingMs: number;
}

/** The bans in force, wherever in the fleet they began. */
export function listBans(): Ban[] {
  const time = now();
  const bans = running.offenders?.table.activeBans(time) ?? [];
  return bans.map(({ client, at, ms }) => ({ client, remainingMs: Math.ceil(at + ms - time) }));
}

/**
 * Lifts a ban everywhere and forgets the client's strikes. Takes an address, a name that the key function returns,
 * or a `client` from `listBans` or the log. Returns whether there was a ban.
 */
export function unban(client: string | number | bigint): boolean {
  if (!['string', 'number', 'bigint'].includes(typeof client)) {
    throw new StanchionError('ERR_STANCHION_UNBAN', 'unban takes an address, or the name of a client.');
  }
  if (!activeSettings()?.config.offenders) {
    const remedy = 'Call unban in a server that runs under Stanchion with "offenders" in its stanchion.json.';
    throw new StanchionError('ERR_STANCHION_UNBAN', `This process keeps no bans. ${remedy}`);
  }
  const name = String(client);
  const address = parseAddress(name.replace(/\/64$/, ''));
  const keys = [digestKey(name)];
  if (address) keys.push(addressKey(address));
  else if (/^(key:[\da-f]{24}|disconnected)$/.test(name)) keys.push(name);
  return keys.map((key) => running.offenders?.unban(key)).includes(true);
}

const births = new Births();

/** This thread's metrics in Prometheus's text format. A series that is new since the last call is at 0 this once. */
export function prometheusText(): string {
  return formatPrometheus(births.show(takeSnapshot()));
}
