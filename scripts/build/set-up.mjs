// Installs what is missing of the system's tools, with apt. `npm test` and the checks in .ci both go through here.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { SYSTEM_TOOLS, findProgram, succeeds } from './system-tools.mjs';
import { fail } from './tools.mjs';

/** With --no-remove, apt gives up where it would have to take away something that the user installed. */
const INSTALL = ['install', '-y', '-qq', '--no-install-recommends', '--no-remove', '-o', 'DPkg::Lock::Timeout=120'];

/** @param {string} name */
const toolNamed = (name) => SYSTEM_TOOLS[name] ?? fail(`scripts/build/system-tools.mjs has no tool named ${name}.`);
/** @param {string[]} names */
const missingOf = (names) => [...new Set(names)].filter((name) => !toolNamed(name).isInstalled());
/** @param {string[]} names */
const packagesOf = (names) => [...new Set(names.flatMap((name) => toolNamed(name).packages))];

/** @param {string[]} command */
function asRoot(...command) {
  const sudo = process.getuid?.() === 0 ? [] : ['sudo'];
  const [program = '', ...args] = [...sudo, 'env', 'DEBIAN_FRONTEND=noninteractive', ...command];
  return spawnSync(program, args, { stdio: ['ignore', 'ignore', 'inherit'] }).status === 0;
}

/** Tests start servers of their own, so a service that came with a package need not run, now or after a restart. */
function disableServices(/** @type {string[]} */ installed) {
  const services = installed.flatMap((name) => toolNamed(name).service ?? []);
  if (services.length === 0 || !findProgram('systemctl')) return;
  console.error(`Turning off the services that came with them: ${services.join(' ')}`);
  const isSystemdRunning = fs.existsSync('/run/systemd/system');
  asRoot('systemctl', 'disable', '--quiet', ...(isSystemdRunning ? ['--now'] : []), ...services);
}

/** @param {string[]} missing */
function install(missing) {
  const packages = packagesOf(missing).join(' ');
  if (!findProgram('apt-get')) return console.error(`There is no apt-get here to install: ${packages}`);
  console.error(`Installing with apt-get: ${packages}`);
  // This asks for a password once, and not again for each command after a refusal.
  if (!asRoot('true')) return console.error('Nothing was installed: that needs root, or sudo.');
  // A program can be missing from PATH while its package is there. Then the service is the user's, and stays on.
  const fresh = missing.filter((name) => !succeeds('dpkg', '--status', toolNamed(name).service ?? name));
  asRoot('apt-get', 'update', '-qq');
  // One package that this system does not have must not keep the others out.
  if (!asRoot('apt-get', ...INSTALL, ...packagesOf(missing)) && missing.length > 1) {
    for (const name of missing) asRoot('apt-get', ...INSTALL, ...packagesOf([name]));
  }
  disableServices(fresh.filter((name) => toolNamed(name).isInstalled()));
}

/** Installs the tools that are missing, as far as it can. @param {string[]} names keys of `SYSTEM_TOOLS` */
export function installTools(names) {
  const missing = missingOf(names);
  if (missing.length > 0) install(missing);
}

/** The same, but this ends the process if any is still missing. @param {string[]} names */
export function requireTools(names) {
  installTools(names);
  const missing = missingOf(names);
  if (missing.length > 0) fail(`cannot go on without these Debian packages: ${packagesOf(missing).join(' ')}`);
}
