import { OPTIONS, type OptionName, parseOption } from '../config/settings.js';
import { suggest } from '../config/suggest.js';
import { usageError } from '../kernel/user-error.js';
import type { ProcessFlags } from '../permissions/judge/judge.js';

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

/** Flags end at the program's name, so `util.parseArgs` cannot serve: it would read the program's own too. */
export function parseRunFlags(args: string[], switches: string[] = []): RunFlags {
  const flags: RunFlags = { env: {}, nodeFlags: [], rest: [...args], switches: new Set(), isCommand: false };
  const { rest } = flags;
  const permissions: ProcessFlags = { closed: false };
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
    if (Object.hasOwn(OPTIONS, name)) {
      const text = value();
      const parsed = parseOption(name, text, flag);
      flags.env[OPTIONS[name].variable] = typeof parsed === 'string' ? parsed : text;
    } else if (switches.includes(word)) {
      flags.switches.add(word);
    } else if (/^--(allow|deny)-/.test(flag) && flagSyntax().PERMISSION_FLAGS.includes(flag)) {
      const problem = flagSyntax().addPermissionFlag(permissions, flag, inline);
      if (problem) throw usageError(problem);
      flags.env.STANCHION_PERMISSION_FLAGS = JSON.stringify(permissions);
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
  return flags;
}
