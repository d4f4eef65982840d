// Sorts the flags of `run` and `learn` into Stanchion's own, Deno's and Node's.
import { OPTIONS, type OptionName, parseOption } from '../config/settings.js';
import { suggest } from '../config/suggest.js';
import { usageError } from '../kernel/user-error.js';
import type { PermissionFlag } from '../permissions/flag-syntax.js';

export interface RunFlags {
  /** The variables that carry the flags to the preload. */
  env: Record<string, string>;
  /** Flags that are Node's own, such as `--inspect`. */
  nodeFlags: string[];
  /** The program and its arguments. */
  rest: string[];
  /** Those of the command's own flags that were given. */
  switches: Set<string>;
  /** Whether `--` came before the program. */
  isCommand: boolean;
}

const MAY_BE_DENOS = /^-([A-Z]|-(allow-|deny-|ignore-|no-prompt|permission-set))/;
const NODE_PERMISSION = /(^|\s)--(experimental-)?permission(-audit)?(\s|$)/;

/** The usual ones, for which Node need not be asked. */
const NODE_FLAGS_WITH_VALUE = new Set(
  '-r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists'.split(' '),
);

let nodeHelp: string | undefined;

/** Only Node's help says which of its flags take a value, in lines such as `  --report-directory, --report-dir=...`. */
function takesValue(nodeFlag: string): boolean {
  const { spawnSync } = require('node:child_process') as typeof import('node:child_process');
  nodeHelp ??= spawnSync(process.execPath, ['--help'], { encoding: 'utf8', env: {} }).stdout;
  const spellings = nodeHelp?.match(/(?<=^ {2})-[\w-]+(, -[\w-]+)*(?==)/gm) ?? [];
  return spellings.some((names) => names.split(', ').includes(nodeFlag.replaceAll('_', '-')));
}

const flagSyntax = (): typeof import('../permissions/flag-syntax.js') => require('../permissions/flag-syntax.js');

/**
 * Beside Node's `--permission`, a flag that both have, such as `--allow-net`, is Node's. It also counts as Deno's where
 * the other flags would close that permission and say nothing more of it.
 */
function handOver(flags: RunFlags, permissions: PermissionFlag[], shared: Map<PermissionFlag, string>): void {
  const { readPermissionFlags } = flagSyntax();
  if (NODE_PERMISSION.test([...flags.nodeFlags, process.env.NODE_OPTIONS].join(' '))) {
    flags.nodeFlags.push(...shared.values());
    const others = permissions.filter((flag) => !shared.has(flag));
    const unspoken = [...shared.keys()].filter(([name]) => !others.some(([other]) => other === name));
    permissions = readPermissionFlags(others).closed ? [...others, ...unspoken] : others;
  }
  if (permissions.length > 0) flags.env.STANCHION_PERMISSION_FLAGS = JSON.stringify(readPermissionFlags(permissions));
}

/** Flags end at the program's name, so `util.parseArgs` cannot serve: it would read the program's own too. */
export function parseRunFlags(args: string[], switches: string[] = []): RunFlags {
  const flags: RunFlags = { env: {}, nodeFlags: [], rest: [...args], switches: new Set(), isCommand: false };
  const { rest } = flags;
  const permissions: PermissionFlag[] = [];
  /** Those of Deno's flags that this Node has too, as they were written. */
  const shared = new Map<PermissionFlag, string>();
  while (rest[0]?.startsWith('-')) {
    const word = rest.shift()!;
    flags.isCommand = word === '--';
    if (flags.isCommand) break;
    const [, flag = '', inline] = /^([^=]*)(?:=(.*))?$/s.exec(word)!;
    const value = (): string => {
      const text = inline ?? (rest[0]?.startsWith('--') ? undefined : rest.shift());
      if (!text) throw usageError(`${flag} needs a value. See \`stanchion run --help\`.`);
      return text;
    };
    const name = flag.slice(2) as OptionName;
    const ofDeno = MAY_BE_DENOS.test(flag) ? flagSyntax().permissionFlagsIn(flag, inline) : [];
    if (Object.hasOwn(OPTIONS, name)) {
      const text = value();
      const parsed = parseOption(name, text, flag);
      flags.env[OPTIONS[name].variable] = typeof parsed === 'string' ? parsed : text;
    } else if (switches.includes(word)) {
      flags.switches.add(word);
    } else if (ofDeno.length > 0) {
      permissions.push(...ofDeno);
      if (process.allowedNodeEnvironmentFlags.has(flag) && (inline === undefined || takesValue(flag)))
        shared.set(ofDeno[0]!, word);
    } else if (NODE_FLAGS_WITH_VALUE.has(flag)) {
      flags.nodeFlags.push(flag, value());
    } else if (flag === '--expose-gc' || process.allowedNodeEnvironmentFlags.has(flag)) {
      // The last word can only be the program.
      const mayHaveValue = inline === undefined && rest.length > 1 && !rest[0]!.startsWith('-');
      flags.nodeFlags.push(word, ...(mayHaveValue && takesValue(flag) ? [value()] : []));
    } else {
      const known = [
        ...Object.keys(OPTIONS).map((option) => `--${option}`),
        ...switches,
        ...flagSyntax().PERMISSION_FLAGS,
      ];
      throw usageError(`Unknown flag ${flag}. ${suggest(flag, known)}`);
    }
  }
  if (permissions.length > 0) handOver(flags, permissions, shared);
  return flags;
}
