// Guards `run`. It works out which program a call would start, and gives the child the variables that keep a Node
// process under the same policy. What any other program does once it has started is beyond the guards.
import type { ChildProcess } from 'node:child_process';
import { keepingLastMatch } from '../../budgets/time/shared-state.js';
import { realPath, resolve } from '../../host/paths.js';
import { pinPath } from '../../io/file-arguments.js';
import type { PermissionError } from '../../kernel/errors.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../../kernel/primordials.js';
import { type Call, authority, callAt, check, runInCall } from '../authority.js';
import { type Environment, childEnvironment } from '../child-environment.js';
import type { UseKind } from '../../io/use.js';
import { core } from '../sealed-realm.js';
import { programsIn } from '../shell-command.js';
import { realEnv } from './env.js';
import { guard } from './inspect.js';

interface Launch {
  file: string;
  args: string[];
  env: Environment;
  cwd: unknown;
}
type Options = Record<string, unknown>;

const UV_EACCES = process.platform === 'win32' ? -4092 : -13;
const UNRUNNABLE = process.platform === 'win32' ? '\\\\.\\NUL\\none' : '/dev/null';
/** These make any program run other code. */
const HIJACKS = /^(LD_|DYLD_|BASH_FUNC_|(BASH_ENV|ENV|SHELLOPTS|PS4|GCONV_PATH|OPENSSL_CONF)$)/;
const startingEnv: Environment = { ...realEnv };

function refuseLaunch(call: Call, { file, args, env, cwd }: Launch): PermissionError | undefined {
  if (call.actor.exempt) return undefined;
  const ask = (kind: UseKind, resource: string): PermissionError | undefined =>
    check(call, { permission: 'run', kind, resource });
  const hijack = Object.keys(env).find((name) => HIJACKS.test(name) && env[name] !== startingEnv[name]);
  if (hijack) return ask('anything', `${file} with ${hijack} set`);

  const folder = pinPath([cwd], 0);
  const from = realPath(typeof folder === 'string' && folder !== '' ? folder : '.');
  const nameOf = (program: string): string =>
    core.programs().programName(program, env.PATH ?? '/usr/bin:/bin', from, authority.principals.places);
  const program = nameOf(file);
  // A command that only starts programs needs those, and not the shell.
  const programs =
    /^(sh|bash|dash)$/.test(program) && args.length === 2 && args[0] === '-c' ? programsIn(args[1]!) : undefined;
  if (!programs) return ask('program', program);
  let error: PermissionError | undefined;
  for (const inner of programs) error ??= ask('shell-program', nameOf(inner));
  return error;
}

const checkLaunch = (call: Call, launch: Launch): PermissionError | undefined =>
  keepingLastMatch(() => refuseLaunch(call, launch));

/** Node's test runner starts its children for itself. */
function callOf(checked: AnyFunction): Call {
  const call = callAt(checked);
  return authority.stack.caller(checked, 'run') === core.trusted ? { ...call, actor: core.trusted } : call;
}

/** The package that the child's own code will act as. */
function starterOf({ actor }: Call): Call['actor'] {
  return actor === core.trusted ? authority.principals.main : actor;
}

function copyOf(env: unknown): Environment {
  const copy: Environment = Object.create(null);
  const source = (env === process.env || !env ? realEnv : env) as Options;
  for (const name in source) if (source[name] !== undefined) copy[name] = `${source[name]}`;
  // A name such as "A=B" would smuggle in a second value for A.
  for (const name of Object.keys(copy)) if (name.indexOf('=') > 0) delete copy[name];
  return copy;
}

let approved: object | undefined;

/** Each ChildProcess holds a native handle, which starts whatever it is told to. */
function guardHandles(prototype: object): void {
  guard(prototype, 'spawn', (spawn) => {
    return function (this: object, ...args: unknown[]): unknown {
      return approved === this ? apply(spawn, this, args) : UV_EACCES;
    };
  });
}

