// Lets `learn --app` see what addons and other programs open, and records it as needed by the app.
import fs from 'node:fs';
import path from 'node:path';
import type { Grants } from '../../config/sections/permissions.js';
import { readSettings } from '../../config/settings.js';
import { attempt, isInside, realPath, stat } from '../../host/paths.js';
import { entryFor } from '../entries.js';
import { GrantSet } from '../judge/grant-set.js';
import { readRun } from '../learn/read-run.js';
import type { Observation } from '../learn/recorder.js';
import { configuredModules } from '../own-needs.js';
import { type Finding, Findings, createFindingsFile } from './findings.js';
import { landlockVersion, launcherPath } from './kernel.js';
import { type Program, describeProgram, launcherArguments, layerRules, policyTables } from './layers.js';

/** Writing there could change what runs or what is allowed, and `learn` grants that to nobody. */
function isProtected(file: string, { settings, places }: Program): boolean {
  const own = [settings.configFile, settings.log, ...configuredModules(settings)];
  return (
    /\/(node_modules(\/|$)|stanchion\.json$)/.test(file) ||
    places.packages.ownerOf(file) !== undefined ||
    own.some((one) => one !== undefined && isInside(file, realPath(one)))
  );
}

function observationsOf(found: Finding[], program: Program): Observation[] {
  const { places, settings } = program;
  const holders = policyTables(settings).map((grants: Grants) => new GrantSet('', grants, places));
  // What the user has denied stays denied. Only `"net": true` covers an abstract socket, which is too much to infer.
  const uses = found.map(({ use }) => use).filter((use) => !holders.some((holder) => holder.denies(use)));
  return uses.map((use) => ({
    ...use,
    holder: 'app',
    name: 'app',
    folders: [],
    entry: entryFor(use, places),
    isFolder: path.isAbsolute(use.resource) && attempt(() => stat(use.resource).isDirectory()) === true,
    isProtected: use.kind === 'anything' || (use.permission === 'write' && isProtected(use.resource, program)),
    isVain: false,
    needsOwnGrant: false,
  }));
}

/**
 * Runs `command` through `run`, and adds to the request's folder what no guard saw. Only Node with a script is watched,
 * since that is all the sandbox runs, and the files of a test runner or of npm are no part of the program.
 */
export async function watchWhileLearning(
  command: string[],
  request: { folder: string; app: boolean },
  run: (command: string[], env: NodeJS.ProcessEnv) => Promise<number>,
  env: NodeJS.ProcessEnv,
): Promise<number> {
  const scriptAt = command.indexOf('--') + 1;
  if (!request.app || command[0] !== process.execPath || scriptAt === 0 || landlockVersion() === 0)
    return run(command, env);
  const program = describeProgram(command[scriptAt]!, command.slice(1, scriptAt - 1), readSettings(env));
  const tables = [...policyTables(program.settings), { write: [request.folder] }];
  const layers = layerRules(program, [tables], { warn: () => {}, refuse: () => {} });
  const file = createFindingsFile();
  try {
    const findings = new Findings(file, program.places);
    const code = await run([launcherPath(), '--watch', file, ...launcherArguments(layers), '--', ...command], env);
    for (const { permission, resource } of readRun(request.folder).observations) findings.claim(permission, resource);
    const lines = observationsOf(findings.take(), program).map((observation) => `${JSON.stringify({ observation })}\n`);
    fs.writeFileSync(path.join(request.folder, 'kernel.jsonl'), lines.join(''));
    return code;
  } finally {
    fs.rmSync(file, { force: true });
  }
}
