// Turns permissions on for this thread. It builds the Judge from the policy and the flags, fills in `authority`, and
// installs the guards, all before any of the program's code runs.
//
// Enforcing, audit mode and `learn` use the same guards and the same Judge, so what is learned is what is later
// enforced. They differ in `onRefusal`, below: a refusal becomes an error, a line in the log, or a record for `learn`.
import path from 'node:path';
import type { GrantTable, Grants } from '../config/sections/permissions.js';
import { realPath } from '../host/paths.js';
import { PERMISSIONS } from '../io/use.js';
import type { Settings } from '../config/settings.js';
import { ownCode } from '../host/native.js';
import { pm2 } from '../host/pm2.js';
import { findAppFolders, setProject } from '../identity/packages.js';
import { publish, warn } from '../kernel/events.js';
import { type Authority, authority } from './authority.js';
import { checkYarnLayout } from './bundles.js';
import type { ProcessFlags } from './judge/judge.js';
import type { Places } from '../io/path-matcher.js';
import type { PolicySection, Principal } from './judge/principals.js';
import { installGuards } from './guards/index.js';
import { rememberSystemChoices } from './guards/system-choices.js';
import {
  FLAGS_VARIABLE,
  LEARN_VARIABLE,
  LINEAGE_VARIABLE,
  WATCH_VARIABLE,
  type Lineage,
  readLineage,
} from './inheritance.js';
import { configuredModules } from './own-needs.js';
import { standardFolders } from './places.js';
import { core } from './sealed-realm.js';

function announce({ app, unowned, packages = new Map() }: PolicySection): void {
  const table = (grants: Grants): GrantTable =>
    Object.fromEntries(PERMISSIONS.filter((name) => grants[name]).map((name) => [name, grants[name]]));
  const holders = [...packages, ...Object.entries({ app, unowned })].filter(([, grants]) => grants);
  const grants = Object.fromEntries(holders.map(([name, held]) => [name, table(held!)]));
  publish('permissions', { message: `Permissions are on, with grants for ${holders.length} packages`, grants });
}

function variablesOf(settings: Settings, appFolders: string[]): Authority['variablesFor'] {
  // An empty variable counts as unset, and still displaces one that a package made up.
  const fixed = {
    STANCHION_CONFIG: settings.configFile ?? '',
    STANCHION_MODE: settings.mode,
    STANCHION_LOG: settings.log ?? '',
    [FLAGS_VARIABLE]: process.env[FLAGS_VARIABLE] ?? '',
    [LEARN_VARIABLE]: process.env[LEARN_VARIABLE] ?? '',
  };
  return (principal: Principal) => {
    const isApp = principal.kind === 'app' || principal.kind === 'trusted' || authority.isTool(principal);
    const lineage: Lineage = {
      appFolders,
      starter: isApp ? undefined : principal.kind === 'package' ? principal.name : '',
    };
    return { ...fixed, [LINEAGE_VARIABLE]: JSON.stringify(lineage) };
  };
}

export function activatePermissions(settings: Settings): void {
  const { [FLAGS_VARIABLE]: flagText, [LEARN_VARIABLE]: learnText } = process.env;
  const flags = flagText ? (JSON.parse(flagText) as ProcessFlags) : undefined;
  const lineage = readLineage();
  const root = realPath(settings.root);
  const appFolders = lineage?.appFolders ?? findAppFolders(root);
  const places: Places = { ...standardFolders(root, realPath), packages: new core.PackageFolders(appFolders) };
  setProject(root, places.packages);
  const recorder = learnText
    ? new (require('./learn/recorder.js') as typeof import('./learn/recorder.js')).Recorder(learnText, places)
    : undefined;

  const watch = !recorder && settings.mode === 'audit' ? process.env[WATCH_VARIABLE] : undefined;
  let policy = recorder ? recorder.policyToLearnUnder(settings.config.permissions) : settings.config.permissions;
  // The sandbox holds the app to its entry, so an audit of the sandbox reports all that such an entry must list.
  if (watch && policy && !flags?.closed) policy = { ...policy, app: policy.app ?? {} };
  const principals = new core.Principals(policy, places, flags !== undefined, lineage?.starter);
  const stack = new core.CallStack(principals);
  const guarded = [
    ownCode,
    path.join(root, 'node_modules'),
    settings.configFile,
    settings.log,
    ...configuredModules(settings),
  ];
  const judge = new core.Judge(principals, stack, {
    flags,
    onVainSearch: recorder && ((refusal) => recorder.record(refusal)),
    protectedPaths: guarded.flatMap((file) => (file ? [realPath(file)] : [])),
    onFirstUse: (name, permission, grant) =>
      publish('grant-used', { message: `${name} used its ${permission} grant`, package: name, permission, grant }),
  });
  const enforcing = !recorder && settings.mode === 'enforce';

  Object.assign(authority, {
    principals,
    stack,
    judge,
    enforcing,
    learning: recorder !== undefined,
    appHasEntry: settings.config.permissions?.app !== undefined,
    recordFinding: recorder && ((finding) => recorder.recordFinding(finding)),
    isTool: (principal) => recorder?.isTool(principal) ?? false,
    variablesFor: variablesOf(settings, appFolders),
    onRefusal(refusal, call) {
      if (recorder) return void recorder.record(refusal, call);
      const { reportDenial } = require('./denial.js') as typeof import('./denial.js');
      const error = reportDenial(refusal, call);
      return enforcing ? error : undefined;
    },
  } satisfies Authority);

  if (pm2) (require('./pm2.js') as typeof import('./pm2.js')).admitPm2(pm2);
  if (settings.config.permissions) announce(settings.config.permissions);
  if (enforcing && process.permission) {
    const problem =
      "Node's --permission hides Node's source, so a package can pass off a call or a variable as Node's.";
    warn('STANCHION_WEAK_EXEMPTIONS', `${problem} Use stanchion run --sandbox in its place.`);
  }
  if (policy) checkYarnLayout();
  if (policy && !enforcing && !recorder) rememberSystemChoices();
  if (watch) {
    const { reportKernelDenials } = require('./sandbox/audit.js') as typeof import('./sandbox/audit.js');
    reportKernelDenials(watch, policy?.app ? 'no-grant' : 'no-flag');
  }
  installGuards(policy, flags);
  if (recorder ? policy?.builtins !== 'open' : policy?.builtins === 'locked') {
    (
      require('./locked-builtins/install.js') as typeof import('./locked-builtins/install.js')
    ).lockBuiltinsOnceServing();
  }
}
