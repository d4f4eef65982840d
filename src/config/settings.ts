import fs from 'node:fs';
import path from 'node:path';
import { pm2Instance } from '../host/pm2.js';
import { isMainThread } from '../host/thread.js';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';
import { durationAdvice, parseBudget } from './duration.js';
import type { Config } from './schema.js';
import type { Reject } from './shape.js';
import { parseSize, sizeAdvice } from './size.js';
import { suggest } from './suggest.js';

/** Flags, variables and the config file, merged. Budgets are milliseconds, or Infinity when off. */
export interface Settings {
  /** Absent when there is no config file. */
  configFile: string | undefined;
  /** The config file's folder, or else the working directory. */
  root: string;
  config: Config;
  mode: 'enforce' | 'audit' | 'off';
  watchdog: 'lazy' | 'precise';
  callbackMs: number;
  taskMs: number;
  startupMs: number;
  /** Whether the user chose these budgets. One that they did not applies only while a server listens. */
  callbackIsSet: boolean;
  taskIsSet: boolean;
  log: string | undefined;
  crashes: 'contain' | 'exit';
  /** Resident bytes. Absent for the container's or the machine's, and Infinity when memory is not guarded. */
  memoryLimit: number | undefined;
}

const toBudget = (text: string, reject: Reject): number =>
  parseBudget(text) ?? reject(`is not a duration: "${text}". ${durationAdvice(text, true)}`);
const toSize = (text: string, reject: Reject): number =>
  parseSize(text) ?? reject(`is not a size: "${text}". ${sizeAdvice(text)}`);
const toPath = (text: string): string => path.resolve(text);
const oneOf =
  <const Name extends string>(...names: Name[]) =>
  (text: string, reject: Reject): Name =>
    names.find((name) => name === text.trim()) ?? reject(`cannot be "${text}". ${suggest(text, names)}`);

/** The flags of `run` that take a value. The launcher passes each on in its variable, so children inherit it. */
export const OPTIONS = {
  timeout: { variable: 'STANCHION_TIMEOUT', parse: toBudget },
  'task-timeout': { variable: 'STANCHION_TASK_TIMEOUT', parse: toBudget },
  watchdog: { variable: 'STANCHION_WATCHDOG', parse: oneOf('lazy', 'precise') },
  crashes: { variable: 'STANCHION_CRASHES', parse: oneOf('contain', 'exit') },
  'memory-limit': { variable: 'STANCHION_MEMORY_LIMIT', parse: toSize },
  config: { variable: 'STANCHION_CONFIG', parse: toPath },
  mode: { variable: 'STANCHION_MODE', parse: oneOf('enforce', 'audit', 'off') },
  log: { variable: 'STANCHION_LOG', parse: toPath },
};

/** Holds the mode once a process has said that it runs with no protection, so that its children do not say it again. */
export const ANNOUNCED_VARIABLE = 'STANCHION_ANNOUNCED';

/**
 * The key of the environment data that holds the mode of a thread with no protection. Node copies that data to every
 * Worker, even to one that has an `env` of its own and still inherits the preload.
 */
export const INHERITED_MODE = 'stanchion unprotected';

export type OptionName = keyof typeof OPTIONS;
type OptionValue<Name extends OptionName> = ReturnType<(typeof OPTIONS)[Name]['parse']>;

/** `origin` is the flag or variable to blame. */
export function parseOption<Name extends OptionName>(name: Name, text: string, origin: string): OptionValue<Name> {
  return OPTIONS[name].parse(text, (problem) => {
    throw new StanchionError('ERR_STANCHION_OPTION', printable(`${origin} ${problem}`));
  }) as OptionValue<Name>;
}

export function findConfigFile(from: string): string | undefined {
  for (let folder = from; ; folder = path.dirname(folder)) {
    const file = path.join(folder, 'stanchion.json');
    // A broken link counts as found: running on without its permissions would fail open.
    if (fs.lstatSync(file, { throwIfNoEntry: false })) return file;
    if (folder === path.dirname(folder)) return undefined;
  }
}

/** The settings of a thread that runs with no protection. The library's own functions still consult them. */
export function withNothingOn({ mode, root }: Pick<Settings, 'mode' | 'root'>): Settings {
  const budgets = {
    callbackMs: Infinity,
    taskMs: Infinity,
    startupMs: Infinity,
    callbackIsSet: false,
    taskIsSet: false,
  };
  return {
    configFile: undefined,
    root,
    config: {},
    mode,
    watchdog: 'lazy',
    ...budgets,
    log: undefined,
    crashes: 'exit',
    memoryLimit: Infinity,
  };
}

/** A Worker has limits on memory of its own, which Node enforces by ending it. */
export const guardsMemory = ({ memoryLimit, config }: Settings): boolean =>
  isMainThread && Math.min(memoryLimit ?? 0, config.memory?.request ?? Infinity) < Infinity;

export function readSettings(env: NodeJS.ProcessEnv = process.env): Settings {
  const option = <Name extends OptionName>(name: Name): OptionValue<Name> | undefined => {
    const { variable } = OPTIONS[name];
    return env[variable] ? parseOption(name, env[variable], variable) : undefined;
  };
  // This is the way out in an emergency, so a mistake in the file or in another variable must not block it.
  if (option('mode') === 'off') return withNothingOn({ mode: 'off', root: '.' });
  const configFile = option('config') ?? findConfigFile(process.cwd());
  const config: Config = configFile ? (require('./file.js') as typeof import('./file.js')).loadConfig(configFile) : {};
  const metrics = config.telemetry?.prometheus;
  // pm2's daemon does not sum its instances' metrics, so each serves its own on the next port.
  if (metrics) metrics.port = Math.min(metrics.port + pm2Instance(), 65_535);
  return {
    configFile,
    root: configFile ? path.dirname(configFile) : process.cwd(),
    config,
    mode: option('mode') ?? config.mode ?? 'enforce',
    watchdog: option('watchdog') ?? config.timeouts?.watchdog ?? 'lazy',
    callbackMs: option('timeout') ?? config.timeouts?.callback ?? 1000,
    taskMs: option('task-timeout') ?? config.timeouts?.task ?? 5000,
    startupMs: config.timeouts?.startup ?? 60_000,
    callbackIsSet: (option('timeout') ?? config.timeouts?.callback) !== undefined,
    taskIsSet: (option('task-timeout') ?? config.timeouts?.task) !== undefined,
    log: option('log') ?? config.log,
    crashes: option('crashes') ?? config.crashes ?? 'contain',
    memoryLimit: option('memory-limit') ?? config.memory?.limit,
  };
}
