// What a process can tell about the pm2 that started it. pm2 does not run an app directly: it runs a script of its
// own, called a container, which sets the process up and then loads the app. This file is read before any of that.
import fs from 'node:fs';
import Module from 'node:module';
import { divertUserErrors } from '../kernel/user-error.js';
import { isMainThread } from './thread.js';

// Captured before any guard wraps them.
const { closeSync, openSync, writeSync } = fs;
const { env } = process;
const CONTAINER = /[\\/]lib[\\/]ProcessContainer(Fork)?\.js$/;

export interface Pm2 {
  /** The path of pm2's container, and of the app that it loads. */
  container: string;
  script: string;
  /** Whether this process is a worker in the cluster of pm2's daemon. */
  isCluster: boolean;
  /** In cluster mode the container writes the app's logs itself. In fork mode the daemon does, and these are empty. */
  logs: string[];
  errorLogs: string[];
  changesUser: boolean;
  /** In cluster mode, the app's variables and settings, until the container has moved them into the environment. */
  pending: Record<string, unknown> | undefined;
}

/** A package chooses the variables of a process that it starts, so it could pose as pm2 and name any file as a log. */
const isPackagesChild = (): boolean => env.STANCHION_LINEAGE?.includes('"starter"') === true;

function findPm2(): Pm2 | undefined {
  if (!isMainThread || !(env.pm2_env || env.pm_exec_path) || isPackagesChild()) return undefined;
  // Where pm2's script is `stanchion run`, the container has loaded already and is no longer in `argv`.
  const loaded = Object.keys((Module as unknown as { _cache: object })._cache);
  const container = [process.argv[1] ?? '', ...loaded].find((file) => CONTAINER.test(file));
  if (container === undefined) return undefined;
  const isCluster = !container.endsWith('Fork.js');
  const pending = isCluster && env.pm2_env ? (JSON.parse(env.pm2_env) as Record<string, unknown>) : undefined;
  const app = pending ?? env;
  const files = (...keys: string[]): string[] =>
    // pm2 takes these names to mean no file.
    keys.flatMap((key) => (isCluster && app[key] && !/NULL|\/dev\/null/.test(`${app[key]}`) ? `${app[key]}` : []));
  return {
    container,
    script: String(app.pm_exec_path),
    isCluster,
    logs: files('pm_out_log_path', 'pm_err_log_path', 'pm_log_path'),
    errorLogs: files('pm_err_log_path', 'pm_log_path'),
    changesUser: Boolean(app.uid || app.gid),
    pending,
  };
}

/** Undefined unless pm2's container runs this thread. */
export const pm2 = findPm2();

/** The script that this process was started to run. */
export const entryScript = (): string | undefined =>
  pm2 && process.argv[1] === pm2.container ? pm2.script : process.argv[1];

/** Which of an app's instances this is, counted from 0. It goes by variables alone, which last into the sandbox. */
export function pm2Instance(): number {
  if (env.pm_id === undefined || isPackagesChild()) return 0;
  const instance = env[env.instance_var ?? 'NODE_APP_INSTANCE'] ?? '';
  return /^\d{1,4}$/.test(instance) ? Number(instance) : 0;
}

/**
 * Writes to the error log of a cluster worker, whose descriptor 2 is the daemon's log and not the app's. It is for
 * when the container's own stream is not open yet, or will not be flushed. False elsewhere, and if it fails.
 */
export function appendToPm2Log(text: string): boolean {
  if (!pm2?.isCluster) return false;
  // This is what `pm2 logs` and pm2-runtime print as it comes.
  if (process.connected) process.send!({ type: 'log:err', topic: 'log:err', data: text }, Boolean);
  const { O_WRONLY, O_APPEND, O_CREAT } = fs.constants;
  // A file that root made now could not be opened by the user whom the container is about to become.
  const flags = O_WRONLY | O_APPEND | (pm2.changesUser ? 0 : O_CREAT);
  try {
    for (const file of pm2.errorLogs) {
      const fd = openSync(file, flags);
      try {
        writeSync(fd, text);
      } finally {
        closeSync(fd);
      }
    }
    return true;
  } catch {
    return false;
  }
}

divertUserErrors(appendToPm2Log);

/**
 * A cluster worker starts with the daemon's folder and variables, which are those of whoever first ran pm2. The
 * container swaps in the app's only after the preload, which would then have read the wrong config, or none.
 */
export function adoptPm2Environment(): void {
  const app = pm2?.pending;
  if (!app) return;
  pm2!.pending = undefined;
  // A daemon that was first run in audit mode must not keep every later app in it.
  for (const name of Object.keys(env)) if (name.startsWith('STANCHION_')) delete env[name];
  // Node has read NODE_OPTIONS already, so the app's would tell of preloads that never ran.
  for (const [name, value] of Object.entries(app)) if (name !== 'NODE_OPTIONS') env[name] = String(value);
  if (typeof app.pm_cwd === 'string') process.chdir(app.pm_cwd);
}
