// Compiles the probes of one API, runs them, and asks the checker about each.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { project } from '../../support/project.mjs';
import { checkFolder, fixFolder, load } from './checker.mjs';
import { compile } from './compile.mjs';
import { KEEP_FLAG, PENDING_CALLS, sourceOf } from './probes.mjs';

const RUNNER = path.join(import.meta.dirname, 'run-probes.cjs');

export const isMeantToCrash = (verdict) => /^error|!$/.test(verdict ?? '');

const filesOf = ({ file, defines }, source) => ({ [file]: source, 'binding.gyp': JSON.stringify({ defines }) });

export function compileProbes(build, source = sourceOf(build)) {
  const flags = ['-O0', '-w', KEEP_FLAG, ...build.defines.map((name) => `-D${name}`)];
  return compile(path.join(project(filesOf(build, source)), build.file), flags);
}

/** The probes' source after `addons fix`. */
export async function fixedSourceOf(build) {
  return (await fixFolder(project(filesOf(build, sourceOf(build))))).changes[0].text;
}

/** For each probe, whether its call ends the process. */
export function crashesOf({ probes }, addon) {
  const crashes = [];
  while (crashes.length < probes.length) {
    const rest = probes.slice(crashes.length).map(([, list]) => list);
    const { stdout, stderr, signal, status } = spawnSync(process.execPath, [RUNNER, addon, crashes.length, ...rest], {
      encoding: 'utf8',
      timeout: 120_000,
    });
    crashes.push(...Array.from(stdout, () => false));
    if (/^SIG(ABRT|SEGV|BUS|TRAP|ILL|FPE)$/.test(signal)) crashes.push(true);
    else if (status !== 0) throw new Error(`Probe ${crashes.length} did not run (${signal ?? status}): ${stderr}`);
  }
  return crashes;
}

/** The calls that Node-API and the checker disagree about, as to whether they fail while an exception is pending. */
export function misjudgedPendingCalls(addon) {
  const script = 'const addon = require(process.argv[1]); addon.whilePending.call(new addon.Cell())';
  const digits = execFileSync(process.execPath, ['-p', script, addon], { encoding: 'utf8', timeout: 60_000 });
  const { failsWhilePending } = load('api/node-api.js');
  return PENDING_CALLS.filter((call, index) => Number(digits[index]) !== Number(failsWhilePending(call.split('(')[0])));
}

/** The checker's verdict on each probe, as the table writes it. */
export async function verdictsOn(build) {
  const folder = project(filesOf(build, ''));
  const verdicts = [];
  for (const [, , body] of build.probes) {
    fs.writeFileSync(path.join(folder, build.file), `${build.before}\n${build.binding('Probe', body)}\n`);
    const { findings } = await checkFolder(folder);
    verdicts.push(findings.map(({ severity, rule }) => `${severity} ${rule}`).join(', ') || null);
  }
  return verdicts;
}
