import Module from 'node:module';
import path from 'node:path';
import { activeSettings } from '../config/active.js';
import { ANNOUNCED_VARIABLE, readSettings } from '../config/settings.js';
import { attempt } from '../host/paths.js';
import { whyUnsupported } from '../host/support.js';
import { pm2 } from '../host/pm2.js';
import { StanchionError } from '../kernel/errors.js';
import { warn } from '../kernel/events.js';
import { usageError } from '../kernel/user-error.js';
import { parseRunFlags } from './run-flags.js';

export const usage = `Usage: stanchion run [flags] app.js [args]

  --timeout 250ms            Budget of each callback, or off (default 1s)
  --task-timeout 2s          Budget of each worker-pool task, or off (default 5s)
  --watchdog lazy|precise    precise gives each promise continuation its own budget
  --crashes contain|exit     contain fails only the request that crashed (default)
  --memory-limit 512MB       Resident size to stay under, or off (default: the container's)
  --config FILE              Default: the nearest stanchion.json
  --mode enforce|audit|off   audit only reports; off runs the program untouched
  --log FILE                 Append events as JSON lines
  --allow-X[=a,b]            For the whole process, as in Deno. X is read, write, net, env,
  --deny-X[=a,b]             run, sys, ffi or hrtime. One allow flag closes all eight,
                             and a narrower entry beats a wider one.
  -A, -R, -W, -N, -E, -S     Allow all, read, write, net, env or sys
  --sandbox                  Have the kernel hold addons and children to the grants too

Node's own flags, such as --inspect, --import and --permission, may come before app.js too.`;

const preload = path.resolve(__dirname, '../register.js');

/** From NODE_OPTIONS, the preload has passed this command over. It takes the flags when Node starts again. */
const wasPassedOver = (): boolean => preload in Module.createRequire(preload).cache && !activeSettings();

/** False only where the preload will run the program with no protection, and say so. */
function wantsSandbox(): boolean {
  const { mode } = readSettings();
  if (mode === 'off') return false;
  const problem = whyUnsupported();
  if (problem && mode === 'enforce') throw problem;
  return !problem;
}

/** A worker that became another Node would be out of the daemon's cluster, and could not share its port. */
function refuseInPm2Cluster(what: string, remedy: string): void {
  if (pm2?.isCluster) throw new StanchionError('ERR_STANCHION_PM2', `In pm2's cluster mode, ${what}. ${remedy}`);
}

/** Starts Node again. Only the addon can do that in this very process, so without it the program is a child. */
function restart(args: string[]): Promise<number> {
  refuseInPm2Cluster('`stanchion run` cannot start Node again', "Give Node's flags, and no preload, in node_args.");
  if (whyUnsupported()) return (require('./child.js') as typeof import('./child.js')).standInForNode(args);
  const { replaceProcess } = require('../host/replace-process.js') as typeof import('../host/replace-process.js');
  return replaceProcess(process.execPath, args);
}

export function main(args: string[]): void | Promise<number> {
  const { env, nodeFlags, rest, switches } = parseRunFlags(args, ['--sandbox']);
  const [entry, ...programArgs] = rest;
  if (entry === undefined) throw usageError('Name the program to run: stanchion run app.js');
  if (activeSettings() && Object.keys(env).length > 0) {
    const problem = 'Stanchion was on before `stanchion run` started, so its flags do not apply.';
    warn('STANCHION_FLAGS_IGNORED', `${problem} Start the command without the preload, or use stanchion.json.`);
  }
  // A package that starts this command may not change the variables, and its program still runs.
  attempt(() => Object.assign(process.env, env));
  attempt(() => delete process.env[ANNOUNCED_VARIABLE]);
  // `fork` and `cluster` start their children with these.
  process.execArgv.push('--require', preload, ...nodeFlags);

  if (switches.has('--sandbox') && wantsSandbox()) {
    refuseInPm2Cluster('the daemon opens ports for the app, so --sandbox cannot hold', "Set exec_mode: 'fork'.");
    const { enterSandbox } =
      require('../permissions/sandbox/enter.js') as typeof import('../permissions/sandbox/enter.js');
    return enterSandbox(process.execArgv, rest);
  }
  if (nodeFlags.length > 0 || wasPassedOver()) return restart([...process.execArgv, '--', ...rest]);
  // Running in this very process keeps signals, stdio and the exit code exactly as they are under `node app.js`.
  process.argv.splice(1, Infinity, path.resolve(entry), ...programArgs);
  // Queued first, so that the program starts before any tick of the preload's, as it does under `--require`.
  process.nextTick(Module.runMain);
  require('../register.js');
}
