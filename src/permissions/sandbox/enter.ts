// Starts `stanchion run --sandbox`.
import type { GrantTable } from '../../config/sections/permissions.js';
import { type Settings, readSettings } from '../../config/settings.js';
import { replaceProcess } from '../../host/replace-process.js';
import type { WarningCode } from '../../kernel/codes.js';
import { StanchionError } from '../../kernel/errors.js';
import { printable } from '../../kernel/printable.js';
import { FLAGS_VARIABLE, WATCH_VARIABLE } from '../inheritance.js';
import type { ProcessFlags } from '../judge/judge.js';
import { createFindingsFile } from './findings.js';
import { ABILITIES, lacking, landlockVersion, launcherPath } from './kernel.js';
import { describeProgram, launcherArguments, layerRules, policyTables } from './layers.js';
import type { Rule } from './rules.js';

const refuse = (problem: string): StanchionError => new StanchionError('ERR_STANCHION_SANDBOX', printable(problem));
/** Prints at once: Node's own warnings wait for a tick, and this process is replaced before the next. */
const warn = (code: WarningCode, message: string): void =>
  console.error(`stanchion: warning: ${printable(message)} [${code}]`);

/** Landlock's layers intersect, as flags and grants do. */
function layersOf(settings: Settings): GrantTable[][] {
  const { permissions } = settings.config;
  const flags = JSON.parse(process.env[FLAGS_VARIABLE] || '{}') as Partial<ProcessFlags>;
  const layers: GrantTable[][] = flags.closed ? [[flags]] : [];
  if (!permissions || (flags.closed && !permissions.app)) return layers;
  if (!permissions.app) {
    const advice = 'Run `stanchion learn --app`, or write permissions.app, to list what it needs.';
    warn(
      'STANCHION_SANDBOX_APP',
      `The app has no entry, so in the sandbox it holds only what its packages do. ${advice}`,
    );
  }
  return [...layers, policyTables(settings)];
}

function warnOfOldKernel(version: number, layers: Rule[][]): void {
  const lacks = lacking(version, layers);
  const open = lacks.filter((ability) => ability !== ABILITIES.renames);
  if (open.length < lacks.length) {
    const problem = 'In the sandbox this kernel fails every rename from one folder to another, with EXDEV.';
    warn('STANCHION_SANDBOX_KERNEL', `${problem} That needs Linux ${ABILITIES.renames.linux}.`);
  }
  if (open.length === 0) return;
  const list = open.map(({ name, linux }) => `${name} (Linux ${linux})`).join('; ');
  const code = open.includes(ABILITIES.tcp) ? 'STANCHION_SANDBOX_PORTS' : 'STANCHION_SANDBOX_KERNEL';
  warn(code, `This kernel is too old to confine: ${list}.`);
}

/** Becomes a launcher that restricts itself and then becomes Node, so that every thread is bound from its start. */
export function enterSandbox(nodeFlags: string[], programAndArgs: string[]): void {
  const settings = readSettings();
  const audits = settings.mode === 'audit';
  const version = landlockVersion();
  if (version === 0) {
    throw refuse(
      '--sandbox needs Landlock, which this system lacks or blocks. Use Linux 5.13 or later with landlock in its lsm= list, or leave out --sandbox.',
    );
  }
  const tables = layersOf(settings);
  if (tables.length === 0)
    throw refuse('--sandbox has no grants to apply. Run `stanchion learn --app` first, or give --allow flags.');

  const problems = new Set<string>();
  const layers = layerRules(describeProgram(programAndArgs[0]!, nodeFlags, settings), tables, {
    warn: (problem) => problems.add(problem),
    refuse(problem) {
      if (!audits) throw refuse(problem);
      problems.add(problem);
    },
  });
  warnOfOldKernel(version, layers);
  for (const problem of problems) warn('STANCHION_SANDBOX_PATH', problem);

  const mode = audits ? ['--watch', createFindingsFile()] : ['--abi', String(version)];
  if (audits) process.env[WATCH_VARIABLE] = `${process.pid}:${mode[1]}`;
  const node = [process.execPath, ...nodeFlags, '--', ...programAndArgs];
  replaceProcess(launcherPath(), [...mode, ...launcherArguments(layers), '--', ...node]);
}