function substituteError(child: ChildProcess, error: PermissionError): void {
  const emit = (name: string, ...args: unknown[]): boolean => {
    if (name === 'error') Reflect.deleteProperty(child, 'emit');
    return apply(getPrototypeOf(child).emit, child, name === 'error' ? [name, error] : [name, ...args]);
  };
  defineProperty(child, 'emit', { value: emit, configurable: true, writable: true });
}

function splitPair(pair: string): string[] {
  const equals = pair.indexOf('=', 1);
  return equals < 0 ? [pair, ''] : [pair.slice(0, equals), pair.slice(equals + 1)];
}

function guardSpawn(next: AnyFunction): AnyFunction {
  return function checked(this: ChildProcess & { _handle: object }, given: Options): unknown {
    const call = callOf(checked);
    let options = given;
    let error: PermissionError | undefined;
    if (typeof given?.file === 'string') {
      options = { ...given };
      const args = (options.args = Array.from((options.args as unknown[] | undefined) ?? [], String));
      const pairs = (options.envPairs as string[] | undefined)?.map(splitPair);
      const env = copyOf(pairs && Object.fromEntries(pairs.reverse()));
      error = checkLaunch(call, { file: String(options.file), args: args.slice(1), env, cwd: options.cwd });
      options.envPairs = Object.entries(childEnvironment(env, starterOf(call))).map(
        ([name, value]) => `${name}=${value}`,
      );
    }
    if (error) {
      // Launching what cannot run makes Node fail in its usual way, with its streams and events in order.
      options = { file: UNRUNNABLE, args: [options.file], envPairs: [], stdio: options.stdio };
      substituteError(this, error);
    }
    approved = this._handle;
    try {
      return runInCall(undefined, next, this, [options]);
    } finally {
      approved = undefined;
    }
  };
}

function guardSyncSpawn(childProcess: object, key: string): void {
  guard(childProcess, key, (next) => {
    return function checked(this: unknown, file: unknown, ...rest: unknown[]): unknown {
      const call = callOf(checked);
      const hasArgs = key !== 'execSync' && (Array.isArray(rest[0]) || rest[0] == null);
      const given = hasArgs ? rest[1] : rest[0];
      const isValid =
        typeof file === 'string' && (given == null || typeof given === 'object' || typeof given === 'function');
      if (!isValid) return apply(next, this, [file, ...rest]);

      const args = hasArgs ? Array.from((rest[0] as unknown[] | undefined) ?? [], String) : [];
      const options: Options = { ...(given as Options) };
      const env = copyOf(options.env);
      if (Object(options.cwd) === options.cwd) options.cwd = pinPath([options.cwd], 0);
      const { shell, cwd } = options;
      const defaultShell = process.platform === 'win32' ? (realEnv.comspec ?? 'cmd.exe') : '/bin/sh';
      const launch =
        shell || key === 'execSync'
          ? { file: typeof shell === 'string' && shell ? shell : defaultShell, args: ['-c', [file, ...args].join(' ')] }
          : { file, args };
      const error = checkLaunch(call, { ...launch, env, cwd });
      if (error && key !== 'spawnSync') throw error;
      if (error) return { error, status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
      options.env = childEnvironment(env, starterOf(call));
      return runInCall(undefined, next, this, key === 'execSync' ? [file, options] : [file, args, options]);
    };
  });
}

export function inspectExecve(checked: AnyFunction, args: unknown[]): void {
  const call = callOf(checked);
  if (typeof args[0] !== 'string') return;
  const argv = (args[1] = Array.from((args[1] as unknown[] | undefined) ?? [], String));
  const env = copyOf(args[2]);
  const error = checkLaunch(call, { file: resolve(args[0]), args: argv.slice(1), env, cwd: undefined });
  if (error) throw error;
  args[2] = { ...childEnvironment(env, starterOf(call)) };
}

export function guardChildProcesses(childProcess: typeof import('node:child_process')): void {
  const { _handle: handle } = new childProcess.ChildProcess() as unknown as { _handle: { close(): void } };
  guardHandles(getPrototypeOf(handle));
  handle.close();
  guard(childProcess.ChildProcess.prototype, 'spawn', guardSpawn);
  for (const key of ['spawnSync', 'execSync', 'execFileSync']) guardSyncSpawn(childProcess, key);
}
