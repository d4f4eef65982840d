import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { GrantTable } from '../../config/sections/permissions.js';
import { type Settings, readSettings } from '../../config/settings.js';
import { binaryFolder, binaryPath, ownCode } from '../../host/native.js';
import { replaceProcess } from '../../host/replace-process.js';
import { StanchionError } from '../../kernel/errors.js';
import { printable } from '../../kernel/printable.js';
import { findPackage, namesIn } from '../../identity/dependency-graph.js';
import { attempt, dirname, realPath, upFrom } from '../../host/paths.js';
import type { ProcessFlags } from '../judge/judge.js';
import { PackageFolders, manifestFolder } from '../../identity/package-folders.js';
import type { Places } from '../../io/path-matcher.js';
import { FLAGS_VARIABLE } from '../inheritance.js';
import { ownGrants, configuredModules } from '../own-needs.js';
import { standardFolders } from '../places.js';
import { type Rule, baseRules, grantRules } from './rules.js';

/** The first version of Landlock that knows TCP ports. */
export const PORTS_ABI = 4;

const refuse = (problem: string): StanchionError => new StanchionError('ERR_STANCHION_SANDBOX', printable(problem));
/** Prints at once: Node's own warnings wait for a tick, and this process is replaced before the next. */
const warn = (code: `STANCHION_${string}`, message: string): void =>
  console.error(`stanchion: warning: ${printable(message)} [${code}]`);
const launcherPath = (): string => binaryPath('stanchion-sandbox');

/** The kernel's version of Landlock, or 0 if it has none. */
export function landlockVersion(): number {
  if (process.platform !== 'linux') return 0;
  return Number(spawnSync(launcherPath(), ['--version'], { encoding: 'utf8', timeout: 10_000 }).stdout) || 0;
}

/** Reading the program, its packages and Stanchion itself. Of the project's own folder, only code is readable. */
function codeRules(entry: string, settings: Settings, { packages }: Places): Rule[] {
  const ownRoot = dirname(ownCode);
  const ownDependencies = [...namesIn(ownRoot, 'dependencies'), 'ioredis', '@opentelemetry/api'];
  const above = [...packages.appFolders, dirname(entry)].flatMap((folder) => [...upFrom(folder)]);
  const files = [
    entry,
    ownCode,
    path.join(ownRoot, 'package.json'),
    ...ownDependencies.flatMap((name) => findPackage(name, ownRoot) ?? []),
    ...above.flatMap((folder) => [path.join(folder, 'node_modules'), path.join(folder, 'package.json')]),
    ...packages.linkedFolders(),
    ...configuredModules(settings),
    ...[settings.configFile, process.env.NODE_EXTRA_CA_CERTS].flatMap((file) => file || []),
  ];
  return [
    ...[...new Set(files)].map((file): Rule => ['read', file]),
    ...packages.appFolders.map((folder): Rule => ['code', folder]),
    ['execute', binaryFolder()],
  ];
}

/** Node reads these as it starts, which no `learn` sees. What they hold ends up in the environment anyway. */
function envFileRules(nodeFlags: string[]): Rule[] {
  const files = nodeFlags.filter((_, at) => /^--env-file(-if-exists)?$/.test(nodeFlags[at - 1] ?? ''));
  return files.map((file) => ['read', file]);
}

/** Landlock's layers intersect, as flags and grants do. */
function layersOf({ config: { permissions } }: Settings): GrantTable[][] {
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
  return [...layers, [permissions.app ?? {}, permissions.unowned ?? {}, ...(permissions.packages?.values() ?? [])]];
}

/** Becomes a launcher that restricts itself and then becomes Node, so that every thread is bound from its start. */
export function enterSandbox(nodeFlags: string[], programAndArgs: string[]): void {
  const settings = readSettings();
  if (settings.mode === 'audit') throw refuse('The kernel cannot audit, only deny. Leave out --sandbox or audit mode.');
  const version = landlockVersion();
  if (version === 0) {
    throw refuse(
      '--sandbox needs Landlock, which this system lacks or blocks. Use Linux 5.13 or later with landlock in its lsm= list, or leave out --sandbox.',
    );
  }
  const layers = layersOf(settings);
  if (layers.length === 0)
    throw refuse('--sandbox has no grants to apply. Run `stanchion learn --app` first, or give --allow flags.');
  if (version < PORTS_ABI)
    warn('STANCHION_SANDBOX_PORTS', 'This kernel confines files but not TCP ports, which needs Linux 6.7.');

  const program = programAndArgs[0]!;
  const entry = realPath(attempt(() => require.resolve(path.resolve(program))) ?? program);
  const folders = standardFolders(settings.root, realPath);
  const home = entry.includes('node_modules') ? [] : [manifestFolder(dirname(entry)) ?? dirname(entry)];
  const places: Places = { ...folders, packages: new PackageFolders([...new Set([folders.root, ...home])]) };
  const { log } = settings;
  if (log) {
    attempt(() => fs.mkdirSync(dirname(log), { recursive: true }));
    attempt(() => fs.appendFileSync(log, '', { mode: 0o640 }));
  }

  const problems = new Set<string>();
  const shared = [...baseRules(), ...codeRules(entry, settings, places), ...envFileRules(nodeFlags)];
  const command = layers.flatMap((tables) => {
    const rules = [
      ...shared,
      ...grantRules([...tables, ownGrants(settings)], places, (problem) => problems.add(problem)),
    ];
    return [...rules.flatMap(([access, target]) => [`--${access}`, target]), '--restrict'];
  });
  for (const problem of problems) warn('STANCHION_SANDBOX_PATH', problem);
  replaceProcess(launcherPath(), [...command, '--', process.execPath, ...nodeFlags, '--', ...programAndArgs]);
}
