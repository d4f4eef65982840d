import { createRequire } from 'node:module';
import path from 'node:path';
import { startNode } from '../../support/child.mjs';
import { notApplicable } from '../../support/needs.mjs';
import { packageRoot, project } from '../../support/project.mjs';
import { noStage } from '../stage/stage.mjs';

export const BUDGET_MS = 50;
export const GROUPS = ['fifo', 'fuse', 'dns', 'crypto', 'zlib', 'child-process', 'sqlite'];
const needsStage = (group) => group === 'fuse' || group === 'dns';
export const attacksOf = (group) => createRequire(import.meta.url)(`./${group}.cjs`);

/** Why a group's tests are skipped, or false. */
export const whySkipped = (group) =>
  (needsStage(group) && noStage) ||
  notApplicable(group === 'sqlite' && !process.getBuiltinModule('node:sqlite'), 'this Node has no node:sqlite.').skip;

const performer = path.join(import.meta.dirname, 'perform.cjs');
// Each attack must meet its own stall, and not a ban that an earlier one earned.
const timeouts = { callback: `${BUDGET_MS}ms`, task: `${BUDGET_MS}ms`, slowFileBan: 'off' };
const cwd = project({ 'stanchion.json': { timeouts } });

/** Starts a group's attacks, or one of them, under Stanchion or on plain Node. */
export function startAttacks({ group, only, guarded, stage }) {
  const preload = guarded ? ['--require', path.join(packageRoot, 'dist/register.js')] : [];
  const args = [...preload, performer, group, ...(only ? [only] : [])];
  const env = guarded ? { STANCHION_PACKAGE: packageRoot } : {};
  const options = { cwd, env, deadlineMs: group === 'fifo' ? 30_000 : 90_000 };
  return (needsStage(group) ? stage.startNode : startNode)(args, options);
}
