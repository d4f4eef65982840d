// Puts together everything that one run may do: what Node needs, the program's code, and the grants.
import fs from 'node:fs';
import path from 'node:path';
import { parseEnv } from 'node:util';
import type { GrantTable } from '../../config/sections/permissions.js';
import type { Settings } from '../../config/settings.js';
import { binaryFolder, ownCode } from '../../host/native.js';
import { attempt, dirname, exists, realPath, upFrom } from '../../host/paths.js';
import { findPackage, namesIn } from '../../identity/dependency-graph.js';
import { PackageFolders, manifestFolder } from '../../identity/package-folders.js';
import type { Places } from '../../io/path-matcher.js';
import { configuredModules, ownNetwork } from '../own-needs.js';
import { standardFolders } from '../places.js';
import { type Remarks, type Rule, baseRules, grantRules } from './rules.js';

export interface Program {
  /** The real path of the script. */
  entry: string;
  nodeFlags: string[];
  settings: Settings;
  places: Places;
}

export function describeProgram(script: string, nodeFlags: string[], settings: Settings): Program {
  const entry = realPath(attempt(() => require.resolve(path.resolve(script))) ?? script);
  const folders = standardFolders(settings.root, realPath);
  const home = entry.includes('node_modules') ? [] : [manifestFolder(dirname(entry)) ?? dirname(entry)];
  const packages = new PackageFolders([...new Set([folders.root, ...home])]);
  return { entry, nodeFlags, settings, places: { ...folders, packages } };
}

/** Reading the program, its packages and Stanchion itself. Of the project's own folder, only code is readable. */
function codeRules({ entry, settings, places: { packages } }: Program): Rule[] {
  const ownRoot = dirname(ownCode);
  const ownDependencies = [...namesIn(ownRoot, 'dependencies'), 'ioredis', '@opentelemetry/api'];
  const starts = [...packages.appFolders, dirname(entry), ...packages.linkedFolders()];
  const above = [...new Set(starts.flatMap((folder) => [...upFrom(folder)]))];
  const files = [
    entry,
    ownCode,
    path.join(ownRoot, 'package.json'),
    path.join(ownRoot, 'node_modules'),
    ...ownDependencies.flatMap((name) => findPackage(name, ownRoot) ?? []),
    ...above.flatMap((folder) => [path.join(folder, 'node_modules'), path.join(folder, 'package.json')]),
    ...packages.linkedFolders(),
    ...configuredModules(settings),
    ...[settings.configFile, process.env.NODE_EXTRA_CA_CERTS].flatMap((file) => file || []),
  ];
  return [
    ...[...new Set(files)].filter(exists).map((file): Rule => ['read', file]),
    ...packages.appFolders.map((folder): Rule => ['code', folder]),
    ['execute', binaryFolder()],
  ];
}

/** Node reads these as it starts, which no `learn` sees. What they hold ends up in the environment anyway. */
const envFilesIn = (nodeFlags: string[]): string[] =>
  nodeFlags.filter((_, at) => /^--env-file(-if-exists)?$/.test(nodeFlags[at - 1] ?? ''));

/** The variables as the program will have them, one of which may hold the address of the store. */
function variablesWith(envFiles: string[]): NodeJS.ProcessEnv {
  return Object.assign(
    {},
    ...envFiles.map((file) => attempt(() => parseEnv(fs.readFileSync(file, 'utf8')))),
    process.env,
  );
}

/** A rule needs a file that exists. A log that is a pipe or a socket, as /dev/stdout may be, needs no rule. */
function logRules(log: string | undefined): Rule[] {
  if (!log) return [];
  attempt(() => fs.mkdirSync(dirname(log), { recursive: true }));
  attempt(() => fs.appendFileSync(log, '', { mode: 0o640 }));
  return exists(realPath(log)) ? (['read', 'write'] as const).map((access) => [access, log]) : [];
}

export function policyTables({ config: { permissions } }: Settings): GrantTable[] {
  return [permissions?.app ?? {}, permissions?.unowned ?? {}, ...(permissions?.packages?.values() ?? [])];
}

/** The rules of each layer. A layer holds the union of its tables. */
export function layerRules(program: Program, layers: GrantTable[][], remarks: Remarks): Rule[][] {
  const { nodeFlags, settings, places } = program;
  const envFiles = envFilesIn(nodeFlags);
  const shared = [
    ...baseRules(),
    ...codeRules(program),
    ...envFiles.map((file): Rule => ['read', file]),
    ...logRules(settings.log),
  ];
  const own = { net: ownNetwork(settings, variablesWith(envFiles)) };
  return layers.map((tables) => [...shared, ...grantRules([...tables, own], places, remarks)]);
}

export function launcherArguments(layers: Rule[][]): string[] {
  return layers.flatMap((rules) => [...rules.flatMap(([access, target]) => [`--${access}`, target]), '--restrict']);
}
