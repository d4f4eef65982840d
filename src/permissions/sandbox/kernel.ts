// What this kernel's Landlock can hold. Seccomp closes some of the rest, in native/crates/sandbox/src/filter.rs.
import { spawnSync } from 'node:child_process';
import { binaryPath } from '../../host/native.js';
import { StanchionError } from '../../kernel/errors.js';
import { printable } from '../../kernel/printable.js';
import type { Rule } from './rules.js';

const CAP_VARIABLE = 'STANCHION_SANDBOX_ABI';

export const launcherPath = (): string => binaryPath('stanchion-sandbox');

/** The kernel's version of Landlock, or 0 if it has none. The variable lowers it, to try an older kernel's rules. */
export function landlockVersion(): number {
  if (process.platform !== 'linux') return 0;
  const cap = process.env[CAP_VARIABLE]?.trim();
  if (cap && !/^\d+$/.test(cap)) {
    const problem = `${CAP_VARIABLE} cannot be "${cap}". Give a version of Landlock, such as 4, or unset it.`;
    throw new StanchionError('ERR_STANCHION_OPTION', printable(problem));
  }
  const { stdout } = spawnSync(launcherPath(), ['--version'], { encoding: 'utf8', timeout: 10_000 });
  return Math.min(Number(stdout) || 0, Number(cap || Infinity));
}

interface Ability {
  name: string;
  /** The first version of Landlock that has it, and of Linux. */
  abi: number;
  linux: string;
  /** Whether a layer with these rules is any different for the lack of it. */
  matters(has: (access: Rule[0], target?: string) => boolean): boolean;
}

const limitsPorts: Ability['matters'] = (has) =>
  (has('connect') || has('bind')) && !(has('connect', 'any') && has('bind', 'any'));
const limitsSockets: Ability['matters'] = (has) => has('socket') && !has('any', 'socket');

/** Without the first, such a rename fails. Without any other, the kernel allows more than the grants do. */
export const ABILITIES = {
  renames: { name: 'renames between folders', abi: 2, linux: '5.19', matters: () => true },
  tcp: { name: 'TCP ports', abi: 4, linux: '6.7', matters: limitsPorts },
  device: { name: 'control of devices that may only be read', abi: 5, linux: '6.10', matters: () => false },
  signal: { name: 'signals', abi: 6, linux: '6.12', matters: (has) => !has('any', 'signal') },
  abstract: { name: 'abstract sockets, given a unix: grant', abi: 6, linux: '6.12', matters: limitsSockets },
  unix: { name: 'other Unix sockets, given a unix: grant', abi: 9, linux: '7.1', matters: limitsSockets },
  udp: { name: 'UDP ports', abi: 10, linux: '7.2', matters: limitsPorts },
} satisfies Record<string, Ability>;

/** What these layers ask for and this version lacks. */
export function lacking(version: number, layers: Rule[][]): Ability[] {
  const mattersTo = ({ matters }: Ability, rules: Rule[]): boolean =>
    matters((access, target) => rules.some((rule) => rule[0] === access && (target ?? rule[1]) === rule[1]));
  const abilities: Ability[] = Object.values(ABILITIES);
  return abilities.filter((ability) => version < ability.abi && layers.some((rules) => mattersTo(ability, rules)));
}
