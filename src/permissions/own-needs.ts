// What Stanchion's other features need under any policy.
import type { Grants } from '../config/sections/permissions.js';
import { policyModules } from '../config/sections/policies.js';
import type { Settings } from '../config/settings.js';

/** The `host:port` of the store that holds bans. */
function banStore({ config }: Settings): string[] {
  const store = config.offenders?.store;
  const url = typeof store === 'object' ? process.env[store.env] : store;
  if (url === undefined || !URL.canParse(url) || !new URL(url).hostname) return [];
  const { hostname, port } = new URL(url);
  return [`${hostname}:${port || 6379}`];
}

/** The modules that the config names, which run with the app's rights. */
export function configuredModules({ config }: Settings): string[] {
  return [...policyModules(config), ...(config.offenders?.key ? [config.offenders.key] : [])];
}

/** What the sandbox must allow for Stanchion's sake. */
export function ownGrants(settings: Settings): Grants {
  const log = settings.log ? [settings.log] : [];
  const metrics = settings.config.telemetry?.prometheus;
  return { read: log, write: log, net: [...banStore(settings), ...(metrics ? [`listen:*:${metrics.port}`] : [])] };
}
