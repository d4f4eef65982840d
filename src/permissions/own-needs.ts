// What Stanchion's other features need under any policy.
import { policyModules } from '../config/sections/policies.js';
import type { Settings } from '../config/settings.js';
import { attempt } from '../host/paths.js';

/** The modules that the config names, which run with the app's rights. */
export function configuredModules({ config }: Settings): string[] {
  return [...policyModules(config), ...(config.offenders?.key ? [config.offenders.key] : [])];
}

/** The `net` entries that the sandbox must allow for the store of bans and for metrics. */
export function ownNetwork({ config: { offenders, telemetry } }: Settings, env: NodeJS.ProcessEnv): string[] {
  const { REDIS_PORT, formatEndpoint, storeAddress } =
    require('../config/store-url.js') as typeof import('../config/store-url.js');
  // The preload reports a URL that is missing or wrong.
  const store = attempt(() => offenders?.store && storeAddress(offenders.store, env));
  // The kernel goes by ports alone. Sentinels most often name a primary on the usual one.
  const ports = store ? [...store.seeds.map(({ port }) => port), ...(store.sentinel ? [REDIS_PORT] : [])] : [];
  const metrics = telemetry?.prometheus;
  return [...ports.map((port) => `:${port}`), ...(metrics ? [`listen:${formatEndpoint(metrics)}`] : [])];
}
