// Builds the policies that stanchion.json attaches to packages, and has the loader apply them to every import of those.
import type { Attachment } from '../config/sections/policies.js';
import type { Settings } from '../config/settings.js';
import { isMainThread } from '../host/thread.js';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';
import { attach, reportUnused } from './boundary/attached.js';
import { hookCommonJs } from './boundary/commonjs.js';
import { hookEsModules } from './boundary/es-modules.js';
import { isInstalledFor } from './boundary/route.js';
import { type BuiltPolicy, Policy, type PolicyLike } from './policy.js';
import { needsMembrane } from './rules/member.js';

type ReadyMade = typeof import('./ready-made/index.js');

/** Each loads only if it is asked for. */
const READY_MADE = {
  chroot: './ready-made/chroot.js',
  hostAllowList: './ready-made/host-allow-list.js',
  pathTraversalFilter: './ready-made/path-traversal-filter.js',
  readOnlyFileSystem: './ready-made/read-only-file-system.js',
  restrictClients: './ready-made/restrict-clients.js',
  secureCookies: './ready-made/secure-cookies.js',
  securityHeaders: './ready-made/security-headers.js',
  timeBudget: './ready-made/time-budget.js',
};

const readyMade = <Name extends keyof typeof READY_MADE>(name: Name): ReadyMade[Name] =>
  require(READY_MADE[name])[name];

function exportedPolicy(file: string): PolicyLike {
  const exports = require(file) as { default?: PolicyLike } | undefined;
  return exports?.default ?? (exports as PolicyLike);
}

/** Repairs come first, so that what judges a call sees it as it will be made. */
function policyOf(attachment: Attachment): BuiltPolicy {
  const { module, membrane, share, chroot, hostAllowList, restrictClients = [], timeBudget } = attachment;
  const switched = <Options>(
    value: boolean | Options | undefined,
    make: (options?: Options) => PolicyLike,
  ): PolicyLike => (value ? make(value === true ? undefined : value) : []);
  return Policy.all(
    new Policy({ membrane, share }),
    module ? exportedPolicy(module) : [],
    switched(attachment.pathTraversalFilter, (options) => readyMade('pathTraversalFilter')(options)),
    restrictClients.map((rule) => readyMade('restrictClients')(rule)),
    switched(attachment.securityHeaders, (headers) => readyMade('securityHeaders')(Object.fromEntries(headers ?? []))),
    switched(attachment.secureCookies, (options) => readyMade('secureCookies')(options)),
    chroot ? readyMade('chroot')(chroot) : [],
    switched(attachment.readOnlyFileSystem, (options) => readyMade('readOnlyFileSystem')(options)),
    hostAllowList ? readyMade('hostAllowList')(hostAllowList) : [],
    timeBudget ? readyMade('timeBudget')(timeBudget) : [],
  );
}

/** A policy module may load a package that has a policy itself, so each is built when first needed. */
function lazyPolicy(name: string, attachment: Attachment, configFile: string): () => BuiltPolicy {
  let policy: BuiltPolicy | 'building' | undefined;
  return () => {
    if (policy === 'building')
      throw new Error(`its module loads ${name}, the package that it guards. Remove that import.`);
    if (policy) return policy;
    policy = 'building';
    try {
      return (policy = policyOf(attachment));
    } catch (cause) {
      const [problem] = String((cause as Error | undefined)?.message ?? cause).split('\n');
      const where = `policies.${name}${attachment.module ? ` (${attachment.module})` : ''}`;
      throw new StanchionError('ERR_STANCHION_POLICY', printable(`${configFile}: ${where}: ${problem}`), { cause });
    }
  };
}

export function attachPolicies({ config, configFile = 'stanchion.json' }: Settings): void {
  const policies = [...(config.policies ?? [])].map(([name, attachment]) => {
    const policy = lazyPolicy(name, attachment, configFile);
    attach(name, policy);
    return policy;
  });
  hookCommonJs();
  hookEsModules();
  // A faulty policy stops the program now, and not at its first request.
  const built = policies.map((policy) => policy());
  // The library may load only once other packages have, or once the built-ins are locked.
  if (built.some(({ membrane, rules }) => membrane || rules.some(needsMembrane))) {
    (require('./membrane/internal-slots.js') as typeof import('./membrane/internal-slots.js')).seeThroughProxies();
  }
  // A Worker or a forked child runs only a part of the program.
  if (isMainThread && !process.send) reportUnused((name) => isInstalledFor([configFile], name));
}
