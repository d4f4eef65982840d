// What Stanchion's other features need under any policy.
import type { Grants } from '../config/sections/permissions.js';
import type { Settings } from '../config/settings.js';

/** The `host:port` of the store that holds bans. */
export function banStoreAddress({ config }: Settings): string | undefined {
  const store = (config as { offenders?: { store?: unknown } }).offenders?.store;
  if (typeof store !== 'string' || !URL.canParse(store)) return undefined;
  const { hostname, port } = new URL(store);
  return `${hostname || 'localhost'}:${port || 6379}`;
}

export function ownNeeds(settings: Settings): { name: string; grants: Grants }[] {
  const store = banStoreAddress(settings);
  return store ? [{ name: 'ioredis', grants: { net: [store] } }] : [];
}

export function policyModules(_settings: Settings): string[] {
  return [];
}

/** What the sandbox must allow for Stanchion's sake. */
export function ownGrants(settings: Settings): Grants {
  const log = settings.log ? [settings.log] : [];
  return { read: log, write: log, net: [banStoreAddress(settings) ?? []].flat() };
}
