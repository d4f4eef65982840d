// npm run audit [-- --install]
// Looks up the locked npm packages and crates in the public lists of advisories. It fails on an advisory against what
// ships. Where a list cannot be had, it says that this part was not checked, and goes on.
// --install builds cargo-audit into .cache if it is missing, which takes minutes.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { workspace } from './build/crates.mjs';
import { findProgram } from './build/system-tools.mjs';
import { root, run } from './build/tools.mjs';

/** @typedef {{ advisories: string[] } | { problem: string }} Outcome */

const RUSTSEC = 'https://github.com/RustSec/advisory-db.git';
const DEADLINE_SECONDS = 60;
const ownTools = path.join(root, '.cache/cargo-audit');
const { values } = parseArgs({ options: { install: { type: 'boolean' } } });

/** Runs a tool that may wait on the network, and reads what it prints as JSON. @param {string} tool @param {string[]} args */
function ask(tool, args) {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0' };
  const limits = { timeout: DEADLINE_SECONDS * 1000, killSignal: 9, maxBuffer: 1 << 26 };
  const { status, stdout, stderr, error } = spawnSync(tool, args, { cwd: root, env, encoding: 'utf8', ...limits });
  const problem = error?.message ?? stderr.trim().split('\n')[0] ?? '';
  try {
    return { status, problem, report: JSON.parse(stdout) };
  } catch {
    return { status, problem };
  }
}

/** @param {string} scope npm's flag for which packages count @returns {Outcome} */
function auditPackages(scope) {
  // When it is set to work offline, npm asks nobody and reports that all is well.
  const { report, problem } = ask('npm', ['audit', '--json', '--package-lock-only', '--no-offline', scope]);
  if (!report?.vulnerabilities) return { problem: `the registry gave no advisories (${report?.message ?? problem})` };
  // A package that only depends on a flawed one has that one's name in `via`.
  const causes = Object.values(report.vulnerabilities).flatMap(({ via }) => via.filter(({ title = '' }) => title));
  return { advisories: causes.map(({ name, title, url }) => `${name}: ${title} ${url}`) };
}

/** @param {string} database an empty folder @returns {Outcome} */
function auditCrates(database) {
  const installed = findProgram('cargo-audit', [path.join(ownTools, 'bin')]);
  if (!installed && !values.install)
    return { problem: 'cargo-audit is not installed. Run `npm run audit -- --install`' };
  // The list comes first, so that no minutes go into a tool that would have nothing to read.
  const clone = ask('git', ['clone', '--quiet', '--depth=1', RUSTSEC, database]);
  if (clone.status !== 0) return { problem: `the RustSec database cannot be fetched (${clone.problem})` };
  if (!installed) run('cargo', ['install', '--quiet', '--locked', '--root', ownTools, 'cargo-audit']);

  const lock = path.join(workspace, 'Cargo.lock');
  const args = ['audit', '--json', '--no-fetch', '--db', database, '--file', lock];
  const { report, problem } = ask(installed ?? path.join(ownTools, 'bin/cargo-audit'), args);
  if (!(report?.database?.['advisory-count'] > 0)) return { problem: `cargo-audit read no advisories (${problem})` };
  /** @type {{ advisory: Record<string, string> }[]} */
  const found = [...report.vulnerabilities.list, ...(report.warnings?.unsound ?? [])];
  return { advisories: found.map(({ advisory }) => `${advisory.package}: ${advisory.title} ${advisory.id}`) };
}

/** @param {string} subject @param {Outcome} outcome @returns {boolean} whether there is an advisory */
function show(subject, outcome) {
  if ('problem' in outcome) {
    console.log(`${subject}: NOT CHECKED, since ${outcome.problem}.`);
    return false;
  }
  const { advisories } = outcome;
  console.log([`${subject}: checked. Advisories: ${advisories.length || 'none'}.`, ...advisories].join('\n  '));
  return advisories.length > 0;
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-audit-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));

// The packages under test/ and bench/ are left out: many are there because of their flaws, and none ships.
const shipped = auditPackages('--omit=dev');
if (show('npm packages that ship', shipped)) process.exitCode = 1;
show(
  'npm packages with the build tools (does not fail the run)',
  'problem' in shipped ? shipped : auditPackages('--include=dev'),
);
if (show('Crates', auditCrates(scratch))) process.exitCode = 1;
